import { type Cycle, cycle, expectLeft, fill, rateOf } from "../harness/cycle.ts";
import { size } from "../harness/options.ts";
import { workerdMemory } from "../harness/processes.ts";
import { count, megabytes, ms, number, paragraph, percent, ratio, table } from "../harness/report.ts";
import { median, repeat } from "../harness/stats.ts";
import { target } from "../harness/targets.ts";
import { openChannel, startSluice } from "../systems/sluice.ts";
import { overHttp } from "../systems/sluice-http.ts";
import { BULK, STANDARD } from "../systems/system.ts";

export const title = "Backlog";

const QUEUE = "backlog";
const FILL_STEPS = 5;
/** A cycle is no larger than the small backlog, which therefore stays small. */
const CYCLE = size(10_000, 200);
const CYCLES = size(25, 1);
const WARM_UP = size(5, 1);
const RESTARTS = size(3, 1);

/** A server of its own, with one queue that always holds `backlog` messages. */
async function standing(backlog: number) {
  let server = await startSluice();
  const channel = await openChannel(overHttp, server, QUEUE, STANDARD);
  const loader = await overHttp(server, QUEUE, BULK);
  // The part that the cycles drain is sent as they send, so that the queues differ only in size. With one caller,
  // it lines up by number, so it is known which messages each cycle must get.
  let filled = Math.min(backlog, (WARM_UP + CYCLES) * CYCLE);
  await fill([channel], { from: 0, count: filled }, { ...STANDARD, callers: 1 });
  const filling = await repeat(FILL_STEPS, async (turn) => {
    const from = filled;
    filled = Math.max(filled, ((turn + 1) * backlog) / FILL_STEPS);
    await fill([loader], { from, count: filled - from }, BULK);
    return workerdMemory(server.pid);
  });
  await expectLeft([channel], backlog);

  return {
    backlog,
    filling,
    memory: () => workerdMemory(server.pid),
    cycle: (turn: number) => cycle([channel], { from: backlog + turn * CYCLE, count: CYCLE }, STANDARD, backlog),
    async firstPullAfterRestart(): Promise<number> {
      await server.stop();
      server = await startSluice({ data: server.data });
      await (await fetch(`${server.url}/health`)).text();
      const startedAt = performance.now();
      const pulled = await server.sluice.queue(QUEUE).pull({ batchSize: size(100, 10) });
      if (pulled.length === 0) throw new Error("The backlog is gone after a restart");
      return performance.now() - startedAt;
    },
  };
}

async function summarize(queue: Awaited<ReturnType<typeof standing>>, cycles: Cycle[]) {
  return {
    backlog: queue.backlog,
    rate: median(cycles.map(rateOf)),
    memory: queue.memory(),
    pullMs: median(await repeat(RESTARTS, queue.firstPullAfterRestart)),
  };
}

export async function run(): Promise<void> {
  const small = await standing(CYCLE);
  const large = await standing(size(5_000_000, 5_000));
  const turns = await repeat(WARM_UP + CYCLES, async (turn) => ({
    small: await small.cycle(turn),
    large: await large.cycle(turn),
  }));
  const cyclesOf = (which: "small" | "large") => turns.slice(WARM_UP).map((turn) => turn[which]);
  const [few, many] = [await summarize(small, cyclesOf("small")), await summarize(large, cyclesOf("large"))];

  paragraph(
    `Each queue keeps its backlog while ${count(CYCLE)} messages are sent and the oldest ${count(CYCLE)} drained:`,
    `raw HTTP, batches of 100, 256-byte bodies, the median of ${CYCLES} interleaved cycles and of ${RESTARTS} restarts.`,
    "The rest of the backlog is counted, not drained. A restart leaves the system's file cache warm.",
  );
  table(
    ["Backlog", "Cycle/s", "workerd's memory after the cycles", "First pull after a restart"],
    [few, many].map(({ backlog, rate, memory, pullMs }) => [
      count(backlog),
      number(rate),
      megabytes(memory),
      ms(pullMs),
    ]),
  );
  table(
    ["While filling", ...large.filling.map((_, turn) => count(((turn + 1) * large.backlog) / FILL_STEPS))],
    [["workerd's memory", ...large.filling.map(megabytes)]],
  );

  const at = `At ${count(many.backlog)} messages`;
  const growth = (large.filling.at(-1) as number) / (large.filling[0] as number);
  target(`${at}, of the rate at ${count(few.backlog)}`, many.rate / few.rate, percent).atLeast(0.9);
  target(`${at}, flat memory: ÷ that at a fifth as many`, growth, ratio).atMost(1.25);
  target(`${at}, the first pull after a restart`, many.pullMs, ms).atMost(50);
}
