import pLimit from "p-limit";
import { type Env, queueStub, registryStub } from "../env.ts";
import { isRefusal, unwrap } from "../model/errors.ts";
import { defaults, limits } from "../model/limits.ts";
import { log } from "../model/log.ts";
import type { Draft } from "../model/message.ts";
import { addressOf, name, queueName } from "../model/names.ts";
import { pack } from "../model/pack.ts";
import { validate } from "../model/validate.ts";
import { encodeNative } from "./bodies.ts";
import { matchesEvent } from "./events.ts";

const MAX_RETRY_SECONDS = 3_600;

/** A native batch holds up to 100 messages of 128 KB; this many stay well within what a queue buffers. */
const MESSAGES_PER_SEND = 25;

function toDraft(queue: string, { id, timestamp, body }: Message): Draft {
  return {
    ...encodeNative(body),
    metadata: { native_queue: queue, native_id: id, native_timestamp_ms: String(timestamp.getTime()) },
    // A redelivery can come for as long as the native queue keeps the message.
    dedupId: `native:${id}`,
    dedupWindowMs: limits.dedupWindowMs,
  };
}

async function store(env: Env, ns: string, id: string, queue: string, messages: Message[]): Promise<void> {
  for (let from = 0; from < messages.length; from += MESSAGES_PER_SEND) {
    const drafts = messages.slice(from, from + MESSAGES_PER_SEND).map((message) => toDraft(queue, message));
    await unwrap(queueStub(env, { ns, id }).send(pack(drafts), true));
  }
}

async function storeByName(env: Env, queue: string, messages: Message[]): Promise<void> {
  const target = { ns: validate(name, env.SLUICE_BRIDGE_NS || defaults.namespace), name: validate(queueName, queue) };
  const attempt = () => store(env, target.ns, addressOf(target).id, queue, messages);
  await attempt().catch(async (error) => {
    if (!isRefusal(error, "no_queue")) throw error;
    await unwrap(registryStub(env).ensureQueue(target));
    await attempt();
  });
}

/** The `queue()` handler: moves a native queue's messages into Sluice, and acks only what is stored. */
export async function bridge({ queue, messages }: MessageBatch, env: Env): Promise<void> {
  const failed = new Set<Message>();
  const fail = (some: readonly Message[]) => (error: unknown) => {
    log("warn", "bridge_failed", { queue, messages: some.length, error: (error as Error).message });
    for (const message of some) failed.add(message);
  };

  try {
    const subscriptions = await registryStub(env).subscriptions();
    const routes = subscriptions.map(({ ns, subscription }) => ({
      ns,
      id: subscription.destination.queue_id,
      some: messages.filter(({ body }) => matchesEvent(subscription, body)),
    }));
    const rest = messages.filter((message) => !routes.some(({ some }) => some.includes(message)));
    await pLimit(limits.connections).map(routes, ({ ns, id, some }) =>
      store(env, ns, id, queue, some).catch(fail(some)),
    );
    await storeByName(env, queue, rest).catch(fail(rest));
  } catch (error) {
    fail(messages)(error);
  }

  for (const message of messages) {
    if (failed.has(message)) message.retry({ delaySeconds: Math.min(2 ** (message.attempts - 1), MAX_RETRY_SECONDS) });
    else message.ack();
  }
}
