// What all ways into Sluice share.

import { setTimeout as sleep } from "node:timers/promises";
import { countHeld } from "../../src/cli/config.ts";
import { type ConsumerConfig, Sluice } from "../../src/client/index.ts";
import type { QueueAdmin } from "../../src/client/queue-admin.ts";
import { type ServerOptions, startServer } from "../../test/support/server.ts";
import { scratch } from "../harness/processes.ts";
import { defer } from "../harness/scope.ts";
import type { Tally } from "../harness/tally.ts";
import type { Channel, Drain, System, Workload } from "./system.ts";

export interface Endpoint {
  url: string;
  token: string;
}

/** One way to use a queue that exists. */
export type Way = (endpoint: Endpoint, name: string, workload: Workload) => Promise<Channel>;

export async function startSluice({ data = scratch(), env }: ServerOptions = {}) {
  const server = await startServer({ data, env });
  defer(server.stop);
  return server;
}

export const clientOf = ({ url, token }: Endpoint) => new Sluice({ url, token });

async function leftIn(queue: QueueAdmin): Promise<number> {
  return countHeld((await queue.state()).counts);
}

/** For what happens in the background, such as storing a consumer's acks. */
export async function untilItHolds(queue: QueueAdmin, wanted: number): Promise<void> {
  const deadline = Date.now() + 60_000;
  while ((await leftIn(queue)) !== wanted) {
    if (Date.now() > deadline) throw new Error(`Queue ${queue.name} never came to hold ${wanted} messages`);
    await sleep(2);
  }
}

/** Creates the queue. */
export async function openChannel(way: Way, endpoint: Endpoint, name: string, workload: Workload) {
  const queue = clientOf(endpoint).queue(name);
  await queue.create(workload.settings);
  return { ...(await way(endpoint, name, workload)), left: () => leftIn(queue) };
}

export function sluiceSystem(
  about: Pick<System, "name" | "describe" | "isPush">,
  way: Way,
  start: () => Promise<Endpoint> = startSluice,
): System {
  return {
    ...about,
    syncs: true,
    async start() {
      const endpoint = await start();
      return (name, workload) => openChannel(way, endpoint, name, workload);
    },
  };
}

/**
 * Runs a loop for each caller. Together they ask for no more than the tally lacks, so a backlog behind it stays.
 * @param take pulls and acks up to `wanted` messages, and returns how many it got
 */
export function pulling(tally: Tally, { batch, callers }: Workload, take: (wanted: number) => Promise<number>): Drain {
  let unclaimed = tally.range.count;
  const caller = async () => {
    while (unclaimed > 0) {
      const wanted = Math.min(batch, unclaimed);
      unclaimed -= wanted;
      const got = await take(wanted);
      unclaimed += wanted - got;
    }
  };
  return async () => {
    await Promise.all(Array.from({ length: callers }, caller));
  };
}

/** Gives the queue a push consumer that does not wait for a full batch, and lets a drain last until the acks are stored. */
export function pushedTo(destination: ConsumerConfig, way: Way): Way {
  return async (endpoint, name, workload) => {
    const queue = clientOf(endpoint).queue(name);
    await queue.setConsumer({ ...destination, settings: { batch_size: workload.batch, max_wait_time_ms: 0 } });
    const { send, consumer } = await way(endpoint, name, workload);
    return {
      send,
      async consumer(tally) {
        const receive = await consumer(tally);
        return () => receive().then(() => untilItHolds(queue, 0));
      },
    };
  };
}
