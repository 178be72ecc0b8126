import { size } from "../harness/options.ts";
import { count, paragraph } from "../harness/report.ts";
import { sweep } from "../harness/sweep.ts";
import { STANDARD } from "../systems/system.ts";

export const title = "Many queues";

export async function run(): Promise<void> {
  paragraph(
    "Cycle rates over all queues together, with 16 callers, batches of 100 and 256-byte bodies; one round.",
    "Sends go to each queue in turn, and up to 16 queues are drained at once. Local workerd runs them all on one thread.",
  );
  await sweep(
    "Queues",
    [1, size(100, 4)].map((queues) => [count(queues), { ...STANDARD, queues }]),
  );
}
