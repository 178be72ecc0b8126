import { setTimeout as sleep } from "node:timers/promises";
import { STANDARD, type System } from "../systems/system.ts";
import { start } from "./compare.ts";
import { consuming, expectLeft } from "./cycle.ts";
import { size } from "./options.ts";
import { ms, paragraph, table } from "./report.ts";
import { bounded, scope } from "./scope.ts";
import { percentile, repeat } from "./stats.ts";
import type { Tally } from "./tally.ts";

const WARM_UP = size(100, 2);
const SAMPLES = size(400, 5);
const PAUSE_MS = 3;

/** From just before each send to its handler, on a server that has nothing else to do. */
async function latenciesOf(system: System): Promise<Float64Array> {
  const workload = { ...STANDARD, batch: 1, callers: 1 };
  const channel = await (await start(system))("latency", workload);
  const range = { from: 0, count: WARM_UP + SAMPLES };
  const tally = await consuming([channel], range, workload, async (drain, [tally]) => {
    const sending = repeat(range.count, (from) => sleep(PAUSE_MS).then(() => channel.send({ from, count: 1 })));
    // A push consumer needs no drain to get its messages, and asking it about them would disturb it.
    await Promise.all([bounded("Sending", sending), system.isPush ? sending.then(drain) : drain()]);
    return tally as Tally;
  });
  await expectLeft([channel], 0);
  return tally.latenciesMs.subarray(WARM_UP);
}

/** Prints each system's latency, and returns the medians. */
export async function compareLatency(systems: System[]): Promise<number[]> {
  const rows: string[][] = [];
  const medians: number[] = [];
  for (const system of systems) {
    const latencies = await scope(() => latenciesOf(system));
    medians.push(percentile(latencies, 50));
    rows.push([system.name, system.syncs ? "yes" : "no", ...[50, 99].map((rank) => ms(percentile(latencies, rank)))]);
  }
  paragraph(
    `From send to receipt, for ${SAMPLES} messages of 256 bytes, each sent ${PAUSE_MS} ms after the last was confirmed,`,
    "to one waiting consumer.",
  );
  table(["System", "Syncs to disk", "p50", "p99"], rows);
  return medians;
}
