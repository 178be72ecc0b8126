import { compare } from "../harness/compare.ts";
import { number, paragraph, percent, table, times } from "../harness/report.ts";
import { scope } from "../harness/scope.ts";
import { against, target } from "../harness/targets.ts";
import { bullmq } from "../systems/bullmq.ts";
import { sluiceHttp } from "../systems/sluice-http.ts";
import { dedupIds, interleavedGroups, STANDARD, type Workload } from "../systems/system.ts";
import { dueAtOnce } from "./features/due-at-once.ts";
import { fanOut } from "./features/fan-out.ts";
import { pullBehind } from "./features/pull-behind.ts";

export const title = "Features";

const sluiceWith = (feature: Partial<Workload>) => ({ system: sluiceHttp, workload: { ...STANDARD, ...feature } });

export async function run(): Promise<void> {
  const [fifo, priority, lifo, groups, dedup, peer] = await compare([
    sluiceWith({}),
    sluiceWith({
      settings: { order: "priority" },
      fields: (index) => ({ priority: Math.floor(index / STANDARD.batch) % 8 }),
    }),
    sluiceWith({ settings: { order: "lifo" } }),
    sluiceWith({ fields: interleavedGroups }),
    sluiceWith({ fields: dedupIds }),
    { system: bullmq.synced, workload: STANDARD },
  ]);
  paragraph("Raw HTTP, batches of 100 from 16 callers, 256-byte bodies; the median of 3 interleaved rounds.");
  table(
    ["Queue", "Cycle/s", "Of FIFO", "÷ plain BullMQ, `appendfsync always`"],
    Object.entries({
      FIFO: fifo,
      "Priority, one for each batch": priority,
      LIFO: lifo,
      "1,000 interleaved groups": groups,
      "A `dedup_id` on every message": dedup,
    }).map(([label, { rate }]) => [label, number(rate), percent(rate / fifo.rate), times(rate / peer.rate)]),
  );
  target("Priority queue, of the FIFO rate", priority.rate / fifo.rate, percent).atLeast(0.7);
  target("LIFO queue, of the FIFO rate", lifo.rate / fifo.rate, percent).atLeast(0.7);
  against("1,000 interleaved groups", groups, peer).atLeast(1);
  against("A `dedup_id` on every message", dedup, peer).atLeast(1);

  await scope(() => fanOut(fifo));
  await scope(() => dueAtOnce(fifo));
  await scope(pullBehind);
}
