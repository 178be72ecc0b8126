import { expect, test } from "vitest";
import { AuthError, ConflictError, NotFoundError, Sluice, ValidationError } from "../../src/client/index.ts";
import { bodiesIn, eventually, range, useServer } from "./setup.ts";

const { connect, createQueue } = useServer();

test("a queue is created, changed, listed and deleted in its namespace", async () => {
  const shop = connect().sluice.in("shop");
  const orders = shop.queue("orders");
  await orders.create({ order: "priority" });
  await expect(orders.create()).rejects.toThrow(ConflictError);
  await orders.update({ delivery_delay: 5 });
  await orders.pause();
  await orders.setRateLimit({ limit: 5, interval: 1_000 });
  expect(await shop.queues()).toMatchObject([
    { settings: { order: "priority", delivery_delay: 5, delivery_paused: true } },
  ]);
  expect((await shop.overview({ ns: "shop" })).queues).toMatchObject([{ settings: { rateLimit: { limit: 5 } } }]);
  expect(await shop.prometheus()).toContain('sluice_paused{ns="shop",queue="orders"} 1');
  await orders.setRateLimit(null);
  expect(await orders.rateLimit()).toBeNull();
  await orders.delete();
  await expect(orders.info()).rejects.toThrow(NotFoundError);
  await shop.deleteNamespace("shop");
  expect(await shop.namespaces()).not.toContain("shop");
});

test("setConsumer creates a consumer, then replaces it", async () => {
  const { queue } = await createQueue();
  const { consumer_id } = await queue.setConsumer({ type: "http_pull" });
  await queue.setConsumer({ type: "http_pull", settings: { max_retries: 9 } });
  expect(await queue.consumer()).toMatchObject({ consumer_id, settings: { max_retries: 9 } });
  expect([await queue.removeConsumer(), await queue.removeConsumer()]).toEqual([true, false]);
});

test("leases are extended, acked and retried by hand", async () => {
  const { queue } = await createQueue();
  await queue.sendBatch([{ body: 1 }, { body: 2 }]);
  const [one, two] = await queue.pull();
  expect(await queue.extend([one, two], 60_000)).toEqual({ extendCount: 2, warnings: {} });
  expect(await Promise.all([queue.ack(one), queue.retry(two, { delaySeconds: 60 })])).toEqual([undefined, undefined]);
  expect(await queue.retry(two)).toMatch(/^lease_lost/);
  expect(await queue.metrics()).toMatchObject({ backlog_count: 1 });
  expect((await queue.timeSeries()).reduce((sum, { published }) => sum + published, 0)).toBe(2);
});

test("dead letters are found, requeued and purged by filter", async () => {
  const { queue } = await createQueue();
  const { ids } = await queue.sendBatch(["a & b", "c", "d", "e"].map((body) => ({ body })));
  await Promise.all((await queue.pull()).map((message) => queue.retry(message, { deadLetter: true })));
  expect(await queue.list("deadLettered", { contains: "a & b" })).toMatchObject({ total: 1 });
  expect(await queue.requeue("deadLettered", { contains: "a & b" })).toBe(1);
  await queue.requeueMessage("deadLettered", ids[1]);
  expect(await queue.purgeList("deadLettered", { ids: [ids[2]] })).toBe(1);
  expect([await bodiesIn(queue), await bodiesIn(queue, "deadLettered")]).toEqual([["a & b", "c"], ["e"]]);
  await queue.cancel(ids[0]);
  await expect(queue.message(ids[0])).rejects.toThrow(NotFoundError);
  await queue.purge();
  expect(await bodiesIn(queue)).toEqual([]);
});

test("an empty or undefined filter value purges nothing", async () => {
  const { sluice, queue } = await createQueue();
  await queue.send("kept", { delaySeconds: 600 });
  for (const filter of [{ ids: [] }, { contains: "" }, { group: undefined }, { since: Number.NaN }]) {
    await expect(queue.purgeList("scheduled", filter)).rejects.toThrow(ValidationError);
    await expect(sluice.purgeScheduled(filter)).rejects.toThrow(ValidationError);
  }
  await expect(sluice.purgeScheduled({ queueName: undefined })).rejects.toThrow(ValidationError);
  expect(await bodiesIn(queue, "scheduled")).toEqual(["kept"]);
});

test("an id or name cannot reach another route", async () => {
  const { queue } = await createQueue();
  for (const id of ["..", "", "../..", "?"]) await expect(queue.cancel(id, "pending")).rejects.toThrow();
  await expect(queue.deleteSchedule("..")).rejects.toThrow();
  expect(await queue.info()).toMatchObject({ queue_name: queue.name });
});

test("a dead-letter queue is redriven", async () => {
  const { sluice, queue } = await createQueue();
  await queue.setConsumer({ type: "http_pull", dead_letter_queue: "graveyard" });
  await queue.send("again");
  await queue.retry((await queue.pull())[0], { deadLetter: true });
  await expect.poll(() => bodiesIn(sluice.queue("graveyard")), eventually).toEqual(["again"]);
  expect(await sluice.queue("graveyard").redrive()).toBe(1);
  await expect.poll(() => bodiesIn(queue), eventually).toEqual(["again"]);
});

test("schedules are read and deleted by name, whatever it holds", async () => {
  const { sluice, queue } = await createQueue();
  const name = "reports/100% daily?";
  await queue.send("report", { schedule: { name, cron: "0 9 1 1 *", timezone: "Europe/Paris" } });
  const { id } = await queue.send("later", { delaySeconds: 600 });
  expect(await queue.schedules()).toMatchObject([{ name }]);
  expect(await queue.schedule(name)).toMatchObject({ timezone: "Europe/Paris" });
  await queue.deleteSchedule(name);
  expect(await sluice.scheduled({ queueName: queue.name })).toMatchObject({ total: 1 });
  await sluice.cancelScheduled(id);
  expect(await bodiesIn(queue, "scheduled")).toEqual([]);
});

test("an export imports once", async () => {
  const [{ queue: from }, { queue: to }] = [await createQueue(), await createQueue()];
  await Promise.all(range(1_500).map((n) => from.send(n)));
  for (const _ of range(2)) for await (const page of from.export()) await to.import(page);
  expect(await bodiesIn(to)).toEqual(range(1_500));
});

test("exchanges are bound, listed and deleted", async () => {
  const { sluice, queue } = await createQueue();
  const audit = sluice.exchange("audit");
  await audit.create();
  await audit.bind(queue, "user.#");
  expect(await audit.bindings()).toEqual([{ queue: { ns: "default", name: queue.name }, pattern: "user.#" }]);
  await expect(audit.delete()).rejects.toThrow(ConflictError);
  await audit.unbind(queue.name);
  await audit.delete();
  expect(await sluice.exchanges()).toEqual([]);
});

test("a scoped token does what it was made for, until it is revoked", async () => {
  const { sluice, queue } = await createQueue();
  const { id, token } = await sluice.createToken({ name: "shop", scopes: ["send"], queues: [queue.name] });
  const limited = connect({ token }).sluice;
  await limited.queue(queue.name).send(1);
  await expect(limited.queue(queue.name).pull()).rejects.toThrow(AuthError);
  expect(await limited.whoami()).toMatchObject({ admin: false, token: { id } });
  await sluice.revokeToken(id);
  expect(await sluice.tokens()).toEqual([]);
});

test("subscriptions are created, changed and deleted", async () => {
  const { sluice, queue } = await createQueue();
  const destination = { type: "queues.queue", queue_id: queue.name };
  const { id } = await sluice.createSubscription({ source: { type: "r2" }, events: ["bucket.created"], destination });
  await sluice.updateSubscription(id, { enabled: false });
  expect(await sluice.subscriptions()).toMatchObject([{ id, enabled: false }]);
  await sluice.deleteSubscription(id);
  expect(await sluice.subscriptions()).toEqual([]);
});

test("a bad address or token is refused at once, and the token is not quoted", () => {
  expect(() => new Sluice({ url: "localhost:8787", token: "t" })).toThrow(/must start with "http/);
  expect(() => new Sluice({ url: "http://127.0.0.1", token: "se\ncret" })).toThrow(/^The token is missing/);
});
