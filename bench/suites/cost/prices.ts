// Cloudflare's list prices, in dollars.
import { billed, type Usage } from "../../harness/usage.ts";

const MILLION = 1e6;
export const DAYS_A_MONTH = 30;

const PRICES = {
  rowsWritten: { perMillion: 1, includedAMonth: 50e6, freeADay: 100_000 },
  rowsRead: { perMillion: 0.001, includedAMonth: 25e9, freeADay: 5e6 },
  objectRequests: { perMillion: 0.15, includedAMonth: 1e6, freeADay: 100_000 },
  workerRequests: { perMillion: 0.3, includedAMonth: 10e6, freeADay: 100_000 },
};

/** An object is billed for 128 MB while it is awake. */
export const DURATION = { perMillion: 12.5, includedAMonth: 400_000, freeADay: 13_000, awakeADay: 0.128 * 86_400 };

/** A message of up to 64 KB is three operations, at $0.40 a million. */
export const CLOUDFLARE_QUEUES = { perMillion: 1.2, includedAMonth: MILLION / 3, freeADay: 10_000 / 3 };

type Price = typeof CLOUDFLARE_QUEUES;

function itemsOf(usage: Usage): [amount: number, Price][] {
  return Object.entries(billed(usage)).map(([item, amount]) => [amount, PRICES[item as keyof typeof PRICES]]);
}

const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);

const monthlyBill = (amount: number, { perMillion, includedAMonth }: Price) =>
  (Math.max(amount - includedAMonth, 0) * perMillion) / MILLION;

/** For a million times this usage, past the paid plan's allowances. */
export const perMillion = (usage: Usage) => sum(itemsOf(usage).map(([amount, price]) => amount * price.perMillion));

/** How many times this usage fits into a day of the free plan. */
export const freeADay = (usage: Usage) => Math.min(...itemsOf(usage).map(([amount, price]) => price.freeADay / amount));

/** The messages a month past which Cloudflare Queues has the lower bill on the paid plan, to within 1%; or Infinity. */
export function breakEven(perMessage: Usage): number {
  for (let messages = 1_000; messages < 1e13; messages *= 1.01) {
    const ours = sum(itemsOf(perMessage).map(([amount, price]) => monthlyBill(amount * messages, price)));
    if (ours > monthlyBill(messages, CLOUDFLARE_QUEUES)) return messages;
  }
  return Number.POSITIVE_INFINITY;
}

export const dollars = (amount: number) =>
  `$${amount >= 0.1 || amount === 0 ? amount.toFixed(2) : amount.toPrecision(2)}`;
