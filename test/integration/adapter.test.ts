import { Webhook } from "standardwebhooks";
import { expect, test, vi } from "vitest";
import { withSluice } from "../../src/client/adapter.ts";

const secret = `whsec_${btoa("a secret of the adapter's tests")}`;
const BATCH = JSON.stringify({
  queue: "orders",
  messages: [{ id: "a", body: '"é"', attempts: 1, timestamp_ms: 1, metadata: { "CF-Content-Type": "json" } }],
  metadata: { metrics: { backlog_count: 1, backlog_bytes: 4, oldest_message_timestamp_ms: 0 } },
});

function signed({ by = secret, ageSeconds = 0, path = "/sluice", body = BATCH, headers = () => ({}) } = {}) {
  const at = new Date(Date.now() - ageSeconds * 1_000);
  const signature = new Webhook(by).sign("msg_1", at, BATCH);
  return new Request(`http://app.test${path}`, {
    method: "POST",
    body,
    headers: {
      "webhook-id": "msg_1",
      "webhook-timestamp": String(Math.floor(at / 1_000)),
      "webhook-signature": signature,
      ...headers(signature),
    },
  });
}

async function deliver(request, webhook = {}, env = {}) {
  const queue = vi.fn();
  const { status } = await withSluice({ queue }, { webhook: { secret, ...webhook } }).fetch(request, env);
  return { status, calls: queue.mock.calls.length };
}

test.each([
  ["a signature by standardwebhooks", signed(), {}],
  [
    "a good signature among others",
    signed({ headers: (good) => ({ "webhook-signature": `v2,x v1,${"A".repeat(43)}= ${good}` }) }),
    {},
  ],
  ["an age within its own tolerance", signed({ ageSeconds: 1_000 }), { toleranceSeconds: 2_000 }],
  ["its own path", signed({ path: "/hooks/queue?x=1" }), { path: "/hooks/queue" }],
  ["a secret that was saved with a line break", signed(), { secret: `${secret}\r\n` }],
  ["a secret from env", signed(), { secret: (env) => env.SECRET }],
])("a webhook takes %s", async (_, request, webhook) => {
  expect(await deliver(request, webhook, { SECRET: secret })).toEqual({ status: 200, calls: 1 });
});

test.each([
  ["another secret", 401, { by: `whsec_${btoa("another secret, just as long")}` }],
  ["a changed body", 401, { body: BATCH.replace("orders", "others") }],
  ["a changed id", 401, { headers: () => ({ "webhook-id": "msg_2" }) }],
  ["no signature", 401, { headers: () => ({ "webhook-signature": "" }) }],
  ["a signature that is not base64", 401, { headers: () => ({ "webhook-signature": "v1,%%%" }) }],
  ["an old timestamp", 401, { ageSeconds: 1_000 }],
  ["a timestamp in the future", 401, { ageSeconds: -1_000 }],
  ["a timestamp that is no number", 401, { headers: () => ({ "webhook-timestamp": "now" }) }],
  ["a body larger than any batch", 413, { body: "x".repeat(17_000_000) }],
])("a webhook refuses %s", async (_, status, request) => {
  expect(await deliver(signed(request))).toEqual({ status, calls: 0 });
});

test.each([undefined, "", "whsec_", "not base64!"])(
  "with the secret %j, a webhook asks Sluice to wait",
  async (value) => {
    expect(await deliver(signed(), { secret: () => value })).toEqual({ status: 503, calls: 0 });
  },
);

test("without the webhook option, no request reaches the queue handler", async () => {
  const queue = vi.fn();
  expect((await withSluice({ queue }).fetch(signed())).status).toBe(404);
  expect(queue).not.toHaveBeenCalled();
});

test("a class takes webhooks too, and keeps its own fetch", async () => {
  class Entrypoint {
    env = { SECRET: secret };
    queue(batch) {
      batch.retryAll();
    }
    fetch() {
      return new Response("own");
    }
  }
  const Adapted = withSluice(Entrypoint, { webhook: { secret: (env) => env.SECRET } });
  expect(await (await new Adapted().fetch(signed())).json()).toEqual({ acks: [], retries: [{ id: "a" }] });
  expect(await new Adapted().fetch(signed({ path: "/" })).text()).toBe("own");
});

test("the other handlers keep working, also those of a class instance", async () => {
  class App {
    #name = "app";
    queue() {}
    fetch() {
      return new Response(this.#name);
    }
    scheduled() {
      return this.#name;
    }
  }
  const adapted = withSluice(new App(), { webhook: { secret } });
  expect([await adapted.fetch(signed({ path: "/" })).text(), adapted.scheduled()]).toEqual(["app", "app"]);
});

test("a handler gets its env, and a ctx whose other members are the platform's", async () => {
  class Context {
    #calls = 0;
    props = { a: 1 };
    passThroughOnException() {
      return ++this.#calls;
    }
  }
  let seen;
  const adapted = withSluice({ queue: (_, env, ctx) => (seen = [env, ctx.props, ctx.passThroughOnException()]) });
  expect(await adapted.sluiceBatch(BATCH, "env", new Context())).toBe("{}");
  expect(seen).toEqual(["env", { a: 1 }, 1]);
});

test.each([undefined, "", Object.create(null)])("throwing %j is a failure too", async (thrown) => {
  const reply = await withSluice({ queue: () => Promise.reject(thrown) }).sluiceBatch(BATCH);
  expect(JSON.parse(reply).failure).toBeTypeOf("string");
});

test("a handler with no queue method is refused at start-up", () => {
  expect(() => withSluice({ fetch: () => new Response() })).toThrow(/needs a handler that has a queue/);
});
