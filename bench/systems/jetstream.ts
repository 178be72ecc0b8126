import { AckPolicy, jetstreamManager, RetentionPolicy, StorageType } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { arrivalOf, type Payload, payloads } from "../harness/payload.ts";
import { freePort, LOOPBACK, programVersion, scratch, startProgram } from "../harness/processes.ts";
import { versionOf } from "../harness/report.ts";
import { defer } from "../harness/scope.ts";
import type { System } from "./system.ts";

const PREFETCH = 1_000;
const CONSUMER = "bench";

export const jetstream: System = {
  name: "NATS JetStream, file store",
  // It confirms a write and syncs on a timer. Only from 2.10 can it be told otherwise, with `sync_interval: always`.
  syncs: false,
  describe: () =>
    `${programVersion("nats-server")}, ${versionOf("@nats-io/jetstream", ".")}. It confirms writes before they are synced (\`sync_interval: always\` needs 2.10, and is not set). A work-queue stream, which removes what is acked; a batch is concurrent publishes; one pull consumer that prefetches ${PREFETCH} and has each ack confirmed`,

  async start() {
    const port = String(await freePort());
    await startProgram("nats-server", ["-js", "-a", LOOPBACK, "-p", port, "-sd", scratch()], /Server is ready/);
    const connection = await connect({ servers: `${LOOPBACK}:${port}` });
    defer(() => connection.close());
    const manager = await jetstreamManager(connection, { timeout: 60_000 });
    const client = manager.jetstream();

    return async (name, { bytes }) => {
      const stream = { name, subjects: [name], storage: StorageType.File, retention: RetentionPolicy.Workqueue };
      await manager.streams.add(stream);
      await manager.consumers.add(name, {
        durable_name: CONSUMER,
        ack_policy: AckPolicy.Explicit,
        max_ack_pending: 2 * PREFETCH,
      });
      const consumer = await client.consumers.get(name, CONSUMER);
      return {
        send: (range) => Promise.all(payloads(range, bytes).map((body) => client.publish(name, JSON.stringify(body)))),
        consumer: async (tally) => async () => {
          const acks: Promise<boolean>[] = [];
          const subscription = await consumer.consume({
            max_messages: PREFETCH,
            callback(message) {
              tally.add(arrivalOf(message.json<Payload>()));
              acks.push(message.ackAck());
            },
          });
          defer(() => subscription.close());
          await tally.complete;
          await Promise.all(acks);
        },
        async left() {
          const { num_pending, num_ack_pending } = await consumer.info();
          return num_pending + num_ack_pending;
        },
      };
    };
  },
};
