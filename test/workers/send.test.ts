import { abortAllDurableObjects } from "cloudflare:test";
import { describe, expect, test } from "vitest";
import { call, createQueue, freeze, messagesOf, naming, ok, queueAt, range, refusal, travel } from "./api.ts";

test("a send answers in Cloudflare's envelope, with an id for each message", async () => {
  const now = freeze();
  const queue = await createQueue();
  const { json } = await call("POST", `${queue.path}/messages/batch`, { messages: messagesOf([1, 22]) });
  const id = expect.stringMatching(/^[0-9a-f]{32}$/);
  const metrics = { backlog_count: 2, backlog_bytes: 3, oldest_message_timestamp_ms: now };
  const result = { ids: [id, id], duplicates: [], metadata: { metrics } };
  expect(json).toEqual({ success: true, errors: [], messages: [], result });
  expect(await ok("GET", `${queue.path}/metrics`)).toEqual(metrics);
  expect(await queue.pull()).toMatchObject(
    json.result.ids.map((id) => ({ id, attempts: 1, timestamp_ms: now, metadata: { "CF-Content-Type": "json" } })),
  );
});

test("a queue is reached by id or by name in any letter case, with or without /client/v4", async () => {
  const queue = await createQueue();
  const { queue_id } = await ok("GET", queue.path);
  await ok("POST", `/accounts/default/queues/${queue_id}/messages`, { body: 1 });
  await ok("POST", `/client/v4/accounts/DEFAULT/queues/${queue.name.toUpperCase()}/messages/`, { body: 2 });
  expect(await queue.take()).toEqual([1, 2]);
});

test("queues of one name in two namespaces share nothing", async () => {
  const [a, b] = [await createQueue({ ns: "a", name: "same" }), await createQueue({ ns: "b", name: "same" })];
  await a.send(1);
  expect(await b.pull()).toEqual([]);
  expect((await b.ack(await a.pull())).ackCount).toBe(0);
});

describe("a body comes back as sent", () => {
  const sources = [
    "null",
    "false",
    '""',
    "12345678901234567890123456789",
    "[-0,1.10,1E400,0.1000000000000000055511]",
    '{"z":1,"2":2,"1":1,"z":3, "__proto__": {"body":"}"}}',
    '"héllo 😀 \u2028 \ufeff \\u0000 \\ud800 \\" \\\\"',
  ];

  test.each(sources)("as the JSON %s, alone, in a batch and in a list", async (source) => {
    const queue = await createQueue();
    await ok("POST", `${queue.path}/messages`, `{"body":${source}}`);
    await ok("POST", `${queue.path}/messages/batch`, `{"messages":[{"body": ${source} },{"body":${source}}]}`);
    await abortAllDurableObjects();
    expect((await call("GET", `${queue.api}/pending-messages`)).text).toContain(`"body":${source},`);
    expect(await queue.listed("pending", "raw=true")).toEqual([source, source, source]);
    expect((await queue.pull()).map(({ body }) => body)).toEqual([source, source, source]);
  });

  const everyByte = btoa(String.fromCharCode(...range(256)));
  test.each([
    ["text with NUL, a byte-order mark and line ends", "text", "\ufeffa\0b\r\n😀 "],
    ["empty text", "text", ""],
    ["every byte", "bytes", everyByte],
    ["no bytes", "bytes", ""],
    ["the longest text", "text", "é".repeat(500_000)],
    ["text that escaping makes six times as long", "text", "\0".repeat(333_000)],
    ["the most bytes", "bytes", btoa("\xff".repeat(1_000_000))],
  ])("as %s", async (_, content_type, body) => {
    const queue = await createQueue();
    await queue.sendBatch([{ body, content_type }, { body: 1 }]);
    await abortAllDurableObjects();
    expect((await queue.list("pending"))[0]).toMatchObject({ body, contentType: content_type });
    expect(await queue.pull(1)).toMatchObject([{ body, metadata: { "CF-Content-Type": content_type } }]);
    expect(await queue.take()).toEqual([1]);
  });

  test("as base64 for a consumer that asks for it, if it is JSON", async () => {
    const queue = await createQueue({ consumer: { settings: { json_encoding: "base64" } } });
    await queue.sendBatch([{ body: "é" }, { body: "é", content_type: "text" }]);
    expect(await queue.pull()).toMatchObject([{ body: "IsOpIg==" }, { body: "é" }]);
  });

  test("with its headers, whatever their names", async () => {
    const queue = await createQueue();
    const headers = '{"__proto__":"a","constructor":"\\u0000","X-É":""}';
    await ok("POST", `${queue.path}/messages`, `{"body":1,"headers":${headers}}`);
    expect(JSON.stringify((await queue.list("pending"))[0].headers)).toBe(headers);
    expect(JSON.stringify((await queue.pull())[0].headers)).toBe(headers);
  });
});

describe("a request", () => {
  test("is JSON whatever its Content-Type, may start with a byte-order mark, and may be empty", async () => {
    const queue = await createQueue();
    await ok("POST", `${queue.path}/messages`, '\ufeff{\r\n"body":1}\r\n', { "content-type": "text/plain" });
    await ok("PATCH", queue.path, '\ufeff{"settings":{}}', { "content-type": "application/x-www-form-urlencoded" });
    expect((await ok("POST", `${queue.path}/messages/pull`)).messages).toHaveLength(1);
  });

  test("may give null for any optional field", async () => {
    const queue = await createQueue({ settings: { order: null, delivery_delay: null }, consumer: { settings: null } });
    const fields = "content_type delay_seconds deliver_at_ms headers priority group dedup_id ttl_ms schedule".split(
      " ",
    );
    await queue.send(1, Object.fromEntries(fields.map((field) => [field, null])));
    expect(await queue.pull(null, { wait_ms: null, visibility_timeout_ms: null })).toHaveLength(1);
  });

  test.each([
    ["/batch", { messages: [{ body: 1 }], colour: 1 }, "colour"],
    ["/pull", { batchSize: 1 }, "batchSize"],
    ["/ack", { retries: [{ lease_id: "x", delay_second: 60 }] }, "delay_second"],
    ["/extend", { extend: [{ lease_id: "x", visibility_timeout_ms: 1 }] }, "visibility_timeout_ms"],
  ])("to messages%s hears of an unknown field in %j", async (action, body, field) => {
    const { json } = await call("POST", `${(await createQueue()).path}/messages${action}`, body);
    expect(json).toMatchObject({ success: true, messages: [naming(field)] });
  });

  test.each([
    ["", "{", 400, 10208, "not JSON"],
    ["", {}, 400, 10207, "body is required"],
    ["", [], 400, 10207, "must be an object"],
    ["", { body: 1, delay: 5 }, 400, 10207, "delay is not a known field"],
    ["", { body: 1, schedule: { corn: "x" } }, 400, 10207, "schedule.corn"],
    ["", { body: 1, content_type: "text" }, 400, 10207, "must be a string"],
    ["", { body: "%", content_type: "bytes" }, 400, 10207, "base64"],
    ["", { body: "\ud800", content_type: "text" }, 400, 10207, "Unicode"],
    ["", { body: 1, content_type: "xml" }, 400, 10203, "content_type"],
    ["", { body: 1, delay_seconds: -1 }, 400, 10203, "delay_seconds"],
    ["", { body: 1, delay_seconds: 1, deliver_at_ms: 1 }, 400, 10207, "deliver_at_ms"],
    ["/batch", { messages: [{ body: 1 }], delay_seconds: "1" }, 400, 10202, "delay_seconds"],
    ["/batch", { messages: [] }, 400, 10207, "messages must not be empty"],
    ["/batch", { messages: [{ body: 1 }, { body: 2, ttl: 1 }] }, 400, 10207, "messages[1].ttl"],
    ["/batch", { messages: [{ body: 1 }, { body: 2, priority: 1 }] }, 400, 10207, "messages[1].priority"],
    ["/unknown", {}, 404, 7003, "No route"],
  ])("to messages%s with %j gets %i and code %i, and stores nothing", async (action, body, status, code, text) => {
    const queue = await createQueue();
    const reply = await call("POST", `${queue.path}/messages${action}`, body);
    expect(reply).toMatchObject({ status, json: { success: false, errors: [{ code, message: naming(text) }] } });
    expect(reply.headers.get("x-should-retry")).toBe("false");
    expect(await queue.pull()).toEqual([]);
  });

  test("for a missing or misspelt queue gets Cloudflare's code for it", async () => {
    const send = (name) => refusal("POST", `${queueAt(name).path}/messages`, { body: 1 });
    expect(await send("missing")).toMatchObject({ status: 404, code: 10104 });
    expect(await send("no%20spaces")).toMatchObject({ status: 400, code: 10107 });
  });
});

describe("an Idempotency-Key", () => {
  const key = { "Idempotency-Key": "k" };

  test("makes a repeat harmless for 5 minutes, at once or after an ack and a restart", async () => {
    freeze();
    const queue = await createQueue();
    const send = async () =>
      (await ok("POST", `${queue.path}/messages/batch`, { messages: messagesOf([1, 2]) }, key)).ids;
    const [first, second] = await Promise.all([send(), send()]);
    expect(second).toEqual(first);
    expect(await queue.take()).toEqual([1, 2]);
    await abortAllDurableObjects();
    travel(300_000);
    expect(await send()).toEqual(first);
    expect(await queue.take()).toEqual([]);
  });

  test("is refused with another body", async () => {
    const queue = await createQueue();
    await ok("POST", `${queue.path}/messages`, { body: 1 }, key);
    const refused = await refusal("POST", `${queue.path}/messages`, { body: 2 }, key);
    expect(refused).toMatchObject({ status: 400, message: naming("Idempotency-Key") });
    expect(await queue.take()).toEqual([1]);
  });

  test("is not spent by a refused request", async () => {
    const queue = await createQueue({ settings: { max_backlog_bytes: 1 } });
    expect(await refusal("POST", `${queue.path}/messages`, { body: 22 }, key)).toMatchObject({ status: 429 });
    await queue.configure({ max_backlog_bytes: 2 });
    await ok("POST", `${queue.path}/messages`, { body: 22 }, key);
    expect(await queue.take()).toEqual([22]);
  });
});

describe("a dedup_id", () => {
  test("drops a repeat and gives it the first one's id, within a batch and after an ack, until the window ends", async () => {
    freeze();
    const queue = await createQueue();
    const { ids, duplicates } = await queue.sendBatch(
      ["a", "b", "a", "A"].map((dedup_id, body) => ({ body, dedup_id })),
    );
    expect([ids[2], duplicates]).toEqual([ids[0], [2]]);
    expect(await queue.take()).toEqual([0, 1, 3]);
    await abortAllDurableObjects();
    travel(299_999);
    expect(await queue.send(4, { dedup_id: "b" })).toMatchObject({ ids: [ids[1]], duplicates: [0] });
    travel(1);
    await queue.send(5, { dedup_id: "b" });
    expect(await queue.take()).toEqual([5]);
  });

  test("lasts for the queue's own window", async () => {
    freeze();
    const queue = await createQueue({ settings: { dedup_window_seconds: 3600 } });
    for (const [body, wait] of [1, 2, 3].map((body) => [body, 1_800_000])) {
      await queue.send(body, { dedup_id: "a" });
      travel(wait);
      await queue.ring();
    }
    expect(await queue.take()).toEqual([1, 3]);
  });

  test("is not spent by a batch that was refused", async () => {
    const queue = await createQueue();
    const messages = [{ body: 1, dedup_id: "a" }];
    await refusal("POST", `${queue.path}/messages/batch`, { messages: [...messages, { body: 2, priority: 0 }] });
    expect((await queue.sendBatch(messages)).duplicates).toEqual([]);
  });
});

test("a header's name is never changed into one that the runtime's JSON parser has met before", async () => {
  const queue = await createQueue();
  const send = (name) =>
    call("POST", `${queue.path}/messages`, `{"body":{"first":"","caf\\\\":""},"headers":{"first":"","${name}":""}}`);
  for (const name of ["caf\\n", 'caf\\"', "caf\\\\", "caf\\ud800"])
    expect((await send(name)).json.errors[0].message).toMatch(/^headers must have no backslash/);
  // Whether the parser is misled here depends on its version, and on what it has seen.
  const { status } = await send("caf\\u00e9");
  const names = (await queue.pull()).map(({ headers }) => Object.keys(headers));
  expect(names).toEqual(status === 200 ? [["first", "café"]] : []);
});
