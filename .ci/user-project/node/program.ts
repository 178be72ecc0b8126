import assert from "node:assert/strict";
import { NotFoundError, Sluice } from "sluice-mq";

const sluice = new Sluice({ url: String(process.env.SLUICE_URL), token: String(process.env.SLUICE_TOKEN) });
const orders = sluice.queue<{ total: number }>("orders");
await assert.rejects(orders.send({ total: 1 }), NotFoundError);

await orders.create();
await orders.send({ total: 42 });
const [message] = await orders.pull();
assert(message);
assert.equal(message.body.total satisfies number, 42);
assert.equal(await orders.ack(message), undefined);

// The types must not have decayed to `any`.
export function mistakes() {
  // @ts-expect-error
  orders.send({ total: "42" });
  // @ts-expect-error
  orders.create({ order: "random" });
}
