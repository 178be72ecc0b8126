import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import Cloudflare from "cloudflare";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../support/server.ts";
import { asMessages, bodiesOf, countsReach, PATIENCE, useApp } from "./app.ts";

const WRANGLER = fileURLToPath(new URL("../../node_modules/wrangler/bin/wrangler.js", import.meta.url));
const NATIVE = ["uploads", "events", "mixed"];

const app = useApp({
  app: { queueProducers: NATIVE },
  sluice: { queueConsumers: Object.fromEntries(NATIVE.map((name) => [name, { maxBatchTimeout: 0, maxRetries: 100 }])) },
});

const event = (type, source) => ({ type: `cf.${source.type}.${type}`, source, payload: {} });
const pulled = async (queue) => bodiesOf({ messages: await queue.pull({ batchSize: 100 }) });

async function created(name) {
  const queue = app.sluice.queue(name);
  return { queue, queue_id: (await queue.create()).queue_id };
}

test("a native message goes to a new queue of the same name, with its native id and time", async () => {
  const notification = { bucket: "photos", action: "PutObject", object: { key: "cat.jpg", size: 1, eTag: "e" } };
  await app.call("uploads", "send", notification);
  await expect.poll(async () => JSON.stringify(await app.sluice.queues()), PATIENCE).toContain("uploads");
  const [message] = await app.sluice.queue("uploads").pull({ waitMs: 30_000 });
  expect(message.body).toEqual(notification);
  expect(message.metadata).toEqual({
    native_queue: "uploads",
    native_id: expect.stringMatching(/^[0-9a-f]{32}$/),
    native_timestamp_ms: expect.stringMatching(/^\d{13}$/),
  });
});

test("all four content types cross the bridge whole", async () => {
  const { queue, batches } = await app.consumed({ name: "mixed" });
  const sent = [
    { body: { a: [1, "é"] }, contentType: "json" },
    { body: "text", contentType: "text" },
    { body: new Uint8Array([0, 200]), contentType: "bytes" },
    { body: { at: new Date(1), tags: new Set(["a"]) }, contentType: "v8" },
  ];
  await app.call("mixed", "sendBatch", sent);
  await countsReach(queue, { acknowledged: 4 });
  expect(batches.flatMap(bodiesOf)).toStrictEqual(sent.map(({ body }) => body));
});

test("an event goes once to each queue that subscribes to it, and any other to the queue with the native name", async () => {
  const [rest, buckets, audit] = [await created("events"), await created("buckets"), await created("audit")];
  const subscribe = ({ queue_id }, source, events, enabled = true) =>
    app.sluice.createSubscription({ source, events, enabled, destination: { type: "queues.queue", queue_id } });
  await subscribe(buckets, { type: "r2" }, ["bucket.created"]);
  await subscribe(buckets, { type: "r2" }, ["bucket.created", "bucket.deleted"]);
  await subscribe(audit, { type: "r2" }, ["bucket.created"]);
  await subscribe(audit, { type: "workersBuilds.worker", worker_name: "shop" }, ["build.failed"]);
  await subscribe(audit, { type: "kv" }, ["namespace.created"], false);

  const bucket = event("bucket.created", { type: "r2" });
  const build = event("build.failed", { type: "workersBuilds.worker", workerName: "shop" });
  const others = [
    event("build.failed", { type: "workersBuilds.worker", workerName: "blog" }),
    event("build.started", { type: "workersBuilds.worker", workerName: "shop" }),
    event("namespace.created", { type: "kv" }),
  ];
  await app.call("events", "sendBatch", asMessages([bucket, build, ...others]));
  await countsReach(rest.queue, { pending: 3 });
  expect(await pulled(rest.queue)).toEqual(others);
  expect(await pulled(buckets.queue)).toEqual([bucket]);
  expect(await pulled(audit.queue)).toEqual([bucket, build]);
});

test("the Cloudflare SDK manages subscriptions", async () => {
  const account_id = "sdk";
  const { queues } = new Cloudflare({ baseURL: `${app.url}/client/v4`, apiToken: app.token, maxRetries: 0 });
  const { queue_id } = await queues.create({ account_id, queue_name: "target" });
  const wanted = {
    source: { type: "kv" },
    events: ["namespace.created"],
    destination: { type: "queues.queue", queue_id },
  };
  const { subscriptions } = queues;
  const { id } = await subscriptions.create({ account_id, name: "b", ...wanted });
  for (const name of ["c", "a"]) await subscriptions.create({ account_id, name, ...wanted });
  const names = async () => {
    const all = [];
    for await (const { name } of subscriptions.list({ account_id, per_page: 2, order: "name" })) all.push(name);
    return all;
  };

  expect(await names()).toEqual(["a", "b", "c"]);
  await subscriptions.update(id, { account_id, enabled: false });
  expect(await subscriptions.get(id, { account_id })).toMatchObject({ ...wanted, name: "b", enabled: false });
  await expect(subscriptions.get(id, { account_id: "other" })).rejects.toMatchObject({ status: 404 });
  await subscriptions.delete(id, { account_id });
  expect(await names()).toEqual(["a", "c"]);

  await queues.delete(queue_id, { account_id });
  expect(await names()).toEqual([]);
  await expect(subscriptions.create({ account_id, ...wanted })).rejects.toMatchObject({ status: 404 });
});

test("wrangler queues subscription creates, lists, updates, gets and deletes", async () => {
  const sluice = app.sluice.in("cli");
  await sluice.queue("target").create();
  const { folder: cwd, remove } = scratchFolder();
  onTestFinished(remove);
  const env = {
    ...process.env,
    CLOUDFLARE_API_BASE_URL: `${app.url}/client/v4`,
    CLOUDFLARE_API_TOKEN: app.token,
    CLOUDFLARE_ACCOUNT_ID: "cli",
    XDG_CONFIG_HOME: cwd,
  };
  const run = async (command, ...flags) =>
    (
      await promisify(execFile)(process.execPath, [WRANGLER, "queues", "subscription", command, "target", ...flags], {
        cwd,
        env,
      })
    ).stdout;

  await run("create", "--source", "workersBuilds.worker", "--worker-name", "shop", "--events", "build.failed");
  const [{ id, source }] = await sluice.subscriptions();
  expect(source).toEqual({ type: "workersBuilds.worker", worker_name: "shop" });
  expect(await run("list")).toContain(id);
  await run("update", "--id", id, "--name", "renamed");
  expect(await run("get", "--id", id)).toContain("renamed");
  await run("delete", "--id", id, "--force");
  expect(await sluice.subscriptions()).toEqual([]);
});
