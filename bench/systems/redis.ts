import { freePort, LOOPBACK, programVersion, scratch, startProgram } from "../harness/processes.ts";
import type { Open, System } from "./system.ts";

export interface RedisAddress {
  host: string;
  port: number;
}

// Snapshots and rewrites of the log would only slow it down.
const SYNCED = ["--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"];

async function startRedis(syncs: boolean): Promise<RedisAddress> {
  const port = await freePort();
  const args = ["--bind", LOOPBACK, "--port", String(port), "--dir", scratch(), "--save", "", ...(syncs ? SYNCED : [])];
  await startProgram("redis-server", args, /Ready to accept connections/);
  return { host: LOOPBACK, port };
}

/** A queue library on a Redis that syncs each write, and on one that stores nothing. */
export function onRedis(library: string, settings: () => string, connect: (redis: RedisAddress) => Open) {
  const system = (syncs: boolean): System => ({
    name: `${library}, Redis ${syncs ? "`appendfsync always`" : "without persistence"}`,
    syncs,
    describe: () => `${programVersion("redis-server")}, no snapshots or log rewrites. ${settings()}`,
    start: async () => connect(await startRedis(syncs)),
  });
  return { synced: system(true), inMemory: system(false) };
}
