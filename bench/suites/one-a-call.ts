import { fastestOf, race, THOROUGH } from "../harness/compare.ts";
import { paragraph } from "../harness/report.ts";
import { against } from "../harness/targets.ts";
import { bullmq } from "../systems/bullmq.ts";
import { peers, syncingPeers } from "../systems/peers.ts";
import { sluiceClient } from "../systems/sluice-client.ts";
import { sluiceHttp } from "../systems/sluice-http.ts";
import { STANDARD } from "../systems/system.ts";

export const title = "One message a call";

export async function run(): Promise<void> {
  paragraph(
    "16 callers each await one send at a time, and handlers get one message each at concurrency 16;",
    "256-byte bodies, the median of 5 interleaved rounds. Raw HTTP makes three requests for every message.",
  );
  const results = await race([sluiceClient, sluiceHttp, ...peers], { ...STANDARD, batch: 1 }, THOROUGH);
  const [client] = results;
  against("One message a call", client, fastestOf(results, [bullmq.synced])).atLeast(2);
  against("One message a call, fastest that syncs", client, fastestOf(results, syncingPeers)).atLeast(2);
}
