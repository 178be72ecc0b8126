import { number, sum } from "../format.ts";
import type { Row } from "./rows.ts";

const WIDTH = 132;
const HEIGHT = 30;

/** The last minute is not over, so its figure is low. It is drawn faintly, or it would look like a fall. */
function Line({ kind, values, top }: { kind: string; values: number[]; top: number }) {
  const step = WIDTH / (values.length - 1);
  const points = values.map((value, index) => `${index * step},${HEIGHT - 1 - (value / top) * (HEIGHT - 3)}`);
  const whole = points.slice(0, -1).join(" ");
  return (
    <g class={kind}>
      {kind === "sent" && <polygon points={`0,${HEIGHT} ${whole} ${WIDTH - step},${HEIGHT}`} />}
      <polyline points={whole} />
      <polyline class="unfinished" points={points.slice(-2).join(" ")} />
    </g>
  );
}

export function Sparkline({ recent: { published, acknowledged } }: Pick<Row, "recent">) {
  const top = Math.max(1, ...published, ...acknowledged);
  const [sent, acked] = [sum(published), sum(acknowledged)];
  return (
    <svg class="sparkline" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} preserveAspectRatio="none" role="img">
      <title>{`${number(sent)} sent and ${number(acked)} acknowledged in the last ${published.length} minutes`}</title>
      <Line kind={sent > 0 ? "sent" : "flat"} values={published} top={top} />
      {acked > 0 && <Line kind="acknowledged" values={acknowledged} top={top} />}
    </svg>
  );
}
