import { fastestOf, race } from "../harness/compare.ts";
import { compareLatency } from "../harness/latency.ts";
import { ms, paragraph } from "../harness/report.ts";
import { against, target } from "../harness/targets.ts";
import { simulator } from "../systems/simulator.ts";
import { sluiceBinding } from "../systems/sluice-binding.ts";
import { sluiceWebhook } from "../systems/sluice-webhook.ts";
import { STANDARD } from "../systems/system.ts";

export const title = "Push";

const systems = [sluiceBinding, simulator, sluiceWebhook];

export async function run(): Promise<void> {
  paragraph(
    "Batches of 100 from 16 callers, 256-byte bodies; the median of 3 interleaved rounds.",
    "Delivery begins with the first send.",
  );
  const results = await race(systems, STANDARD);
  against("Push, batches of 100", results[0], fastestOf(results, [simulator])).atLeast(1);

  const [medianMs] = await compareLatency(systems);
  paragraph("A Worker's clock counts whole milliseconds.");
  target("Binding to handler with a wait of 0, median", medianMs as number, ms).atMost(10);
}
