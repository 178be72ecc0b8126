import { Sluice } from "../../../src/client/index.ts";
import type { App } from "../../systems/app.ts";
import { clientOf, untilItHolds, type Way } from "../../systems/sluice.ts";
import { throughBinding } from "../../systems/sluice-binding.ts";
import { clientSender } from "../../systems/sluice-client.ts";
import { exchangePath, httpSender, overHttp } from "../../systems/sluice-http.ts";
import { toWebhook } from "../../systems/sluice-webhook.ts";
import { type Channel, dedupIds, interleavedGroups, type Workload } from "../../systems/system.ts";

export interface WayIn {
  name: string;
  way(app: App): Way;
  fields?: Workload["fields"];
  /** It comes through a native queue, which takes at most 100 messages at once and has its own price. */
  isBridged?: boolean;
  /** The budgets for rows written apply to it. */
  isPlain?: boolean;
}

/** Sends in another way, and pulls and acks over raw HTTP. */
function sendingBy(sender: (...args: Parameters<Way>) => Promise<Channel["send"]>): Way {
  return async (...args) => ({ ...(await overHttp(...args)), send: await sender(...args) });
}

/** Its own fetch keeps the client off sockets, which cost less, and whose life follows the real clock. */
const byClient = sendingBy(async ({ url, token }, name, workload) =>
  clientSender(new Sluice({ url, token, fetch }).queue(name), workload),
);

const byExchange = sendingBy(async (endpoint, name, workload) => {
  await clientOf(endpoint).exchange(name).bind(name);
  return httpSender(endpoint, exchangePath(name), workload);
});

const byBridge = (app: App) =>
  sendingBy(async (endpoint, name, workload) => async (range) => {
    await app.channel(workload).send(range);
    await untilItHolds(clientOf(endpoint).queue(name), range.count);
  });

export const waysIn: WayIn[] = [
  { name: "HTTP", way: () => overHttp, isPlain: true },
  { name: "Client, with its Idempotency-Key", way: () => byClient, isPlain: true },
  { name: "Binding to push consumer", way: throughBinding, isPlain: true },
  { name: "HTTP to webhook", way: () => toWebhook, isPlain: true },
  { name: "Exchange to one queue", way: () => byExchange },
  { name: "Bridge from a native queue", way: byBridge, isBridged: true },
  { name: "HTTP, 1,000 interleaved groups", way: () => overHttp, fields: interleavedGroups },
  { name: "HTTP, a `dedup_id` on each", way: () => overHttp, fields: dedupIds },
];
