import { fastestOf, race, THOROUGH } from "../harness/compare.ts";
import { paragraph } from "../harness/report.ts";
import { against } from "../harness/targets.ts";
import { bullmq } from "../systems/bullmq.ts";
import { otherPeers, peers, syncingPeers } from "../systems/peers.ts";
import { simulator } from "../systems/simulator.ts";
import { sluiceClient } from "../systems/sluice-client.ts";
import { sluiceHttp } from "../systems/sluice-http.ts";
import { STANDARD } from "../systems/system.ts";

export const title = "Batches of 100";

const systems = [sluiceHttp, sluiceClient, ...peers, simulator];

export async function run(): Promise<void> {
  paragraph("16 callers, 256-byte bodies; the median of 5 interleaved rounds.");
  const small = await race(systems, STANDARD, THOROUGH);
  against("Batches of 100, 256 B", small[0], fastestOf(small, [bullmq.synced])).atLeast(4);
  against("Batches of 100, 256 B, as an aim only", small[0], fastestOf(small, [bullmq.synced])).atLeast(10);
  against("Batches of 100, 256 B, fastest that syncs", small[0], fastestOf(small, syncingPeers)).atLeast(6);
  against("Batches of 100, 256 B, fastest server that does not", small[0], fastestOf(small, otherPeers)).atLeast(3);

  paragraph("The same with 1 KB bodies.");
  const large = await race(systems, { ...STANDARD, bytes: 1_000 }, THOROUGH);
  against("Batches of 100, 1 KB, fastest that syncs", large[0], fastestOf(large, syncingPeers)).atLeast(4);
}
