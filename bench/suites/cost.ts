import { size } from "../harness/options.ts";
import { count, number, paragraph, table } from "../harness/report.ts";
import { target } from "../harness/targets.ts";
import { billed, type Usage } from "../harness/usage.ts";
import { printIdle } from "./cost/idle.ts";
import { CALLS_A_SECOND, type Lone, loneMessage, type Metered, steadyState } from "./cost/lives.ts";
import { startMetered } from "./cost/meter.ts";
import { breakEven, CLOUDFLARE_QUEUES, DAYS_A_MONTH, DURATION, dollars, freeADay, perMillion } from "./cost/prices.ts";
import { waysIn } from "./cost/ways.ts";

export const title = "Cost";

const priceOf = ({ wayIn, usage }: Metered) => perMillion(usage) + (wayIn.isBridged ? CLOUDFLARE_QUEUES.perMillion : 0);

const COLUMNS = [
  "Rows written",
  "Of them alarms set",
  "Rows read",
  "Object requests",
  "Worker requests",
  "Per million",
  "Free plan, a day",
  "Cheaper than Queues up to, a month",
];

function cells(metered: Metered): string[] {
  const { wayIn, usage } = metered;
  const { rowsWritten, rowsRead, objectRequests, workerRequests } = billed(usage);
  const price = priceOf(metered);
  const even = breakEven(usage);
  return [
    ...[rowsWritten, usage.alarmsSet, rowsRead, objectRequests, workerRequests].map(number),
    price > CLOUDFLARE_QUEUES.perMillion ? `**${dollars(price)}, dearer**` : dollars(price),
    number(Math.min(freeADay(usage), wayIn.isBridged ? CLOUDFLARE_QUEUES.freeADay : Number.POSITIVE_INFINITY)),
    wayIn.isBridged ? "never" : Number.isFinite(even) ? number(even) : "any volume",
  ];
}

/** The batch size from which a way in is cheaper than Queues, taking a message's price to be a + b ÷ batch. */
function evenBatch(one: Metered, ten: Metered): string {
  const perBatch = (priceOf(one) - priceOf(ten)) / (1 - 1 / ten.batch);
  const room = CLOUDFLARE_QUEUES.perMillion - (priceOf(one) - perBatch);
  return room > 0 ? count(Math.ceil(perBatch / room)) : "never";
}

function printSteady(steady: Metered[]): void {
  paragraph(
    "Counted for each message of 256 bytes, over all objects, on a simulated clock, with default settings.",
    `In steady state: ${CALLS_A_SECOND} batches a second, each acked before the next is sent, with its share of the alarms and of later deletions.`,
    "Concurrent requests share commits, and cost less.",
    "Prices are past the paid plan's allowances, and leave out duration, CPU time and storage.",
    "A call over a service binding is not billed as a request. The bridge's price includes the native queue's.",
  );
  const { perMillion, freeADay } = CLOUDFLARE_QUEUES;
  table(
    ["Way in", "Batch", ...COLUMNS],
    [
      ...steady.map((metered) => [metered.wayIn.name, count(metered.batch), ...cells(metered)]),
      ["Cloudflare Queues", "any", "", "", "", "", "", dollars(perMillion), number(freeADay), ""],
    ],
  );
  paragraph("The break-even in batch size, interpolated between batches of 1 and 10:");
  table(
    ["Way in", `Under ${dollars(perMillion)} a million from a batch of`],
    waysIn.map((wayIn) => {
      const [one, ten] = steady.filter((metered) => metered.wayIn === wayIn) as [Metered, Metered];
      return [wayIn.name, wayIn.isBridged ? "never" : evenBatch(one, ten)];
    }),
  );
}

function printLone(lone: Lone[]): void {
  paragraph("The whole life of one lone message on a sleeping queue, with every later alarm:");
  table(
    ["Way in", "Rows written up to the ack", ...COLUMNS],
    lone.map((metered) => [metered.wayIn.name, number(billed(metered.untilAck).rowsWritten), ...cells(metered)]),
  );
}

function printDuration(): void {
  const aMonth = (DAYS_A_MONTH * DURATION.awakeADay * DURATION.perMillion) / 1e6;
  paragraph(
    `Duration comes on top. At most, a queue is awake all the time: ${number(DURATION.awakeADay)} GB-s a day, or ${dollars(aMonth)} a month.`,
    `The paid plan includes ${number(DURATION.includedAMonth / DAYS_A_MONTH / DURATION.awakeADay)} such queues,`,
    `and the free plan ${number(DURATION.freeADay / DURATION.awakeADay)}.`,
    `Cloudflare Queues charges ${dollars(aMonth)} for ${number((1e6 * aMonth) / CLOUDFLARE_QUEUES.perMillion)} messages.`,
  );
}

export async function run(): Promise<void> {
  const [bound, bridged] = [await startMetered(false), await startMetered(true)];
  const steady: Metered[] = [];
  const lone: Lone[] = [];
  for (const wayIn of waysIn) {
    const meter = wayIn.isBridged ? bridged : bound;
    lone.push(await loneMessage(meter, wayIn));
    for (const batch of size([1, 10, 100, 1_000], [1, 10, 100]).filter((batch) => batch <= 100 || !wayIn.isBridged))
      steady.push(await steadyState(meter, wayIn, batch));
  }
  printSteady(steady);
  printLone(lone);
  printDuration();
  await printIdle(bound);

  const budget = (what: string, { wayIn }: Metered, usage: Usage, rows: number) =>
    wayIn.isPlain && target(`Rows written ${what}: ${wayIn.name}`, billed(usage).rowsWritten, number).atMost(rows);
  for (const metered of steady.filter(({ batch }) => batch === 100))
    budget("per message in batches of 100", metered, metered.usage, 0.12);
  for (const metered of lone) budget("for a lone message, from send to ack", metered, metered.untilAck, 10);
}
