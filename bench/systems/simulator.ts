import { versionOf } from "../harness/report.ts";
import { APP_QUEUE, startApp } from "./app.ts";
import type { System } from "./system.ts";

/** The largest batches that Cloudflare Queues allows, with no wait. */
export const nativeConsumer = { queueConsumers: { [APP_QUEUE]: { maxBatchSize: 100, maxBatchTimeout: 0 } } };
export const nativeProducer = { queueProducers: { QUEUE: APP_QUEUE } };

/** It holds a timer for each message on its way in, and fails at 10,000. */
const MAX_AHEAD = 8_000;

export const simulator: System = {
  name: "Miniflare's Queues simulator",
  syncs: false,
  isPush: true,
  describe: () =>
    `${versionOf("miniflare")}, in memory. Each call is a request to a producer Worker, which makes and sends the batch; a consumer Worker gets batches of 100 with no wait. Callers stay within ${MAX_AHEAD} messages of the consumer, since it fails near 10,000`,
  async start() {
    const app = await startApp({ producer: nativeProducer, consumer: nativeConsumer });
    return async (_, workload) => app.channel(workload, MAX_AHEAD);
  },
};
