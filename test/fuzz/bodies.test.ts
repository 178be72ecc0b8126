import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { httpTo } from "../support/http.ts";
import { startServer } from "../support/server.ts";
import { runs } from "./effort.ts";

const awkward = fc.constantFrom(...'a"\\\n\0\x7f\u2028\ufeff\uffffé😀');
const text = (minLength = 0) => fc.oneof(...[awkward, "binary"].map((unit) => fc.string({ unit, minLength })));
const headerName = text().map((name) => name.replace(/["\\\p{Cc}]/gu, ""));
const content = fc.oneof(
  fc.record({ content_type: fc.constant("json"), body: fc.jsonValue({ stringUnit: awkward }) }),
  fc.record({ content_type: fc.constant("text"), body: text() }),
  fc.record({ content_type: fc.constant("bytes"), body: fc.base64String().map((text) => btoa(atob(text))) }),
);
const extras = fc.record(
  { headers: fc.dictionary(headerName, text(), { minKeys: 1, noNullPrototype: true }), group: text(1) },
  { requiredKeys: [] },
);
const message = fc.tuple(content, extras).map(([first, second]) => ({ ...first, ...second }));

test("any body, headers and group come back from storage as sent, however pulls split their run", async () => {
  const server = await startServer();
  onTestFinished(server.stop);
  const queue = await httpTo(server.port).createQueue("bodies");
  await fc.assert(
    fc.asyncProperty(fc.array(message, { minLength: 1 }), fc.integer({ min: 2, max: 5 }), async (messages, size) => {
      const { ids } = await queue.send(messages);
      const received = new Map();
      const pull = () => queue.pull({ batch_size: size });
      for (let pulled = await pull(); pulled.length > 0; pulled = await pull()) {
        for (const { id, body, headers, group } of pulled) received.set(id, { body, headers, group });
        await queue.ack(pulled);
      }
      expect(ids.map((id) => received.get(id))).toEqual(
        messages.map(({ content_type, body, headers, group }) => ({
          body: content_type === "json" ? JSON.stringify(body) : body,
          headers,
          group,
        })),
      );
    }),
    runs(40),
  );
});
