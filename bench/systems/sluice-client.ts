import type { Queue } from "../../src/client/index.ts";
import { arrivalOf, type Payload, payloads } from "../harness/payload.ts";
import { defer } from "../harness/scope.ts";
import { clientOf, sluiceSystem, untilItHolds, type Way } from "./sluice.ts";
import type { Channel, Workload } from "./system.ts";

export function clientSender(queue: Queue<Payload>, { batch, bytes }: Workload): Channel["send"] {
  return (range) => {
    const bodies = payloads(range, bytes);
    return batch === 1 ? queue.send(bodies[0] as Payload) : queue.sendBatch(bodies.map((body) => ({ body })));
  };
}

const throughClient: Way = async (endpoint, name, workload) => {
  const queue = clientOf(endpoint).queue<Payload>(name);
  return {
    send: clientSender(queue, workload),
    consumer: async (tally) => async () => {
      const consumer = queue.consume(({ body }) => tally.add(arrivalOf(body)), { concurrency: workload.callers });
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
      "`npm start` with default queue settings. `send` or `sendBatch`, and one `consume` at concurrency 16. The client joins concurrent calls into requests, gives each send an Idempotency-Key, and sends small batches on a socket",
  },
  throughClient,
);
