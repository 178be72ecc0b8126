import { bullmq } from "../systems/bullmq.ts";
import { sluiceHttp } from "../systems/sluice-http.ts";
import type { Workload } from "../systems/system.ts";
import { compare, ONCE, type Result } from "./compare.ts";
import { number, table, times } from "./report.ts";

const systems = [sluiceHttp, bullmq.synced];

/** Prints the cycle rates of Sluice and BullMQ on each of several workloads, from one round each. */
export async function sweep(varied: string, workloads: [label: string, Workload][]): Promise<void> {
  const cases = workloads.flatMap(([, workload]) => systems.map((system) => ({ system, workload })));
  const results = await compare(cases, ONCE);
  table(
    [varied, ...systems.map(({ name }) => name), "Sluice ÷ BullMQ"],
    workloads.map(([label, workload]) => {
      const [ours, theirs] = results.filter((result) => result.workload === workload) as [Result, Result];
      return [label, `${number(ours.rate)}/s`, `${number(theirs.rate)}/s`, times(ours.rate / theirs.rate)];
    }),
  );
}
