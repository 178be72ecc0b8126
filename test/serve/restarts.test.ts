import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workerdPid } from "../support/workerd.ts";
import { isRunning, listener, patiently, scratch, serve } from "./helpers.ts";

const bodiesOf = async (queue) => (await queue.pull({ batchSize: 1_000 })).map(({ body }) => body);

test.for(["SIGINT", "SIGTERM"])("%s stops workerd too, cuts a long poll short and exits with 0", async (signal) => {
  const server = await serve();
  const workerd = workerdPid(server);
  await server.sluice.queue("q").create();
  const poll = await fetch(`${server.url}/accounts/default/queues/q/messages/pull`, {
    method: "POST",
    headers: { authorization: `Bearer ${server.token}` },
    body: '{"wait_ms": 30000}',
  });
  process.kill(server.pid, signal);
  await expect(poll.text()).rejects.toThrow();
  expect(await server.exited).toEqual([0, null]);
  expect(await isRunning(workerd)).toBe(false);
  expect(readdirSync(join(server.data, "locks"))).toEqual([]);
});

test("a signal to the whole process group, as from Ctrl-C, is a clean stop too", async () => {
  const server = await serve();
  process.kill(-server.pid, "SIGINT");
  expect(await server.exited).toEqual([0, null]);
  expect(server.output()).not.toContain("workerd_restart");
});

test("workerd comes back on the same port each time that it dies", async () => {
  const server = await serve();
  const queue = server.sluice.queue("q");
  await queue.create();
  for (const body of ["first", "second"]) {
    await queue.send(body);
    const workerd = workerdPid(server);
    process.kill(workerd, "SIGKILL");
    await expect.poll(() => isRunning(workerd), patiently).toBe(false);
    await expect.poll(async () => (await fetch(`${server.url}/health`)).status, patiently).toBe(200);
  }
  expect(await bodiesOf(queue)).toEqual(["first", "second"]);
  expect(server.output()).toContain('{"level":"error","event":"workerd_restart","cause":"SIGKILL"}');
});

test("workerd comes back even if it dies again as it starts", async () => {
  const server = await serve();
  let killed = 0;
  for (let deaths = 0; deaths < 3; deaths++) {
    await expect.poll(() => workerdPid(server), { ...patiently, interval: 1 }).not.toBe(killed);
    killed = workerdPid(server);
    process.kill(killed, "SIGKILL");
  }
  await expect.poll(async () => (await fetch(`${server.url}/health`)).status, patiently).toBe(200);
});

test("kill -9 of Node alone takes workerd with it, and the next server starts at once on the same port", async () => {
  const first = await serve({ data: scratch() });
  const workerd = workerdPid(first);
  await first.sluice.queue("q").create();
  await first.sluice.queue("q").send("kept");
  process.kill(first.pid, "SIGKILL");

  const second = await serve({ data: first.data, port: first.port });
  expect(await isRunning(workerd)).toBe(false);
  expect(await bodiesOf(second.sluice.queue("q"))).toEqual(["kept"]);
});

test("after kill -9 in mid-traffic, every confirmed send is there", async () => {
  const first = await serve({ data: scratch() });
  await first.sluice.queue("q").create();
  const confirmed = [];
  const send = async (_, sender) => {
    for (let count = 0; count < 100; count++) {
      const body = `${sender}/${count}`;
      const response = await fetch(`${first.url}/accounts/default/queues/q/messages`, {
        method: "POST",
        headers: { authorization: `Bearer ${first.token}` },
        body: JSON.stringify({ body }),
      });
      if ((await response.json()).success && confirmed.push(body) === 200) await first.kill();
    }
  };
  await Promise.allSettled(Array.from({ length: 8 }, send));
  expect(await first.exited).toEqual([null, "SIGKILL"]);

  const second = await serve({ data: first.data });
  expect(await bodiesOf(second.sluice.queue("q"))).toEqual(expect.arrayContaining(confirmed));
});

test("after kill -9, a delayed message is pushed by its alarm, with no request to wake the queue", async () => {
  const [hook, data] = [await listener(), scratch()];
  const env = { SLUICE_ALLOW_PRIVATE_WEBHOOKS: "true" };
  const first = await serve({ data, env });
  const queue = first.sluice.queue("q");
  await queue.create();
  await queue.setConsumer({ type: "webhook", url: `http://127.0.0.1:${hook.port}`, settings: { batch_size: 1 } });
  await queue.send("was delayed", { delaySeconds: 4 });
  await first.kill();
  expect(hook.bodies).toEqual([]);

  await serve({ data, env });
  await expect.poll(() => hook.bodies.join(), patiently).toContain("was delayed");
});
