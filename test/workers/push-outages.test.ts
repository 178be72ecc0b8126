import { afterEach, expect, test, vi } from "vitest";
import { createQueue, freeze, ok, travel } from "./api.ts";

const MINUTE = 60_000;
const PATIENCE = { timeout: 60_000, interval: 50 };

// The objects share this isolate, so their calls end here, and none reaches a network.
const webhooks = new Map();
vi.stubGlobal("fetch", async (url, { body }) => webhooks.get(url)(JSON.parse(body).messages));

const queues = [];
afterEach(() => Promise.all(queues.splice(0).map(({ api }) => ok("DELETE", api))));

/** A queue with `count` messages, pushed to `hook.answer`. */
async function hooked(answer, count, settings = {}) {
  const queue = await createQueue();
  queues.push(queue);
  const url = `https://${queue.name}.invalid/`;
  const hook = { ...queue, answer, calls: [], state: () => ok("GET", queue.api) };
  webhooks.set(url, (messages) => {
    hook.calls.push(messages);
    return hook.answer(messages);
  });
  for (let from = 0; from < count; from += 1_000)
    await queue.sendBatch(
      Array.from({ length: Math.min(count - from, 1_000) }, (_, index) => ({ body: from + index })),
    );
  await ok("POST", `${queue.path}/consumers`, { type: "webhook", url, settings: { max_wait_time_ms: 0, ...settings } });
  return hook;
}

const reach = (hook, counts) => expect.poll(hook.counts, PATIENCE).toMatchObject(counts);

/** Lets time pass, and the calls that fall due end. */
async function pass(hook, ms, step = 30_000) {
  for (let left = ms; left > 0; left -= step) {
    travel(Math.min(step, left));
    await hook.ring();
    await reach(hook, { inFlight: 0 });
  }
}

const status = (code, headers) => () => new Response(null, { status: code, headers });
const refuse = () => Promise.reject(new Error("Network connection lost."));

test.each([
  ["refuses connections", refuse],
  ["answers 503", status(503)],
])("a webhook that %s for ten minutes loses none of 10,000 messages", async (_, answer) => {
  const hook = await hooked(answer, 10_000, { batch_size: 100, max_retries: 0 });
  await pass(hook, 10 * MINUTE);
  expect(await hook.counts()).toMatchObject({ acknowledged: 0, deadLettered: 0 });
  expect(hook.calls.length).toBeGreaterThan(10);
  expect(hook.calls.length).toBeLessThan(40);

  hook.calls.length = 0;
  hook.answer = status(200);
  await pass(hook, MINUTE, 20_000);
  await reach(hook, { pending: 0, scheduled: 0, inFlight: 0, deadLettered: 0 });
  const arrived = hook.calls.flat();
  expect(arrived).toHaveLength(10_000);
  expect(new Set(arrived.map(({ body }) => body)).size).toBe(10_000);
  expect(arrived.every(({ attempts }) => attempts === 1)).toBe(true);
});

test("ten minutes of 500s slow delivery, and leave the backlog where it is", async () => {
  const hook = await hooked(status(500), 10_000, { batch_size: 100 });
  await pass(hook, 10 * MINUTE);
  const { counts, lastDeliveryError } = await hook.state();
  expect(lastDeliveryError).toBe("The webhook answered 500");
  expect(hook.calls.length).toBeLessThan(60);
  expect(counts.deadLettered).toBeLessThan(15);
});

test("a failing consumer is probed with one message at a time", async () => {
  const hook = await hooked(status(500), 1_000, { batch_size: 100, max_concurrency: 1, max_retries: 0 });
  await pass(hook, 2 * MINUTE);
  expect(hook.calls.slice(0, 6).map(({ length }) => length)).toEqual([100, 100, 100, 1, 1, 1]);
});

test.each([
  [429, "seconds", () => "600"],
  [503, "a date", () => new Date(Date.now() + 10 * MINUTE).toUTCString()],
])("a %i with Retry-After as %s rests the whole queue, and spends no attempt", async (code, _, retryAfter) => {
  const hook = await hooked(status(code, { "retry-after": retryAfter() }), 1, { max_retries: 0 });
  await expect.poll(hook.state, PATIENCE).toMatchObject({ lastDeliveryError: `The webhook answered ${code}` });
  hook.answer = status(200);
  await hook.send("new");
  await pass(hook, 9 * MINUTE, 3 * MINUTE);
  expect(hook.calls).toHaveLength(1);
  await pass(hook, MINUTE, MINUTE);
  await reach(hook, { acknowledged: 2 });
  expect(hook.calls.flat().map(({ attempts }) => attempts)).toEqual([1, 1, 1]);
});

test("a message that keeps dropping the connection of a working consumer dies alone", async () => {
  const answer = (messages) => (messages.some(({ body }) => body === "0") ? refuse() : new Response());
  const hook = await hooked(answer, 10, { max_retries: 1, max_concurrency: 1 });
  for (let sent = 0; sent < 100 && (await hook.counts()).deadLettered === 0; sent++) {
    await hook.send("harmless");
    await pass(hook, 1_100);
  }
  const { items } = await ok("GET", `${hook.api}/dead-lettered-messages`);
  expect(items).toMatchObject([
    { message: { body: 0, lastError: "The consumer drops the connection on this message" } },
  ]);
});

test.each([
  [undefined, 96_000, 128_000],
  [2, 2_000, 2_000],
])("with retry_delay %s, the eighth failure waits %i to %i ms", async (retry_delay, least, most) => {
  const hook = await hooked(status(500), 1, { max_retries: 8, retry_delay });
  for (let step = 0; step < 20 && hook.calls.length < 8; step++) await pass(hook, 70_000, 70_000);
  const { items } = await ok("GET", `${hook.api}/scheduled-messages`);
  expect(items[0].message.dueAt - Date.now()).toBeGreaterThanOrEqual(least);
  expect(items[0].message.dueAt - Date.now()).toBeLessThanOrEqual(most);
});

test("leases are renewed while a call is open", async () => {
  // While a real alarm runs, `ring` does nothing, and two steps of the clock would pass as one.
  freeze();
  let isDone = false;
  const slow = async () => {
    while (!isDone) await scheduler.wait(10);
    return new Response();
  };
  const hook = await hooked(slow, 2, { max_retries: 0 });
  await reach(hook, { inFlight: 2 });
  for (let passed = 0; passed < 2 * MINUTE; passed += 15_000) {
    travel(15_000);
    await hook.ring();
  }
  isDone = true;
  await reach(hook, { acknowledged: 2, deadLettered: 0 });
  expect(hook.calls).toHaveLength(1);
});
