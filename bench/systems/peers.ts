import { bullmq } from "./bullmq.ts";
import { jetstream } from "./jetstream.ts";
import { redisSmq } from "./redis-smq.ts";

/** The queue servers that Sluice is compared with. */
export const peers = [bullmq.synced, redisSmq.synced, bullmq.inMemory, redisSmq.inMemory, jetstream];

export const syncingPeers = peers.filter(({ syncs }) => syncs);
export const otherPeers = peers.filter(({ syncs }) => !syncs);
