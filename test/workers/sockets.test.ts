import { expect, test } from "vitest";
import { createQueue, createToken, freeze, naming, ok, queueAt, range, refusal, request, travel } from "./api.ts";
import { query } from "./meter.ts";

const upgrade = { upgrade: "websocket", authorization: "" };
const batch = (...bodies) => JSON.stringify({ messages: bodies.map((body) => ({ body })) });
const next = (socket, event) => new Promise((resolve) => socket.addEventListener(event, resolve, { once: true }));

const ticketFor = async (queue, token?) => (await ok("POST", `${queue.path}/messages/socket`, undefined, token)).ticket;
const at = (queue, ticket) => `${queue.path}/messages/socket?ticket=${ticket}`;

async function connect(queue, { token = undefined, headers = {} } = {}) {
  const path = at(queue, await ticketFor(queue, token));
  const { webSocket: socket } = await request("GET", path, undefined, { ...upgrade, ...headers });
  const closed = next(socket, "close");
  socket.accept();
  async function ask(frame) {
    socket.send(frame);
    return JSON.parse((await next(socket, "message")).data);
  }
  return { socket, closed, ask };
}

test("a frame is a batch, and shares its idempotency key with HTTP", async () => {
  const queue = await createQueue();
  const { ask } = await connect(queue);
  const first = await ask(`one\n${batch(1, 2)}`);
  await ask(`two\r\n${batch(3)}\r\n`);
  const repeated = await ok("POST", `${queue.path}/messages/batch`, batch(1, 2), { "idempotency-key": "one" });
  expect(first).toMatchObject({ success: true, result: { ids: repeated.ids } });
  expect(await queue.take()).toEqual([1, 2, 3]);
});

test("a page of any origin may open one", async () => {
  const { ask } = await connect(await createQueue(), { headers: { origin: "https://app.test" } });
  expect(await ask(`key\n${batch(1)}`)).toMatchObject({ success: true });
});

test.each([
  ["has no key", batch(1), "an idempotency key"],
  ["has an empty key", `\n${batch(1)}`, "Idempotency-Key"],
  ["is binary", new Uint8Array(3), "must be text"],
  ["is not JSON", "key\n{", "JSON"],
  ["has a bad field", 'key\n{"messages":[{"body":1},{"body":2,"priority":1}]}', "messages[1].priority"],
  ["is too long", `key\n${batch("x".repeat(100_000))}`, "over 100000 characters"],
])("a frame that %s is refused, and the socket goes on", async (_, frame, cause) => {
  const queue = await createQueue();
  const { ask } = await connect(queue);
  expect(await ask(frame)).toMatchObject({ success: false, errors: [{ message: naming(cause) }] });
  await ask(`next\n${batch("good")}`);
  expect(await queue.take()).toEqual(["good"]);
});

test("a socket to a queue that does not exist refuses each frame, and writes nothing", async () => {
  const queue = queueAt("missing");
  const { ask } = await connect(queue);
  expect(await ask(`key\n${batch(1)}`)).toMatchObject({ success: false, errors: [{ code: 10104 }] });
  expect(await query(queue.stub(), "SELECT name FROM sqlite_master")).toEqual([]);
});

test("a frame that does not wait for the last one's answer closes the socket", async () => {
  const queue = await createQueue();
  const { socket, closed } = await connect(queue);
  for (const n of range(50)) socket.send(`${n}\n${batch(n)}`);
  expect((await closed).code).toBe(1008);
  const stored = await queue.take();
  expect(stored).toEqual(range(stored.length));
});

test("a ticket opens its own queue only, unaltered and in time", async () => {
  freeze();
  const queue = await createQueue();
  const ticket = await ticketFor(queue);
  const [until, seal] = ticket.split("-");
  const statusAt = async (path) => (await refusal("GET", path, undefined, upgrade)).status;
  expect(await statusAt(at(await createQueue(), ticket))).toBe(401);
  expect(await statusAt(at(queueAt(queue.name, "elsewhere"), ticket))).toBe(401);
  expect(await statusAt(at(queue, `${Number(until) + 1}-${seal}`))).toBe(401);
  expect(await refusal("GET", at(queue, ticket))).toMatchObject({ status: 400, message: naming("Upgrade") });
  travel(5_000);
  expect(await statusAt(at(queue, ticket))).toBe(401);
});

test("a socket ends with its token, if that expires before the ticket would", async () => {
  const now = freeze();
  const queue = await createQueue();
  const token = await createToken({ scopes: ["send"], expiresAt: now + 20 });
  expect(await ticketFor(queue, token)).toMatch(`${now + 20}-`);
  const { closed } = await connect(queue, { token });
  expect(await closed).toMatchObject({ code: 1000, reason: "The ticket has run out" });
});

test("a queue holds 100 sockets, and a closed one makes room", async () => {
  freeze();
  const queue = await createQueue();
  const [first] = await Promise.all(range(100).map(() => connect(queue)));
  expect((await refusal("GET", at(queue, await ticketFor(queue)), undefined, upgrade)).status).toBe(429);
  first.socket.close();
  await first.closed;
  expect(await (await connect(queue)).ask(`key\n${batch(1)}`)).toMatchObject({ success: true });
});
