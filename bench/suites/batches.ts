import { count, paragraph } from "../harness/report.ts";
import { sweep } from "../harness/sweep.ts";
import { STANDARD } from "../systems/system.ts";

export const title = "Batch sizes";

export async function run(): Promise<void> {
  paragraph("Cycle rates with 16 callers and 256-byte bodies; one round.");
  await sweep(
    "Messages a call",
    [1, 10, 100, 1_000].map((batch) => [count(batch), { ...STANDARD, batch }]),
  );
}
