import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { withSluice } from "../../src/client/adapter.ts";
import { JsonText } from "../../src/client/index.ts";
import { startServer } from "../support/server.ts";
import { asMessages, bodiesOf, countsReach, listed, PATIENCE, range } from "./app.ts";
import { startReceiver } from "./receiver.ts";

let server;
let queues = 0;
beforeAll(async () => {
  server = await startServer({ env: { SLUICE_ALLOW_PRIVATE_WEBHOOKS: "true" } });
});
afterAll(() => server.stop());

async function hooked(answer, settings = {}, fields = {}) {
  const receiver = await startReceiver(answer);
  const queue = server.sluice.queue(`hooked-${queues++}`);
  await queue.create();
  // Otherwise it would go on calling a port that is no longer the test's.
  onTestFinished(() => queue.delete());
  const config = { type: "webhook", url: receiver.url, settings: { max_wait_time_ms: 0, ...settings } };
  const consumer = await queue.setConsumer({ ...config, ...fields });
  return { ...receiver, queue, config, consumer };
}

const errorOf = (queue) => expect.poll(async () => String((await queue.state()).lastDeliveryError), PATIENCE);

test("a batch is posted with every digit, and standardwebhooks verifies it", async () => {
  const { queue, requests, consumer } = await hooked();
  const { id } = await queue.send(new JsonText('{"n":12345678901234567890,"s":"é🙂"}'));
  await countsReach(queue, { acknowledged: 1 });
  const [{ body, headers }] = requests;
  expect(headers["content-type"]).toBe("application/json");
  expect(new Webhook(consumer.secret).verify(body, headers)).toEqual({
    namespace: "default",
    queue: queue.name,
    messages: [
      {
        id,
        body: '{"n":12345678901234567890,"s":"é🙂"}',
        attempts: 1,
        timestamp_ms: expect.any(Number),
        metadata: { "CF-Content-Type": "json" },
      },
    ],
    metadata: { metrics: expect.objectContaining({ backlog_count: 1 }) },
  });
});

test("a given secret is used, and one that is too short is refused", async () => {
  const secret = `whsec_${btoa("twenty-four bytes or more")}`;
  const { queue, requests, config } = await hooked(undefined, {}, { secret });
  await expect(queue.setConsumer({ ...config, secret: "whsec_c2hvcnQ=" })).rejects.toThrow(/secret must be whsec_/);
  await queue.send(1);
  await countsReach(queue, { acknowledged: 1 });
  expect(new Webhook(secret).verify(requests[0].body, requests[0].headers).queue).toBe(queue.name);
});

test("the secret is shown once, is kept by an update, and is in no list or log", async () => {
  const { queue, requests, config, consumer } = await hooked(() => new Response("", { status: 500 }), {
    max_retries: 0,
  });
  const updated = await queue.setConsumer(config);
  await queue.send(1);
  await countsReach(queue, { deadLettered: 1 });
  await expect.poll(server.output, PATIENCE).toContain("dead_lettered");
  expect(new Webhook(consumer.secret).verify(requests[0].body, requests[0].headers).queue).toBe(queue.name);

  const messaging = `/accounts/default/queues/${queue.name}`;
  const management = `/api/ns/default/queues/${queue.name}`;
  const paths = [
    ...["/accounts/default/queues", "/api/overview", "/metrics"],
    ...["", "/consumers", `/consumers/${consumer.consumer_id}`].map((rest) => messaging + rest),
    ...["", "/dead-lettered-messages", "/export"].map((rest) => management + rest),
  ];
  const shown = [JSON.stringify([updated, await queue.pause()]), server.output()];
  for (const path of paths) {
    const response = await fetch(server.url + path, { headers: { authorization: `Bearer ${server.token}` } });
    expect(response.status, path).toBe(200);
    shown.push(await response.text());
  }
  expect(shown.join()).not.toContain(consumer.secret.slice("whsec_".length));
});

test("a reply decides per message, and those it leaves out are acked", async () => {
  const { queue } = await hooked(({ messages: [a, b] }) => {
    const retries = [
      { id: a.id, delay_seconds: 3_600, error: "later" },
      { id: b.id, dead_letter: true, error: "never" },
    ];
    return new Response(`\uFEFF\r\n${JSON.stringify({ retries })}\r\n`);
  });
  await queue.sendBatch(asMessages(range(3)));
  await countsReach(queue, { scheduled: 1, deadLettered: 1, acknowledged: 1 });
  expect(await listed(queue, "scheduled")).toMatchObject([{ body: 0, lastError: "later" }]);
  expect(await listed(queue, "deadLettered")).toMatchObject([{ body: 1, lastError: "never" }]);
});

test.each([
  [204, null],
  [200, "OK"],
  [202, '{"received":true}'],
])("a bare %i with the body %s acks the batch", async (status, body) => {
  const { queue } = await hooked(() => new Response(body, { status }));
  await queue.sendBatch(asMessages([1, 2]));
  await countsReach(queue, { acknowledged: 2 });
});

test.each([
  ["is cut short", () => '{"retries":[{"id":', /could not be read/],
  ["names another message", () => '{"retries":[{"id":"other"}]}', /retries\[0\].id is not the id of a message/],
  ["misspells a field", (id) => `{"retries":[{"id":"${id}","delay":5}]}`, /retries\[0\].delay is not a known field/],
  ["names more than a batch holds", () => `{"acks":[${Array(1_001).fill(0)}]}`, /acks must be at most 1000 items/],
  ["is over 2 MB", () => "x".repeat(2_100_000), /over 2 MB/],
])("a reply that %s acks nothing", async (_, reply, cause) => {
  const { queue } = await hooked(({ messages }) => new Response(reply(messages[0].id)), { max_retries: 0 });
  await queue.send(1);
  await countsReach(queue, { deadLettered: 1, acknowledged: 0 });
  await errorOf(queue).toMatch(cause);
});

test("a redirect is a failure, and is not followed", async () => {
  const redirect = () => new Response(null, { status: 307, headers: { location: "/elsewhere" } });
  const { queue, requests } = await hooked(redirect, { max_retries: 0 });
  await queue.send(1);
  await countsReach(queue, { deadLettered: 1 });
  await errorOf(queue).toMatch(/307, and redirects are not followed/);
  expect(requests.map(({ path }) => path)).toEqual(["/sluice"]);
});

test("a webhook that refuses connections spends no attempt", async () => {
  const { queue, requests, stop, restart } = await hooked(undefined, { max_retries: 0 });
  await stop();
  await queue.sendBatch(asMessages(range(3)));
  await errorOf(queue).toMatch(/cannot be reached/);
  await restart();
  await countsReach(queue, { acknowledged: 3, deadLettered: 0 });
  expect(requests.flatMap(({ messages }) => messages.map(({ attempts }) => attempts))).toEqual([1, 1, 1]);
});

test("a message that makes the webhook drop its connection does not hold up the others", async () => {
  const answer = (batch) => (bodiesOf(batch).includes("0") ? undefined : new Response());
  const { queue } = await hooked(answer, { max_concurrency: 1 });
  await queue.sendBatch(asMessages(range(30)));
  await countsReach(queue, { acknowledged: 29 });
});

test("the adapter serves Sluice's webhooks outside Workers", async () => {
  const seen = [];
  const handler = {
    queue({ messages }) {
      seen.push(...messages.map(({ body }) => body));
      messages[1].retry({ delaySeconds: 3_600 });
    },
  };
  const { queue, consumer, url } = await hooked(({ headers, body }) =>
    adapted.fetch(new Request(url, { method: "POST", headers, body })),
  );
  const adapted = withSluice(handler, { webhook: { secret: consumer.secret } });
  await queue.sendBatch(asMessages([{ a: "é" }, new Uint8Array([1])]));
  await countsReach(queue, { acknowledged: 1, scheduled: 1 });
  expect(seen).toStrictEqual([{ a: "é" }, new Uint8Array([1])]);
});
