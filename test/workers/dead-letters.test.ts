import { abortAllDurableObjects } from "cloudflare:test";
import { describe, expect, test } from "vitest";
import { createQueue, eventually, freeze, messagesOf, ok, queueAt, range, refusal, travel, uniqueName } from "./api.ts";

test.each([
  ["4 times by default", {}, {}, 4],
  ["as often as its consumer allows", { max_retries: 2 }, {}, 3],
  ["as often as it allows itself", { max_retries: 2 }, { max_retries: 0 }, 1],
])("a message that fails or is abandoned is delivered %s, then dead-lettered", async (_, settings, fields, times) => {
  freeze();
  const queue = await createQueue({ consumer: { settings } });
  await queue.sendBatch(messagesOf(["fails", "abandoned"], fields));
  for (const attempt of range(times)) {
    const pulled = await queue.pull();
    expect(pulled).toMatchObject([{ attempts: attempt + 1 }, { attempts: attempt + 1 }]);
    await queue.retry(pulled.slice(0, 1), { error: `error ${attempt}` });
    travel(30_000);
  }
  expect(await queue.pull()).toEqual([]);
  const dead = { deadLetterReason: "retry_threshold_exceeded", attempts: times - 1, retryThreshold: times };
  expect(await queue.list("dead-lettered")).toMatchObject([{ ...dead, lastError: `error ${times - 1}` }, dead]);
});

test("a rejected message is dead-lettered at once", async () => {
  const queue = await createQueue();
  await queue.send(1);
  await queue.kill({ error: "malformed" });
  expect(await queue.list("dead-lettered")).toMatchObject([{ deadLetterReason: "rejected", lastError: "malformed" }]);
});

describe("a dead-letter queue", () => {
  async function pair(settings?) {
    const dead = settings ? await createQueue({ settings }) : queueAt(uniqueName("dead"));
    return { dead, queue: await createQueue({ consumer: { dead_letter_queue: dead.name } }) };
  }
  const arrival = (queue, bodies) => eventually(() => queue.listed("pending")).toEqual(bodies);
  const handedOver = (queue) => eventually(() => queue.listed("dead-lettered")).toEqual([]);

  test("is created, and gets a dead message under a new id, with its story and without its overrides", async () => {
    const { queue, dead } = await pair();
    expect(await dead.pull()).toEqual([]);
    const overrides = { ttl_ms: 3_600_000, max_retries: 0, retry_delay_ms: 5, visibility_timeout_ms: 60_000 };
    const [id] = (await queue.send(1, { ...overrides, headers: { a: "b" } })).ids;
    await queue.retry(await queue.pull(), { error: "boom" });
    await arrival(dead, [1]);
    expect(await dead.list("pending")).toMatchObject([{ ttl: 0, retryThreshold: 4, retryDelay: 0, consumeTimeout: 0 }]);
    const [moved] = await dead.pull();
    const reason = "retry_threshold_exceeded";
    const metadata = { origin_queue: queue.name, origin_id: id, dead_letter_reason: reason, last_error: "boom" };
    expect(moved).toMatchObject({ attempts: 1, headers: { a: "b" }, metadata });
    expect(moved.id).not.toBe(id);
    await handedOver(queue);
  });

  test("gets an expired message with no request to its origin", async () => {
    const { queue, dead } = await pair();
    await queue.send(1, { ttl_ms: 50 });
    await arrival(dead, [1]);
  });

  test("that is full leaves the message in its own queue's list, until there is room, across a restart", async () => {
    const { queue, dead } = await pair({ max_backlog_bytes: 1 });
    await queue.sendBatch(messagesOf([1, 2]));
    await queue.kill();
    await arrival(dead, [1]);
    await eventually(() => queue.listed("dead-lettered")).toEqual([2]);
    await abortAllDurableObjects();
    expect(await dead.take()).toEqual([1]);
    await handedOver(queue);
    expect(await dead.take()).toEqual([2]);
  });

  test("that was deleted is created again", async () => {
    const { queue, dead } = await pair();
    await ok("DELETE", dead.path);
    await queue.send(1).then(queue.kill);
    await handedOver(queue);
    expect(await dead.take()).toEqual([1]);
  });

  test("gets the dead letters of a queue that was deleted and created again", async () => {
    freeze();
    const dead = await createQueue();
    const name = uniqueName();
    for (const body of [1, 2]) {
      const queue = await createQueue({ name, consumer: { dead_letter_queue: dead.name } });
      await queue.send(body).then(queue.kill);
      await handedOver(queue);
      await ok("DELETE", queue.path);
    }
    expect(await dead.take()).toEqual([1, 2]);
  });

  test("moves a message only once, so a cycle is harmless", async () => {
    const { queue, dead } = await pair();
    await ok("POST", `${dead.path}/consumers`, { type: "http_pull", dead_letter_queue: queue.name });
    await queue.send(1).then(queue.kill);
    await handedOver(queue);
    await dead.kill();
    expect(await dead.listed("dead-lettered")).toEqual([1]);
    expect(await queue.pull()).toEqual([]);
  });

  test("cannot be the queue itself", async () => {
    const queue = await createQueue();
    const consumer = { type: "http_pull", dead_letter_queue: queue.name };
    expect((await refusal("POST", `${queue.path}/consumers`, consumer)).message).toContain("another queue");
  });

  test("redrives what a filter picks to where it came from, with its priority, and it can die again", async () => {
    const dead = await createQueue();
    const queue = await createQueue({ settings: { order: "priority" }, consumer: { dead_letter_queue: dead.name } });
    await queue.sendBatch(messagesOf(["tin", "box"], { priority: 1 }));
    await queue.kill({ error: "boom" });
    await arrival(dead, ["tin", "box"]);
    await dead.send("native");
    expect(await ok("POST", `${dead.api}/redrive`, { contains: "box" })).toEqual({ redriven: 1 });
    await arrival(queue, ["box"]);
    expect(await queue.list("pending")).toMatchObject([{ priority: 1, attempts: 0, deadLetterReason: null }]);
    await queue.kill();
    await arrival(dead, ["tin", "native", "box"]);
    expect(await ok("POST", `${dead.api}/redrive`)).toEqual({ redriven: 2 });
    await arrival(queue, ["tin", "box"]);
    expect(await dead.take()).toEqual(["native"]);
  });

  test("keeps a message whose origin is gone", async () => {
    const { queue, dead } = await pair();
    await queue.send(1).then(queue.kill);
    await arrival(dead, [1]);
    await ok("DELETE", queue.path);
    await ok("POST", `${dead.api}/redrive`);
    await arrival(dead, [1]);
    expect((await refusal("GET", queue.path)).status).toBe(404);
  });
});
