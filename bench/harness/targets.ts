import type { Result } from "./compare.ts";
import { options } from "./options.ts";
import { heading, ratio, table } from "./report.ts";

type Format = (value: number) => string;

const rows: string[][] = [];

function record(what: string, wanted: string, measured: string, isMet: boolean): void {
  rows.push([what, wanted, measured, options.isQuick ? "not judged" : isMet ? "met" : "**missed**"]);
}

/** @example target("First pull after a restart", 12, ms).atMost(50) */
export function target(what: string, value: number, format: Format) {
  return {
    atLeast: (limit: number) => record(what, `at least ${format(limit)}`, format(value), value >= limit),
    atMost: (limit: number) => record(what, `at most ${format(limit)}`, format(value), value <= limit),
  };
}

/** A target for one cycle rate as a multiple of another. */
export function against(what: string, ours: Result, theirs: Result) {
  return target(`${what}: ${ours.system.name} ÷ ${theirs.system.name}`, ours.rate / theirs.rate, ratio);
}

export function printTargets(): void {
  if (rows.length === 0) return;
  heading("Targets");
  table(["Target", "Wanted", "Measured", "Result"], rows);
}
