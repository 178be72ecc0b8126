import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { TimeSeries } from "../../client/index.ts";
import { compact, number } from "../format.ts";
import { useStore } from "../state/store.ts";
import { theme } from "../state/theme.ts";

export interface Line {
  field: Exclude<keyof TimeSeries[number], "timestamp">;
  label: string;
  /** The name of a CSS colour. */
  colour: string;
  isFilled?: boolean;
}

const HEIGHT = 210;
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** A line of dead letters along the axis would look like trouble where there is none. */
const unlessFlat = (values: number[], index: number) =>
  index === 0 || values.some(Boolean) ? values : values.map(() => null);

/** The last minute is not over, so its figures are low. Veiling it keeps that from looking like a fall. */
function veilLastMinute(plot: uPlot, colour: string): void {
  const { left, top, width, height } = plot.bbox;
  const from = plot.valToPos(plot.data[0].at(-2) ?? 0, "x", true);
  plot.ctx.fillStyle = colour;
  plot.ctx.fillRect(from, top, left + width - from + 2, height + 2);
}

function optionsFor(element: HTMLElement, lines: Line[]): uPlot.Options {
  // A canvas cannot read CSS variables, so an element resolves them for the theme.
  const resolve = (name: string, percent = 100) => {
    element.style.color = `color-mix(in srgb, var(--${name}) ${percent}%, transparent)`;
    const { color } = getComputedStyle(element);
    element.style.color = "";
    return color;
  };
  const axis = {
    stroke: resolve("muted"),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  const isRate = lines.every(({ field }) => field !== "backlog");
  const latest = isRate ? "This minute" : "Now";
  const veil = resolve("surface", 60);
  return {
    hooks: { draw: isRate ? [(plot) => veilLastMinute(plot, veil)] : [] },
    width: element.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [12, 18, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: "queue" } },
    scales: { y: { range: (_, __, max) => [0, Math.max(4, max * 1.1)] } },
    axes: [
      { ...axis, size: 28, space: 70, grid: { show: false }, values: (_, ticks) => ticks.map(clock.format) },
      {
        ...axis,
        size: 46,
        incrs: WHOLE_STEPS,
        grid: { stroke: resolve("line"), width: 1 },
        values: (_, ticks) => ticks.map(compact),
      },
    ],
    series: [
      { value: (_, at) => (at == null ? latest : clock.format(at)) },
      ...lines.map(
        ({ label, colour, isFilled }): uPlot.Series => ({
          label,
          stroke: resolve(colour),
          fill: isFilled ? resolve(colour, 12) : undefined,
          width: 1.75,
          points: { show: false },
          value: (plot, value, index) => number(value ?? plot.data[index]?.at(-1) ?? 0),
        }),
      ),
    ],
  };
}

/** Its legend gives the values under the pointer, or else the latest. */
export function Chart({ points, lines }: { points: TimeSeries; lines: Line[] }) {
  const ref = useRef<HTMLElement>(null);
  const plot = useRef<uPlot>(null);
  const shownTheme = useStore(theme);
  const columns = lines.map(({ field }) => points.map((point) => point[field]));
  const data: uPlot.AlignedData = [points.map(({ timestamp }) => timestamp), ...columns.map(unlessFlat)];

  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const chart = new uPlot(optionsFor(element, lines), data, element);
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    plot.current = chart;
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [lines, shownTheme]);
  useEffect(() => plot.current?.setData(data));

  const peaks = lines.map(({ label }, index) => `${label} peaked at ${number(Math.max(...(columns[index] ?? [])))}`);
  return <figure ref={ref} class="chart" aria-label={peaks.join(", ")} />;
}
