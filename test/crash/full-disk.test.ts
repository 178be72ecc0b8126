import { execFileSync, spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { httpTo } from "../support/http.ts";
import { scratchFolder, startServer } from "../support/server.ts";

test("a full disk gives 503s, loses nothing that was confirmed, and needs no restart", async ({ skip }) => {
  const { folder, remove } = scratchFolder();
  onTestFinished(remove);
  const mount = spawnSync("mount", ["-t", "tmpfs", "-o", "size=24m", "tmpfs", folder]);
  skip(mount.status !== 0, "mounting a small disk needs root on Linux");
  onTestFinished(() => void execFileSync("umount", ["--lazy", folder]));
  const ballast = join(folder, "ballast");
  writeFileSync(ballast, Buffer.alloc(21_000_000));

  const server = await startServer({ data: join(folder, "data") });
  onTestFinished(server.stop);
  const { call, ok, createQueue } = httpTo(server.port);
  const queue = await createQueue("orders");
  await ok("POST", "/api/exchanges/news/bind", { queue: { name: queue.name } });

  const confirmed = [];
  const refusals = [];
  const send = async (path, number) => {
    const reply = await call("POST", `${path}/messages`, { body: { number, padding: "x".repeat(50_000) } });
    if (reply.status === 200) confirmed.push(number);
    else refusals.push(reply);
  };
  for (let number = 0; number < 500 && refusals.length < 30; number += 3) {
    await Promise.all([
      send(queue.path, number),
      send(queue.path, number + 1),
      send("/api/exchanges/news", number + 2),
    ]);
  }
  expect(confirmed.length).toBeGreaterThan(0);
  expect(refusals.length).toBeGreaterThanOrEqual(30);

  // A small write may still fit into a page that is there.
  const others = [
    await call("POST", "/api/queues", { name: "late", type: 1 }),
    await call("POST", "/api/exchanges", { exchangeName: "late" }),
    await call("POST", "/api/tokens", { name: "late", scopes: ["read"] }),
    await call("POST", `${queue.path}/messages/pull`, { visibility_timeout_ms: 1 }),
    await call("GET", queue.api),
  ];
  for (const { status, headers, text } of [...refusals, ...others.filter(({ status }) => status !== 200)])
    expect.soft({ status, retryAfter: headers["retry-after"] }, text).toEqual({ status: 503, retryAfter: "1" });
  expect((await call("GET", "/health")).status).toBe(200);

  rmSync(ballast);
  await send("/api/exchanges/news", -1);
  expect(confirmed).toContain(-1);
  const received = [];
  const missing = async () => {
    const messages = await queue.pull({ visibility_timeout_ms: 600_000 });
    received.push(...messages.map(({ body }) => JSON.parse(body).number));
    return confirmed.filter((number) => !received.includes(number));
  };
  await expect.poll(missing, { timeout: 90_000 }).toEqual([]);
  expect(new Set(received).size).toBe(received.length);
  expect((await call("POST", "/api/queues", { name: "late", type: 1 })).status).toBeOneOf([200, 409]);
  await ok("POST", "/accounts/default/queues/late/messages", { body: 1 });
  expect(server.output()).not.toContain("workerd_restart");
});
