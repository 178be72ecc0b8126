import {
  Configuration,
  Consumer,
  EQueueDeliveryModel,
  EQueueType,
  type IQueueMessagesCount,
  Producer,
  ProducibleMessage,
  Queue,
  QueueMessages,
  type TConsumerMessageHandlerFn,
} from "redis-smq";
import { createRedisClient, ERedisConfigClient, type ICallback, type IRedisClient } from "redis-smq-common";
import { size } from "../harness/options.ts";
import { arrivalOf, type Payload, payloads } from "../harness/payload.ts";
import { versionOf } from "../harness/report.ts";
import { defer } from "../harness/scope.ts";
import type { Tally } from "../harness/tally.ts";
import { onRedis, type RedisAddress } from "./redis.ts";

/** A consumer handles one message at a time, on connections of its own. */
const MAX_CONSUMERS = size(32, 2);

function call<T = void>(start: (callback: ICallback<T>) => void): Promise<T> {
  return new Promise((resolve, reject) => start((error, value) => (error ? reject(error) : resolve(value as T))));
}

/** The library expects one Redis for the whole process: it keeps one address, and loads its scripts only once. */
async function use(address: RedisAddress): Promise<void> {
  const redis = { client: ERedisConfigClient.IOREDIS, options: { ...address } };
  Configuration.reset();
  Configuration.getSetConfig({ redis });
  const client = await call<IRedisClient>((done) => createRedisClient(redis, done));
  const loaded: Record<string, string> = Reflect.get(client.constructor, "scripts");
  for (const name of Object.keys(loaded)) delete loaded[name];
  await call((done) => client.halt(done));
}

export const redisSmq = onRedis(
  "RedisSMQ",
  () =>
    `${versionOf("redis-smq", ".")}, ${versionOf("ioredis", ".")}. It has no bulk call, so a batch is concurrent \`produce\` calls. Acknowledged messages are not kept. ${MAX_CONSUMERS} consumers for batches, otherwise one for each caller`,
  (redis) =>
    async (name, { batch, bytes, callers }) => {
      await use(redis);
      const [queues, messages, producer] = [new Queue(), new QueueMessages(), new Producer()];
      defer(() => Promise.all([call(queues.shutdown), call((done) => messages.shutdown(done))]));
      defer(() => call((done) => producer.shutdown(done)));
      await call<object>((done) => queues.save(name, EQueueType.FIFO_QUEUE, EQueueDeliveryModel.POINT_TO_POINT, done));
      await call<boolean>((done) => producer.run(done));

      // Subscribing starts four threads, which must not be on the clock. So the consumers stay subscribed, and
      // each holds its first message until the drain begins.
      let draining: Tally | undefined;
      const held: (() => void)[] = [];
      const handle: TConsumerMessageHandlerFn = (message, ack) => {
        if (!draining) return void held.push(() => handle(message, ack));
        draining.add(arrivalOf(message.body as Payload));
        ack();
      };
      const consumers = Array.from({ length: Math.min(batch * callers, MAX_CONSUMERS) }, () => new Consumer());
      defer(() => Promise.all(consumers.map((consumer) => call((done) => consumer.shutdown(done)))));
      for (const consumer of consumers) {
        await call((done) => consumer.consume(name, handle, done));
        await call<boolean>((done) => consumer.run(done));
      }

      const produce = (body: Payload) =>
        call<string[]>((done) => producer.produce(new ProducibleMessage().setQueue(name).setBody(body), done));
      const left = async () => {
        const counts = await call<IQueueMessagesCount>((done) => messages.countMessagesByStatus(name, done));
        return Number(counts.pending) + counts.scheduled + counts.deadLettered;
      };
      // Connects, while the address is still this server's.
      await left();
      return {
        send: (range) => Promise.all(payloads(range, bytes).map(produce)),
        // A consumer takes its next message once the ack is confirmed, so only each one's last is not waited for.
        consumer: async (tally) => async () => {
          draining = tally;
          for (const resume of held.splice(0)) resume();
          await tally.complete;
          draining = undefined;
        },
        left,
      };
    },
);
