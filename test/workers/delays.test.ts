import { expect, test } from "vitest";
import { bodiesOf, createQueue, travel } from "./api.ts";

test("a delayed message arrives when it is due, and not before", async () => {
  const queue = await createQueue();
  await queue.send(1, { delay_seconds: 60 });
  travel(50_000);
  expect(await queue.pull()).toEqual([]);
  travel(10_000);
  expect(bodiesOf(await queue.pull())).toEqual([1]);
});
