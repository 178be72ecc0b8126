import { beforeEach, describe, expect, test } from "vitest";
import { call, createQueue, freeze, messagesOf, ok, range, refusal, travel, uniqueName } from "./api.ts";

let start;

beforeEach(() => {
  start = freeze();
});

const fillers = {
  pending: () => {},
  "in-flight": (queue) => queue.pull(1000),
  scheduled: async (queue) => queue.retry(await queue.pull(1000), { delay_seconds: 60 }),
  acknowledged: (queue) => queue.take(1000),
  "dead-lettered": (queue) => queue.kill(),
};

async function queueWith(list, bodies, settings = {}) {
  const queue = await createQueue({ settings });
  const { ids } = await queue.sendBatch(messagesOf(bodies));
  await fillers[list](queue);
  return { queue, ids, path: `${queue.api}/${list}-messages` };
}

/** Follows the cursors from `url`, and gives each item as [sequenceId, body]. */
async function walk(url, betweenPages = () => {}) {
  const seen = [];
  for (let query = ""; query !== undefined && seen.length < 1000; await betweenPages()) {
    const { items, cursor } = await ok("GET", url + query);
    seen.push(...items.map(({ sequenceId, message }) => [sequenceId, message.body]));
    query = cursor ? `&cursor=${cursor}` : undefined;
  }
  return seen;
}

const numbered = (bodies) => [...bodies.entries()];

describe.each(Object.keys(fillers))("the %s list", (list) => {
  test("pages by skip and take, 50 by default, or by cursor", async () => {
    const { queue, path } = await queueWith(list, range(60));
    expect(await queue.listed(list)).toEqual(range(50));
    const last = { total: 60, items: [{ sequenceId: 59, message: { body: 59 } }], cursor: null };
    expect(await ok("GET", `${path}?skip=59&take=5`)).toMatchObject(last);
    expect(await ok("GET", `${path}?skip=60`)).toMatchObject({ total: 60, items: [] });
    expect(await walk(`${path}?take=20`)).toEqual(numbered(range(60)));
  });

  test("deletes by id or uuid, whatever the sequenceId, and only its own messages", async () => {
    const { queue, ids, path } = await queueWith(list, [0, 1, 2]);
    const other = list === "pending" ? "acknowledged" : "pending";
    expect((await refusal("DELETE", `${queue.api}/${other}-messages/${ids[0]}`)).status).toBe(404);
    const { uuid } = (await queue.list(list))[1];
    expect((await call("DELETE", `${path}/${uuid.toUpperCase()}?sequenceId=0`)).status).toBe(204);
    expect((await refusal("DELETE", `${path}/${ids[1]}`)).status).toBe(404);
    await ok("DELETE", `${path}/${ids[2]}`);
    expect(await queue.listed(list)).toEqual([0]);
  });

  test("has a message that is found and cancelled by its id alone", async () => {
    const { queue, ids } = await queueWith(list, [0]);
    const path = `${queue.api}/messages/${ids[0]}`;
    expect(await ok("GET", path)).toEqual((await queue.list(list))[0]);
    await ok("DELETE", path);
    expect((await refusal("GET", path)).status).toBe(404);
    travel(60_000);
    expect(await queue.pull()).toEqual([]);
  });
});

test("a message has the reference's flat fields, the real server's messageState, and the additions", async () => {
  const queue = await createQueue({ consumer: { settings: { retry_delay: 2 } } });
  const [id] = (await queue.send({ hello: "world" }, { group: "g", delay_seconds: 5 })).ids;
  const [message] = await queue.list("scheduled");
  const uuid = expect.stringMatching(/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  const state = { uuid, attempts: 0, expired: false, publishedAt: null, scheduledAt: start, scheduledCronFired: false };
  expect(message).toMatchObject({
    ...{ ...state, messageState: state, body: { hello: "world" }, queue: { ns: "default", name: queue.name } },
    ...{ priority: null, scheduledCron: null, scheduledDelay: 5000, scheduledRepeat: 0, scheduledRepeatPeriod: null },
    ...{ delayed: true, createdAt: start, ttl: 0, retryDelay: 2000, retryThreshold: 4, consumeTimeout: 0 },
    ...{ contentType: "json", headers: {}, group: "g", dueAt: start + 5000, deadLetterReason: null, lastError: null },
  });
  expect(message.uuid.replaceAll("-", "")).toBe(id);
  travel(7000);
  expect(await queue.list("pending")).toMatchObject([{ publishedAt: start + 5000 }]);
  expect(await ok("GET", queue.api)).toMatchObject({ oldestPendingAgeMs: 2000, lastDeliveryError: null });
});

test("a cursor holds its place while the messages before it go, and on a LIFO queue", async () => {
  const { queue, path } = await queueWith("pending", range(9), { order: "lifo" });
  expect(await walk(`${path}?take=2`, () => queue.take(2))).toEqual(numbered(range(9).reverse()));
});

test.each(["pending", "in-flight", "acknowledged", "dead-lettered"])(
  "purging %s spares the other lists",
  async (list) => {
    const queue = await createQueue();
    const others = ["acknowledged", "dead-lettered", "scheduled", "in-flight", "pending"];
    for (const each of others) await queue.send(each).then(() => fillers[each](queue));
    expect((await call("DELETE", `${queue.api}/${list}-messages`)).status).toBe(204);
    for (const each of others) expect(await queue.listed(each)).toEqual(each === list ? [] : [each]);
    await queue.send("later").then(() => fillers[list](queue));
    expect(await queue.listed(list)).toContain("later");
  },
);

test.each(["its queue's", "the global"])(
  "purging %s scheduled list spares retries and named schedules",
  async (which) => {
    const { queue, path } = await queueWith("scheduled", ["retry"]);
    await queue.sendBatch([
      { body: "named", schedule: { name: "n", repeat: 1, period_ms: 90_000 } },
      { body: "unnamed", schedule: { repeat: 1, period_ms: 70_000 } },
      { body: "delayed", delay_seconds: 10 },
    ]);
    expect(await queue.listed("scheduled")).toEqual(["delayed", "retry", "unnamed", "named"]);
    await ok("DELETE", which === "the global" ? `/api/main/scheduled-messages?queueName=${queue.name}` : path);
    expect(await queue.listed("scheduled")).toEqual(["retry", "named"]);
  },
);

describe.each(["acknowledged", "dead-lettered"])("a requeue from the %s list", (list) => {
  test("moves the message once, however many ask, with its id and no attempts", async () => {
    const { queue, ids, path } = await queueWith(list, [0, 1]);
    const replies = await Promise.all(range(3).map(() => call("POST", `${path}/${ids[1]}/requeue?sequenceId=1`)));
    expect(replies.map(({ status }) => status).sort()).toEqual([204, 404, 404]);
    expect(await queue.pull()).toMatchObject([{ id: ids[1], attempts: 1 }]);
    expect(await queue.listed(list)).toEqual([0]);
  });

  test("of all keeps their order, however many rows they fill", async () => {
    const queue = await createQueue();
    await queue.sendBatch(range(250).map((body) => ({ body, max_retries: body % 2 })));
    await fillers[list](queue);
    expect(await ok("POST", `${queue.api}/${list}-messages/requeue`)).toEqual({ requeued: 250 });
    expect(await queue.take(1000)).toEqual(range(250));
  });
});

describe("a filter", () => {
  async function graveyard() {
    const queue = await createQueue();
    const ids = [];
    for (const [body, fields] of [
      ["tin 100%", { group: "a" }],
      ["Box", { group: "b" }],
      ["tin_2", { ttl_ms: 1000 }],
    ]) {
      ids.push(...(await queue.send(body, fields)).ids);
      travel(1000);
      await queue.kill();
    }
    return { queue, ids, path: `${queue.api}/dead-lettered-messages` };
  }

  test.each([
    ["ids", (ids) => ({ ids: [ids[2], ids[0]] }), ["tin 100%", "tin_2"]],
    ["group", () => ({ group: "b" }), ["Box"]],
    ["reason", () => ({ reason: "ttl_expired" }), ["tin_2"]],
    ["since", () => ({ since: start + 2000 }), ["Box", "tin_2"]],
    ["until", () => ({ until: new Date(start + 2000).toISOString() }), ["tin 100%", "Box"]],
    ["contains", () => ({ contains: "%" }), ["tin 100%"]],
    ["several keys", () => ({ contains: "tin", reason: "rejected" }), ["tin 100%"]],
  ])("by %s picks the same for a list, a requeue and a purge", async (_, filterOf, picked) => {
    const { queue, ids, path } = await graveyard();
    const query = new URLSearchParams(filterOf(ids));
    expect(await walk(`${path}?take=1&${query}`)).toEqual(numbered(picked));
    expect((await ok("GET", `${path}?take=1&${query}`)).total).toBe(picked.length);
    expect(await ok("POST", `${path}/requeue`, filterOf(ids))).toEqual({ requeued: picked.length });
    expect(await queue.listed("pending")).toEqual(picked);

    start = Date.now();
    const again = await graveyard();
    const purge = `${again.path}?${new URLSearchParams(filterOf(again.ids))}`;
    expect(await ok("DELETE", purge)).toEqual({ deleted: picked.length });
    expect(await again.queue.listed("dead-lettered")).toEqual(
      ["tin 100%", "Box", "tin_2"].filter((body) => !picked.includes(body)),
    );
  });

  test("that is unknown, empty or given twice is a 422, and purges nothing", async () => {
    const { queue, path } = await queueWith("dead-lettered", [1]);
    const queries = [
      "grop=a",
      "group=",
      "ids=",
      "contains=",
      "since=",
      "reason=",
      "group",
      "group=a&group=b",
      "since=may",
      "=a",
    ];
    const bodies = [{ grop: "a" }, { group: "" }, { ids: [] }, { group: null }, { filter: { group: "a" } }, [], "{"];
    const routes = [
      ["DELETE", path],
      ["POST", `${path}/requeue`],
      ["POST", `${queue.api}/redrive`],
      ["DELETE", "/api/main/scheduled-messages"],
    ];
    for (const [method, url] of routes) {
      for (const query of queries) expect((await call(method, `${url}?${query}`)).status, query).toBe(422);
      for (const body of bodies) expect((await call(method, url, body)).status, JSON.stringify(body)).toBe(422);
    }
    expect(await queue.listed("dead-lettered")).toEqual([1]);
  });
});

test.each(["take=0", "skip=-1", "take=1.5", "take=", "cursor=x", "limit=1"])("%s is a 422", async (query) => {
  const refused = await refusal("GET", `${(await createQueue()).api}/pending-messages?${query}`);
  expect(refused).toMatchObject({ status: 422, details: { property: query.split("=")[0] } });
});

describe("the global scheduled list", () => {
  const MAIN = "/api/main/scheduled-messages";

  async function twoQueues() {
    const ns = uniqueName("ns");
    const queues = [];
    for (const [name, delays] of [
      ["a", [1, 3, 3, 5]],
      ["b", [2, 3, 3, 4]],
    ]) {
      queues.push(await createQueue({ ns, name }));
      for (const delay of delays) await queues.at(-1).send(name + delay, { delay_seconds: delay });
    }
    return { ns, queues };
  }

  test("merges the queues by due time, and pages through ties", async () => {
    const { ns } = await twoQueues();
    const all = await walk(`${MAIN}?ns=${ns}`);
    expect(all.map(([, body]) => body[1]).join("")).toBe("12333345");
    for (const take of [1, 3]) expect(await walk(`${MAIN}?ns=${ns}&take=${take}`)).toEqual(all);
    const page = await ok("GET", `${MAIN}?ns=${ns}&skip=6&take=1`);
    expect(page).toMatchObject({
      total: 8,
      items: [{ sequenceId: 6, message: { body: "b4", queue: { ns, name: "b" } } }],
    });
    expect((await ok("GET", `${MAIN}?ns=${ns}&queueName=a&contains=3`)).total).toBe(2);
    expect((await refusal("GET", `${MAIN}?ns=${ns}&queueName=missing`)).status).toBe(404);
  });

  test("skips nothing when its messages are too large for one page", async () => {
    const ns = uniqueName("ns");
    // The earliest message is in the last queue to be asked, behind more than a reply's worth.
    for (const n of range(10)) {
      await (await createQueue({ ns, name: `q${n}` })).send(String(9 - n).padEnd(900_000), { delay_seconds: 10 - n });
    }
    expect((await walk(`${MAIN}?ns=${ns}`)).map(([, body]) => Number(body))).toEqual(range(10));
  });

  test("deletes one message by its id alone, and purges only the queues named", async () => {
    const { ns, queues } = await twoQueues();
    const elsewhere = await twoQueues();
    const [{ uuid }] = await queues[1].list("scheduled");
    expect((await refusal("DELETE", `${MAIN}/${uuid}?queueName=a`)).status).toBe(404);
    expect((await call("DELETE", `${MAIN}/${uuid}?sequenceId=7`)).status).toBe(204);
    expect((await refusal("DELETE", `${MAIN}/${uuid}`)).status).toBe(404);
    await ok("DELETE", `${MAIN}?ns=${ns}&queueName=a`);
    expect(await walk(`${MAIN}?ns=${ns}`)).toEqual(numbered(["b3", "b3", "b4"]));
    expect((await ok("GET", `${MAIN}?ns=${elsewhere.ns}`)).total).toBe(8);
    expect((await call("DELETE", MAIN)).status).toBe(204);
    expect((await ok("GET", `${MAIN}?ns=${elsewhere.ns}`)).total).toBe(0);
  });
});
