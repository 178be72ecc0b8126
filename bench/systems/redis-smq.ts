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
import { arrivalOf, type Payload, payloads } from "../harness/payload.ts";
import { versionOf } from "../harness/report.ts";
import { defer } from "../harness/scope.ts";
import { onRedis, type RedisAddress } from "./redis.ts";

/** A consumer handles one message at a time, on connections of its own. */
const MAX_CONSUMERS = 32;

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

      const produce = (body: Payload) =>
        call<string[]>((done) => producer.produce(new ProducibleMessage().setQueue(name).setBody(body), done));
      const left = async () => {
        const counts = await call<IQueueMessagesCount>((done) => messages.countMessagesByStatus(name, done));
        return Number(counts.pending) + counts.scheduled + counts.deadLettered;
      };
      return {
        send: (range) => Promise.all(payloads(range, bytes).map(produce)),
        async consumer(tally) {
          await use(redis);
          const consumers = Array.from({ length: Math.min(batch * callers, MAX_CONSUMERS) }, () => new Consumer());
          const onEach = <T>(start: (consumer: Consumer, done: ICallback<T>) => void) =>
            Promise.all(consumers.map((consumer) => call<T>((done) => start(consumer, done))));
          defer(() => onEach<void>((consumer, done) => consumer.shutdown(done)));
          await onEach<boolean>((consumer, done) => consumer.run(done));
          const handle: TConsumerMessageHandlerFn = ({ body }, ack) => {
            tally.add(arrivalOf(body as Payload));
            ack();
          };
          // A consumer takes its next message once the ack is confirmed, so only each one's last is not waited for.
          return async () => {
            await onEach<void>((consumer, done) => consumer.consume(name, handle, done));
            await tally.complete;
          };
        },
        left,
      };
    },
);
