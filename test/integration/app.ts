import { parse, stringify } from "devalue";
import { afterAll, beforeAll, expect } from "vitest";
import { startWorkers, workerFrom } from "../support/workers.ts";

export const PATIENCE = { timeout: 60_000 };

export const countsReach = (queue, counts) =>
  expect.poll(async () => (await queue.state()).counts, PATIENCE).toMatchObject(counts);

export const asMessages = (bodies) => bodies.map((body) => ({ body }));
export const bodiesOf = ({ messages }) => messages.map(({ body }) => body);
export const range = (length) => Array.from({ length }, (_, index) => index);
export const listed = async (queue, list) => (await queue.list(list)).items.map(({ message }) => message);

/** Runs Sluice and app.worker.ts, bound to each other, for one test file. */
export function useApp({ app = {}, sluice = {} } = {}) {
  const handlers = new Map();
  let queues = 0;
  const TEST = async (request) => {
    const batch = parse(await request.text());
    const steps = (await handlers.get(batch.queue)(batch)) ?? [];
    // Node closes an idle connection after 5 s, and the app's handler would throw if it reused one just then.
    return new Response(JSON.stringify(steps), { headers: { connection: "close" } });
  };

  const context = {
    /** Calls a method of one of the app's bindings. */
    async call(...args) {
      const worker = await context.miniflare.getWorker("app");
      return parse(await (await worker.fetch("http://app/", { method: "POST", body: stringify(args) })).text());
    },

    /** Keeps the batches of a queue. `decide` returns the handler's steps, such as `[["ack", 0], ["throw"]]`. */
    watch(name, decide = (_batch) => undefined) {
      const batches = [];
      handlers.set(name, (batch) => {
        batches.push(batch);
        return decide(batch);
      });
      return batches;
    },

    /** A new queue that is pushed to the app. */
    async consumed({ name = `queue-${queues++}`, decide = undefined, consumer = {}, ...settings } = {}) {
      const queue = context.sluice.queue(name);
      await queue.create();
      const batches = context.watch(name, decide);
      await queue.setConsumer({
        type: "worker",
        script_name: "APP",
        settings: { max_wait_time_ms: 0, ...settings },
        ...consumer,
      });
      return { queue, batches };
    },
  };

  beforeAll(async () => {
    const worker = await workerFrom(new URL("app.worker.ts", import.meta.url), {
      name: "app",
      ...app,
      serviceBindings: { TEST, ...app.serviceBindings },
    });
    const serviceBindings = {
      APP: "app",
      AS_CLASS: { name: "app", entrypoint: "AsClass" },
      CRASHING: { name: "app", entrypoint: "Crashing" },
      UNWRAPPED: { name: "app", entrypoint: "Unwrapped" },
    };
    Object.assign(context, await startWorkers([worker], { serviceBindings, ...sluice }));
  });
  afterAll(() => context.stop());
  return context;
}
