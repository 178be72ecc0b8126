import { runDurableObjectAlarm } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { afterEach, expect, vi } from "vitest";
import { queueStub } from "../../src/env.ts";
import { addressOf } from "../../src/model/names.ts";

afterEach(() => {
  vi.useRealTimers();
});

/** Calls Sluice as a client would. A string body is sent as it is. */
export async function call(method, path, body?, headers = {}) {
  const response = await exports.default.fetch(`http://sluice.test${path}`, {
    method,
    headers: { authorization: `Bearer ${env.SLUICE_ADMIN_TOKEN}`, ...headers },
    body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
  });
  const text = await response.text();
  const json = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : undefined;
  return { status: response.status, headers: response.headers, text, json };
}

/** What a call that must succeed gives, out of either dialect's envelope. */
export async function ok(method, path, body?, headers?) {
  const { status, text, json } = await call(method, path, body, headers);
  expect(status, text).toBeLessThan(300);
  return json && ("data" in json ? json.data : json.result);
}

/** Moves the clock that the objects read. Their alarms do not follow it: use a queue's `ring`. */
export function travel(ms) {
  vi.setSystemTime(Date.now() + ms);
}

export const uniqueName = (prefix = "q") => `${prefix}-${crypto.randomUUID().slice(0, 8)}`;

export function queueAt(name, ns = "default") {
  const path = `/client/v4/accounts/${ns}/queues/${name}`;
  const api = `/api/ns/${ns}/queues/${name}`;
  const stub = () => queueStub(env, addressOf({ ns, name }));
  return {
    ns,
    name,
    path,
    api,
    stub,
    send: (body, fields = {}) => ok("POST", `${path}/messages`, { body, ...fields }),
    sendBatch: (messages) => ok("POST", `${path}/messages/batch`, { messages }),
    pull: async (batch_size = 100, fields = {}) =>
      (await ok("POST", `${path}/messages/pull`, { batch_size, ...fields })).messages,
    ack: (messages) => ok("POST", `${path}/messages/ack`, { acks: messages.map(({ lease_id }) => ({ lease_id })) }),
    retry: (messages, fields = {}) =>
      ok("POST", `${path}/messages/ack`, { retries: messages.map(({ lease_id }) => ({ lease_id, ...fields })) }),
    counts: async () => (await ok("GET", api)).counts,
    ring: () => runDurableObjectAlarm(stub()),
  };
}

export async function createQueue({ name = uniqueName(), ns = "default", settings = {}, consumer = undefined } = {}) {
  await ok("POST", `/client/v4/accounts/${ns}/queues`, { queue_name: name, settings });
  const queue = queueAt(name, ns);
  if (consumer) await ok("POST", `${queue.path}/consumers`, { type: "http_pull", ...consumer });
  return queue;
}

export const bodiesOf = (messages) => messages.map(({ body }) => JSON.parse(body));
