import { runInDurableObject } from "cloudflare:test";
import { expect, test } from "vitest";
import { bodiesOf, createQueue, exchangeAt, freeze, messagesOf, ok, request, travel } from "./api.ts";

/** Returns once the pull is waiting: that is when its status arrives. */
async function startWaiting(queue, fields = {}) {
  const response = await request("POST", `${queue.path}/messages/pull`, { wait_ms: 30_000, ...fields });
  expect(response.status).toBe(200);
  const bodies = response.json().then(({ result }) => bodiesOf(result.messages));
  await queue.counts();
  return { bodies };
}

test("a long poll returns at once with what is there, and empty when its time is up", async () => {
  const queue = await createQueue();
  await queue.send(1);
  expect(bodiesOf(await queue.pull(10, { wait_ms: 30_000 }))).toEqual([1]);
  for (const wait_ms of [10, 700]) expect(await queue.pull(10, { wait_ms })).toEqual([]);
});

const causes = {
  "a send": (queue) => () => queue.send(1),
  async "a publish"(queue) {
    const exchange = exchangeAt();
    await exchange.bind(queue);
    return () => exchange.publish(1);
  },
  async "a retry"(queue) {
    const held = await queue.send(1).then(() => queue.pull());
    return () => queue.retry(held);
  },
  async "a requeue"(queue) {
    await queue.send(1).then(queue.kill);
    return () => ok("POST", `${queue.api}/dead-lettered-messages/requeue`);
  },
  async "a dead letter"(queue) {
    const origin = await createQueue({ consumer: { dead_letter_queue: queue.name } });
    return () => origin.send(1).then(origin.kill);
  },
  async "an ack that releases a group"(queue) {
    const held = await queue.sendBatch(messagesOf([0, 1], { group: "g" })).then(() => queue.pull());
    return () => queue.ack(held);
  },
  async "a purge that releases a group"(queue) {
    await queue.sendBatch(messagesOf([0, 1], { group: "g" })).then(() => queue.pull());
    return () => ok("DELETE", `${queue.api}/in-flight-messages`);
  },
  async "the removal of a rate limit"(queue) {
    await queue.limit(1, 3_600_000);
    await queue.sendBatch(messagesOf([0, 1])).then(() => queue.take());
    return () => ok("DELETE", `${queue.api}/rate-limit`);
  },
};

test.for(Object.keys(causes))("a long poll is woken by %s", async (cause) => {
  freeze();
  const queue = await createQueue();
  const act = await causes[cause](queue);
  const { bodies } = await startWaiting(queue);
  await act();
  expect(await bodies).toEqual([1]);
});

const inOneSecond = {
  "a delay": (queue) => queue.send(1, { delay_seconds: 1 }),
  "a schedule": (queue) => queue.send(1, { schedule: { cron: "* * * * * *" } }),
  "a lease that runs out": (queue) => queue.send(1).then(() => queue.pull(1, { visibility_timeout_ms: 1000 })),
  "a retry's delay": async (queue) => queue.retry(await queue.send(1).then(() => queue.pull()), { delay_seconds: 1 }),
  async "a rate window that opens"(queue) {
    await queue.limit(1, 1000);
    await queue.sendBatch(messagesOf([0, 1])).then(() => queue.take());
  },
};

test.for(Object.keys(inOneSecond))("with no request and no alarm, a long poll is woken by %s", async (cause) => {
  freeze();
  const queue = await createQueue();
  await inOneSecond[cause](queue);
  const { bodies } = await startWaiting(queue);
  travel(1001);
  expect(await bodies).toEqual([1]);
});

test("waiting pulls are served newest first", async () => {
  const queue = await createQueue();
  const [old, recent] = [await startWaiting(queue), await startWaiting(queue)];
  await queue.send(1);
  expect(await recent.bodies).toEqual([1]);
  await queue.send(2);
  expect(await old.bodies).toEqual([2]);
});

test("a cancelled pull ends empty, leases nothing later, and leaves the others waiting", async () => {
  const queue = await createQueue();
  const cancel = () => ok("POST", `${queue.path}/messages/pull/cancel`, { wait_id: "w" });
  const [other, named] = [await startWaiting(queue), await startWaiting(queue, { wait_id: "w" })];
  expect([await cancel(), await cancel()]).toEqual([{ cancelled: true }, { cancelled: false }]);
  expect(await named.bodies).toEqual([]);
  await queue.send(1);
  expect(await other.bodies).toEqual([1]);
});

test.each([
  ["paused", (queue) => queue.configure({ delivery_paused: true })],
  ["deleted", (queue) => ok("DELETE", queue.path)],
])("a long poll ends with an empty batch when its queue is %s", async (_, act) => {
  const queue = await createQueue();
  const { bodies } = await startWaiting(queue);
  await act(queue);
  expect(await bodies).toEqual([]);
});

test("a long poll whose client has left leases nothing", async () => {
  const queue = await createQueue();
  await runInDurableObject(queue.stub(), async (object) => {
    const client = new AbortController();
    const init = { method: "POST", body: '{"wait_ms":30000}', signal: client.signal };
    const response = await object.fetch(new Request("http://sluice/messages/pull", init));
    client.abort();
    await response.text();
  });
  await queue.send(1);
  expect(await queue.pull()).toMatchObject([{ attempts: 1 }]);
});
