import { arrivalOf, type Payload, payloads } from "../harness/payload.ts";
import { defer } from "../harness/scope.ts";
import { clientOf, sluiceSystem, untilItHolds, type Way } from "./sluice.ts";

export const throughClient: Way = async (endpoint, name, { batch, bytes, callers }) => {
  const queue = clientOf(endpoint).queue<Payload>(name);
  return {
    send(range) {
      const bodies = payloads(range, bytes);
      return batch === 1 ? queue.send(bodies[0] as Payload) : queue.sendBatch(bodies.map((body) => ({ body })));
    },
    consumer: async (tally) => async () => {
      const consumer = queue.consume(({ body }) => tally.add(arrivalOf(body)), { concurrency: callers });
      defer(() => consumer.stop());
      await Promise.race([tally.complete, consumer.done]);
      await untilItHolds(queue, 0);
    },
  };
};

export const sluiceClient = sluiceSystem(
  {
    name: "Sluice, client",
    describe: () =>
      "`npm start` with default queue settings. `send` or `sendBatch`, and one `consume` at concurrency 16. The client joins concurrent calls into requests, and gives each send an Idempotency-Key",
  },
  throughClient,
);
