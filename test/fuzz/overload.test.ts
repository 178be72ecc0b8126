import { afterAll, expect, test } from "vitest";
import { httpTo } from "../support/http.ts";
import { startServer } from "../support/server.ts";
import { workerdMegabytes } from "../support/workerd.ts";
import { isThorough } from "./effort.ts";

const server = await startServer();
afterAll(server.stop);
const { call, ok, createQueue } = httpTo(server.port);
const atOnce = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)));

/** Returns the replies that succeeded. Every other one must say when to try again. */
function successes(replies) {
  for (const { status, headers, text } of replies.filter(({ status }) => status !== 200))
    expect({ status, retryAfter: headers["retry-after"] }, text).toEqual({ status: 429, retryAfter: "1" });
  return replies.filter(({ status }) => status === 200);
}

/** V8 collects when it sees fit, so this compares peaks. `leak` is what a round would add if it freed nothing. */
async function expectMemoryToLevelOff(rounds, leak, round) {
  const sizes = [];
  for (let count = 0; count < 2 * rounds; count++) {
    await round();
    sizes.push(workerdMegabytes(server));
  }
  expect(Math.max(...sizes.slice(rounds)) - Math.max(...sizes.slice(0, rounds))).toBeLessThan((rounds * leak) / 2);
}

const half = { body: "x".repeat(999_900) };
const large = JSON.stringify({ messages: [half, half] });

test("of 32 sends of 2 MB at once, each is stored whole or gets a 429, and memory levels off", async () => {
  const queue = await createQueue("large");
  await expectMemoryToLevelOff(4, 64, async () => {
    const stored = successes(await atOnce(32, () => call("POST", `${queue.path}/messages/batch`, large)));
    expect(stored.length).toBeGreaterThan(0);
    expect(await queue.counts()).toMatchObject({ pending: 2 * stored.length });
    await ok("DELETE", `${queue.api}/pending-messages`);
  });
});

test("of 32 publishes of 2 MB at once, each reaches the queue or gets a 429", async () => {
  const queue = await createQueue("bound");
  await ok("POST", "/api/exchanges/news/bind", { queue: { name: queue.name } });
  const stored = successes(await atOnce(32, () => call("POST", "/api/exchanges/news/messages/batch", large)));
  expect(stored.length).toBeGreaterThan(0);
  await expect.poll(queue.counts, { timeout: 60_000 }).toMatchObject({ pending: 2 * stored.length });
});

test("no send fails because its neighbours are large or wrong", async () => {
  const queue = await createQueue("neighbours");
  const send = (body) => call("POST", `${queue.path}/messages/batch`, body);
  const [big, wrong, small] = await Promise.all([
    atOnce(16, () => send(large)),
    // Only the commit that they share with the others can refuse these.
    atOnce(16, () => send({ messages: [{ body: 1 }, { body: 2, priority: 1 }] })),
    atOnce(16, () => send({ messages: [{ body: 1 }] })),
  ]);
  expect(wrong.map(({ status }) => status)).toEqual(Array(16).fill(400));
  expect(small.map(({ status }) => status)).toEqual(Array(16).fill(200));
  expect(await queue.counts()).toMatchObject({ pending: 16 + 2 * successes(big).length });
});

test("160 connections send, pull and ack at once, and each message arrives once", async () => {
  const queue = await createQueue("busy");
  const messages = Array(100).fill({ body: "x".repeat(254) });
  const sent = [];
  const received = [];
  await atOnce(160, async () => {
    for (let round = 0; round < 2; round++) {
      sent.push(...(await queue.send(messages)).ids);
      const pulled = await queue.pull({ visibility_timeout_ms: 600_000 });
      received.push(...pulled.map(({ id }) => id));
      await queue.ack(pulled);
    }
  });
  expect(new Set(sent).size).toBe(32_000);
  expect(received.sort().join()).toBe(sent.sort().join());
});

async function serveThousandPolls(queue) {
  // A poll's headers go out once it has begun to wait.
  const waiting = await atOnce(1_000, () =>
    fetch(`${server.url}${queue.path}/messages/pull`, {
      method: "POST",
      headers: { authorization: `Bearer ${server.token}`, connection: "close" },
      body: JSON.stringify({ wait_ms: 30_000, batch_size: 1, visibility_timeout_ms: 600_000 }),
    }),
  );
  const { ids } = await queue.send(Array(1_000).fill({ body: 1 }));
  const replies = await Promise.all(waiting.map((response) => response.json()));
  expect(replies.flatMap(({ result }) => result.messages.map(({ id }) => id)).sort()).toEqual(ids.sort());
}

test("1,000 waiting long polls get a message each, in bounded memory", async () => {
  const before = workerdMegabytes(server);
  await serveThousandPolls(await createQueue("waited-on"));
  expect(workerdMegabytes(server) - before).toBeLessThan(250);
});

test("memory levels off under round after round of 1,000 long polls", { timeout: 600_000 }, async ({ skip }) => {
  skip(!isThorough, "it takes many rounds to show; set FUZZ_EFFORT=2");
  const queue = await createQueue("waited-on-again");
  await expectMemoryToLevelOff(10, 20, () => serveThousandPolls(queue));
});
