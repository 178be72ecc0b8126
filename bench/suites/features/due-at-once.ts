import { setTimeout as sleep } from "node:timers/promises";
import type { Result } from "../../harness/compare.ts";
import { drain, expectLeft, fill } from "../../harness/cycle.ts";
import { options, size } from "../../harness/options.ts";
import { count, ms, paragraph, table } from "../../harness/report.ts";
import { percentile, timed } from "../../harness/stats.ts";
import { target } from "../../harness/targets.ts";
import { openChannel, startSluice } from "../../systems/sluice.ts";
import { overHttp } from "../../systems/sluice-http.ts";
import { STANDARD } from "../../systems/system.ts";

const range = { from: 0, count: size(100_000, 500) };
const PROBE_EVERY_MS = 5;

/** @param plain a FIFO queue's result, which says how long sending will take */
export async function dueAtOnce(plain: Result): Promise<void> {
  const server = await startSluice();
  const deliverAtMs = Date.now() + size(2_000, 500) + Math.ceil((2_000 * range.count) / plain.sendRate);
  const channel = await openChannel(overHttp, server, "due", {
    ...STANDARD,
    fields: () => ({ deliver_at_ms: deliverAtMs }),
  });
  const probe = () => timed(() => server.sluice.queue("due").metrics());
  await fill([channel], range, STANDARD);
  await probe();
  if (Date.now() > deliverAtMs && !options.isQuick) throw new Error("The messages fell due before all were sent");
  await sleep(Math.max(deliverAtMs - Date.now(), 0));

  let isDraining = true;
  const probesMs: number[] = [];
  const keepProbing = async () => {
    for (; isDraining; await sleep(PROBE_EVERY_MS)) probesMs.push(await probe());
  };
  const draining = drain([channel], range, STANDARD).finally(() => {
    isDraining = false;
  });
  const [drainMs] = await Promise.all([draining, keepProbing()]);
  await expectLeft([channel], 0);

  paragraph(
    `${count(range.count)} messages fall due at the same moment, and 16 callers drain them.`,
    "Meanwhile another caller keeps asking the same queue for its metrics.",
  );
  table(
    ["All acked after", "Other requests answered", "Their p50", "Their p99", "Slowest"],
    [[ms(drainMs), count(probesMs.length), ...[50, 99, 100].map((rank) => ms(percentile(probesMs, rank)))]],
  );
  const what = `${count(range.count)} due at once all arrive; other requests answered meanwhile`;
  // The last one may have been answered only afterwards.
  target(what, probesMs.length - 1, count).atLeast(1);
}
