import Cloudflare from "cloudflare";
import { afterAll, expect, test } from "vitest";
import { startServer } from "../support/server.ts";

const server = await startServer();
afterAll(server.stop);

const baseURL = `${server.url}/client/v4`;
const { queues } = new Cloudflare({ baseURL, apiToken: server.token });
const { consumers, messages, purge, subscriptions } = queues;

/** A new queue, in an account of its own. */
async function setUp() {
  const account = { account_id: crypto.randomUUID().replaceAll("-", "") };
  const queue = await queues.create({ ...account, queue_name: "orders" });
  return { account, queue, id: queue.queue_id };
}

async function all(pages) {
  const items = [];
  for await (const item of pages) items.push(item);
  return items;
}

test("queues are created, listed, read, edited, replaced and deleted", async () => {
  const { account, queue, id } = await setUp();
  expect(queue).toMatchObject({ queue_id: expect.stringMatching(/^[0-9a-f]{32}$/), queue_name: "orders" });
  expect(await all(queues.list(account))).toEqual([queue]);
  expect(await queues.get(id, account)).toEqual(queue);

  await queues.edit(id, { ...account, settings: { delivery_delay: 5 } });
  const edited = await queues.edit(id, { ...account, settings: { delivery_paused: true } });
  expect(edited.settings).toMatchObject({ delivery_delay: 5, delivery_paused: true });
  const replaced = await queues.update(id, { ...account, queue_name: "orders", settings: { delivery_delay: 7 } });
  expect(replaced.settings).toMatchObject({ delivery_delay: 7, delivery_paused: false });

  expect(await queues.delete(id, account)).toMatchObject({ success: true });
  await expect(queues.get(id, account)).rejects.toThrow(Cloudflare.NotFoundError);
  expect(await all(queues.list(account))).toEqual([]);
});

test("a consumer is created, listed, read, replaced and deleted", async () => {
  const { account, id } = await setUp();
  const settings = { batch_size: 7, max_retries: 2, retry_delay: 3, visibility_timeout_ms: 9_000 };
  const made = await consumers.create(id, { ...account, type: "http_pull", dead_letter_queue: "dead", settings });
  expect(made).toMatchObject({ type: "http_pull", queue_name: "orders", dead_letter_queue: "dead", settings });
  const place = { ...account, queue_id: id };
  expect(await all(consumers.list(id, account))).toEqual([made]);
  expect(await consumers.get(made.consumer_id, place)).toEqual(made);

  const replaced = await consumers.update(made.consumer_id, { ...place, type: "worker", script_name: "mailer" });
  expect(replaced).toMatchObject({ consumer_id: made.consumer_id, type: "worker", script_name: "mailer" });
  expect(await consumers.delete(made.consumer_id, place)).toMatchObject({ success: true });
  expect(await all(consumers.list(id, account))).toEqual([]);
});

test("messages are pushed, pulled, retried and acked, and the metrics follow", async () => {
  const { account, id } = await setUp();
  const pushed = await messages.push(id, { ...account, body: { total: 42 }, content_type: "json" });
  expect(pushed.metadata.metrics.backlog_count).toBe(1);
  const batch = [
    { body: "héllo", content_type: "text" },
    { body: "later", content_type: "text", delay_seconds: 3_600 },
  ];
  await messages.bulkPush(id, { ...account, messages: batch });
  expect(await queues.getMetrics(id, account)).toEqual({
    backlog_count: 3,
    backlog_bytes: 23,
    oldest_message_timestamp_ms: expect.any(Number),
  });

  const pulled = await messages.pull(id, { ...account, batch_size: 10, visibility_timeout_ms: 600_000 });
  expect(pulled.messages).toMatchObject([
    { body: '{"total":42}', attempts: 1, metadata: { "CF-Content-Type": "json" } },
    { body: "héllo", attempts: 1, metadata: { "CF-Content-Type": "text" } },
  ]);
  const [first, second] = pulled.messages.map(({ lease_id }) => ({ lease_id }));
  const settled = await messages.ack(id, { ...account, acks: [first], retries: [{ ...second, delay_seconds: 0 }] });
  expect(settled).toEqual({ ackCount: 1, retryCount: 1, warnings: {} });
  expect((await messages.pull(id, account)).messages).toMatchObject([{ body: "héllo", attempts: 2 }]);
  expect((await queues.getMetrics(id, account)).backlog_count).toBe(2);
});

test("a peeked message is deleted by its ref, and the others are not touched", async () => {
  const { account, id } = await setUp();
  await messages.bulkPush(id, { ...account, messages: [{ body: 1 }, { body: 2 }] });
  const peeked = await messages.peek(id, { ...account, batch_size: 10 });
  expect(peeked.messages.map(({ body }) => body)).toEqual(["1", "2"]);
  const purged = await messages.purge(id, { ...account, refs: [{ ref: peeked.messages[0].ref }] });
  expect(purged).toEqual({ errors: [], warnings: {} });
  expect((await messages.pull(id, account)).messages).toMatchObject([{ body: "2", attempts: 1 }]);
});

test("a purge empties the queue, and its status says when", async () => {
  const { account, id } = await setUp();
  await messages.bulkPush(id, { ...account, messages: [{ body: 1 }, { body: 2, delay_seconds: 60 }] });
  expect(await purge.start(id, { ...account, delete_messages_permanently: true })).toMatchObject({ queue_id: id });
  expect(await purge.status(id, account)).toEqual({ completed: expect.any(String), started_at: expect.any(String) });
  expect((await queues.getMetrics(id, account)).backlog_count).toBe(0);
});

test("subscriptions are created, paged through, read, changed and deleted", async () => {
  const { account, id } = await setUp();
  const destination = { type: "queues.queue", queue_id: id };
  const subscribe = (name, type, event) =>
    subscriptions.create({ ...account, name, enabled: true, events: [event], source: { type }, destination });
  const a = await subscribe("a", "r2", "bucket.created");
  const b = await subscribe("b", "kv", "namespace.created");
  expect(await all(subscriptions.list({ ...account, per_page: 1, order: "name" }))).toEqual([a, b]);
  expect(await subscriptions.get(a.id, account)).toEqual(a);
  expect(await subscriptions.update(a.id, { ...account, enabled: false })).toMatchObject({ name: "a", enabled: false });
  await subscriptions.delete(a.id, account);
  expect(await all(subscriptions.list(account))).toEqual([b]);
});

test("refusals arrive as the SDK's own errors, with Cloudflare's codes, and are not retried", async () => {
  const { account, id } = await setUp();
  let requests = 0;
  const counted = (...request) => {
    requests++;
    return fetch(...request);
  };
  const client = (apiToken) => new Cloudflare({ baseURL, apiToken, fetch: counted }).queues;
  await expect(client(server.token).create({ ...account, queue_name: "orders" })).rejects.toMatchObject({
    errors: [{ code: 11009 }],
  });
  await queues.edit(id, { ...account, settings: { delivery_paused: true } });
  await expect(client(server.token).messages.pull(id, account)).rejects.toThrow(Cloudflare.ConflictError);
  await expect(client("not-the-admin-token").get(id, account)).rejects.toThrow(Cloudflare.AuthenticationError);
  expect(requests).toBe(3);
});

test("the token works as an API key too", async () => {
  const { account, queue, id } = await setUp();
  const client = new Cloudflare({ baseURL, apiToken: null, apiKey: server.token, apiEmail: "user@example.com" });
  expect(await client.queues.get(id, account)).toEqual(queue);
});
