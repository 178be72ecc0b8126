import { expect, test, vi } from "vitest";
import { call, createQueue, eventually, freeze, ok, range, travel } from "./api.ts";
import { meter } from "./meter.ts";

test("among over 100 queues, the global list wakes only those it needs, and a namespace's delete goes on by alarm", async () => {
  const queues = await Promise.all(range(105).map((n) => createQueue({ ns: "many", name: `q${n}` })));
  const [idle, busy] = queues;
  freeze();
  await busy.send("later", { delay_seconds: 3600 });
  travel(5000);
  await busy.ring();
  const measure = await meter(idle.stub());
  const { statements } = await measure(() =>
    eventually(() => ok("GET", "/api/main/scheduled-messages")).toMatchObject({ total: 1 }),
  );
  expect(statements).toBe(0);

  vi.useRealTimers();
  await ok("DELETE", "/api/ns/many");
  expect(await ok("GET", "/api/queues")).toEqual([]);
  for (const { api } of queues) await eventually(async () => (await call("GET", api)).status).toBe(404);
});
