import { resolve } from "node:path";
import { afterAll, expect, test } from "vitest";
import { run, scratch } from "../serve/helpers.ts";
import { quietTools } from "../support/quiet-tools.ts";
import { startServer } from "../support/server.ts";

const server = await startServer();

afterAll(server.stop);

/** Runs `wrangler queues`, away from the user's own login and settings. */
async function wrangler(account, command, token = server.token) {
  const home = scratch();
  const script = resolve("node_modules/wrangler/wrangler-dist/cli.js");
  const { stdout } = await run(process.execPath, [script, "queues", ...command.split(" ")], {
    cwd: home,
    env: {
      ...quietTools,
      HOME: home,
      CLOUDFLARE_API_BASE_URL: `${server.url}/client/v4`,
      CLOUDFLARE_API_TOKEN: token,
      CLOUDFLARE_ACCOUNT_ID: account,
    },
  });
  return stdout;
}

async function newQueue(account) {
  const queue = server.sluice.in(account).queue("orders");
  await queue.create({ delivery_delay: 5 });
  return queue;
}

test("a queue is created, listed, described, updated and deleted", async () => {
  const queue = server.sluice.in("life").queue("orders");
  await wrangler("life", "create orders --delivery-delay-secs 5");
  const { queue_id } = await queue.info();
  expect(await wrangler("life", "list")).toMatch(new RegExp(`${queue_id}.*orders`));
  expect(await wrangler("life", "info orders")).toContain(`Queue ID: ${queue_id}`);
  await wrangler("life", "update orders --message-retention-period-secs 600");
  expect((await queue.info()).settings).toMatchObject({ delivery_delay: 5, message_retention_period: 600 });
  await wrangler("life", "delete orders");
  await expect(wrangler("life", "info orders")).rejects.toThrow('Queue "orders" does not exist');
});

test("pull and Worker consumers are added and removed", async () => {
  const queue = await newQueue("consumers");
  await wrangler("consumers", "consumer http add orders --visibility-timeout-secs 9 --dead-letter-queue dead");
  expect(await queue.consumer()).toMatchObject({
    type: "http_pull",
    dead_letter_queue: "dead",
    settings: { visibility_timeout_ms: 9_000 },
  });
  await wrangler("consumers", "consumer http remove orders");
  await wrangler("consumers", "consumer add orders mailer --batch-size 7 --batch-timeout 2 --message-retries 1");
  expect(await queue.consumer()).toMatchObject({
    type: "worker",
    script_name: "mailer",
    settings: { batch_size: 7, max_wait_time_ms: 2_000, max_retries: 1 },
  });
  await wrangler("consumers", "consumer remove orders mailer");
  expect(await queue.consumer()).toBeUndefined();
});

test("delivery is paused and resumed, and a queue is purged", async () => {
  const queue = await newQueue("control");
  await queue.send("doomed");
  await wrangler("control", "pause-delivery orders");
  expect((await queue.info()).settings).toMatchObject({ delivery_paused: true, delivery_delay: 5 });
  await wrangler("control", "resume-delivery orders");
  expect((await queue.info()).settings).toMatchObject({ delivery_paused: false, delivery_delay: 5 });
  await wrangler("control", "purge orders --force");
  expect((await queue.metrics()).backlog_count).toBe(0);
});

test("with no account id, wrangler uses the only namespace that the token has", async () => {
  const team = server.sluice.in("team");
  const { token } = await team.createToken({ name: "wrangler", scopes: ["manage", "read"] });
  await wrangler(undefined, "create found", token);
  expect(await team.queues()).toMatchObject([{ queue_name: "found" }]);
});

test("with no account id, wrangler uses the default namespace of a new server", async () => {
  for (const namespace of await server.sluice.namespaces()) await server.sluice.deleteNamespace(namespace);
  await wrangler(undefined, "create first");
  expect(await server.sluice.queues()).toMatchObject([{ queue_name: "first" }]);
});
