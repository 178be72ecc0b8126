// What all ways into Sluice share.
import { setTimeout as sleep } from "node:timers/promises";
import { type Queue, Sluice } from "../../src/client/index.ts";
import { type ServerOptions, startServer } from "../../test/support/server.ts";
import { defer } from "../harness/scope.ts";
import type { Tally } from "../harness/tally.ts";
import type { Channel, Drain, System, Workload } from "./system.ts";

export interface Endpoint {
  url: string;
  token: string;
}

/** One way to use a queue that exists. */
export type Way = (endpoint: Endpoint, name: string, workload: Workload) => Promise<Omit<Channel, "left">>;

export async function startSluice(options?: ServerOptions) {
  const server = await startServer(options);
  defer(server.stop);
  return server;
}

export const queueAt = ({ url, token }: Endpoint, name: string) => new Sluice({ url, token }).queue(name);

export async function leftIn(queue: Queue): Promise<number> {
  const { pending, inFlight, scheduled, deadLettered } = (await queue.state()).counts;
  return pending + inFlight + scheduled + deadLettered;
}

/** A push consumer is not told when its acks are stored, so this asks the queue. */
export async function settled(queue: Queue): Promise<void> {
  for (let tries = 0; tries < 1_000 && (await leftIn(queue)) > 0; tries++) await sleep(2);
}

/** Creates the queue. */
export async function openChannel(way: Way, endpoint: Endpoint, name: string, workload: Workload): Promise<Channel> {
  const queue = queueAt(endpoint, name);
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
