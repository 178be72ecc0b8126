import { number, sum } from "../format.ts";
import type { Row } from "./rows.ts";

const WIDTH = 132;
const HEIGHT = 30;

export function Sparkline({ recent: { published, acknowledged } }: Pick<Row, "recent">) {
  const top = Math.max(1, ...published, ...acknowledged);
  const line = (values: number[]) =>
    values
      .map((value, index) => `${(index * WIDTH) / (values.length - 1)},${HEIGHT - 1 - (value / top) * (HEIGHT - 3)}`)
      .join(" ");
  const [sent, acked] = [sum(published), sum(acknowledged)];
  return (
    <svg class="sparkline" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} preserveAspectRatio="none" role="img">
      <title>{`${number(sent)} sent and ${number(acked)} acknowledged in the last ${published.length} minutes`}</title>
      {sent > 0 && <polygon class="sent" points={`0,${HEIGHT} ${line(published)} ${WIDTH},${HEIGHT}`} />}
      <polyline class={sent > 0 ? "sent" : "flat"} points={line(published)} />
      {acked > 0 && <polyline class="acknowledged" points={line(acknowledged)} />}
    </svg>
  );
}
