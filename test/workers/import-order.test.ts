import { expect, test } from "vitest";
import { bodiesOf, createQueue, ok } from "./api.ts";

const numbered = (from, length) => Array.from({ length }, (_, index) => from + index);
const sendAll = (queue, bodies) => queue.sendBatch(bodies.map((body) => ({ body })));
const exportOf = (queue) => ok("GET", `${queue.api}/export`);
const importInto = (queue, { source, messages }) => ok("POST", `${queue.api}/import`, { source, messages });

test("messages that were imported, exported and imported again can all be previewed", async () => {
  const [first, second, third] = [await createQueue(), await createQueue(), await createQueue()];
  await sendAll(first, numbered(0, 10));
  await importInto(second, await exportOf(first));
  await importInto(third, await exportOf(second));
  const { messages } = await ok("POST", `${third.path}/messages/preview`, { batch_size: 100 });
  expect(bodiesOf(messages)).toEqual(numbered(0, 10));
});

test("messages sent between the pages of an import are listed in the order of delivery", async () => {
  const [from, to] = [await createQueue(), await createQueue()];
  await sendAll(from, numbered(0, 20));
  const { source, messages } = await exportOf(from);
  await importInto(to, { source, messages: messages.slice(0, 2) });
  await sendAll(to, numbered(100, 3));
  await importInto(to, { source, messages: messages.slice(2) });

  const listed = [];
  for (let query = ""; query !== undefined; ) {
    const { items, cursor } = await ok("GET", `${to.api}/pending-messages?take=2${query}`);
    listed.push(...items.map(({ message }) => message.body));
    query = cursor ? `&cursor=${cursor}` : undefined;
  }
  expect(listed).toEqual(bodiesOf(await to.pull()));
  expect(listed).toHaveLength(23);
});
