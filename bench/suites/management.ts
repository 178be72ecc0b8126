import pLimit from "p-limit";
import { fill } from "../harness/cycle.ts";
import { size } from "../harness/options.ts";
import { count, ms, paragraph, table } from "../harness/report.ts";
import { bounded } from "../harness/scope.ts";
import { median, repeat, timed } from "../harness/stats.ts";
import { target } from "../harness/targets.ts";
import { openChannel, startSluice } from "../systems/sluice.ts";
import { overHttp } from "../systems/sluice-http.ts";
import { BULK } from "../systems/system.ts";

export const title = "Management";

const QUEUES = size(2_000, 10);
const MESSAGES = size(1_000_000, 1_000);

/** Times a request, and checks how many things its answer holds. */
async function measure(label: string, times: number, expected: number, ask: () => Promise<number>) {
  const samples = await repeat(size(times, 1), () =>
    timed(async () => {
      const found = await bounded(label, ask());
      if (found !== expected) throw new Error(`${label} gave ${found} results, not ${expected}`);
    }),
  );
  return { label, times: samples.length, firstMs: samples[0] as number, medianMs: median(samples) };
}

export async function run(): Promise<void> {
  const server = await startSluice();
  const { sluice } = server;
  const large = sluice.queue("large");
  await fill([await openChannel(overHttp, server, large.name, BULK)], { from: 0, count: MESSAGES }, BULK);
  const among = `${count(MESSAGES)} messages`;
  const firstPage = await measure(`A list's first page, ${among}`, 9, 50, async () => {
    return (await large.list("pending")).items.length;
  });
  const search = await measure(`A search of all bodies for the one that matches, ${among}`, 1, 1, async () => {
    let found = 0;
    for await (const _ of large.messages("pending", { contains: `"index":${MESSAGES - 1},` })) found++;
    return found;
  });

  const names = Array.from({ length: QUEUES - 1 }, (_, index) => `queue-${index}`);
  const creating = pLimit(BULK.callers).map(names, (name) => sluice.queue(name).create());
  await bounded("Creating queues", creating);
  const overview = await measure(`The overview, ${count(QUEUES)} queues`, 5, QUEUES, async () => {
    return (await sluice.overview()).queues.length;
  });
  const metrics = await measure(`\`/metrics\`, ${count(QUEUES)} queues`, 5, QUEUES, async () => {
    return new Set((await sluice.prometheus()).match(/queue="[^"]+"/g)).size;
  });

  paragraph("Times include reading the answer.");
  table(
    ["Request", "First", "Median", "Requests"],
    [overview, metrics, firstPage, search].map(({ label, firstMs, medianMs, times }) => [
      label,
      ms(firstMs),
      ms(medianMs),
      count(times),
    ]),
  );
  for (const { label, medianMs } of [overview, metrics]) target(label, medianMs, ms).atMost(1_000);
  target(firstPage.label, firstPage.medianMs, ms).atMost(100);
}
