import { MIXED } from "../harness/payload.ts";
import { paragraph } from "../harness/report.ts";
import { sweep } from "../harness/sweep.ts";
import { STANDARD } from "../systems/system.ts";

export const title = "Body sizes";

export async function run(): Promise<void> {
  paragraph("Cycle rates with 16 callers, in batches of 100 or of 500 KB; one round.", `Mixed is ${MIXED}.`);
  await sweep("Body", [
    ["100 B", { ...STANDARD, bytes: 100 }],
    ["1 KB", { ...STANDARD, bytes: 1_000 }],
    ["10 KB", { ...STANDARD, bytes: 10_000, batch: 50 }],
    ["100 KB", { ...STANDARD, bytes: 100_000, batch: 5 }],
    ["mixed", { ...STANDARD, bytes: "mixed" }],
  ]);
}
