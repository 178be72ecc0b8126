import { compareLatency } from "../harness/latency.ts";
import { peers } from "../systems/peers.ts";
import { sluiceClient } from "../systems/sluice-client.ts";
import { sluiceHttp } from "../systems/sluice-http.ts";

export const title = "Latency";

export async function run(): Promise<void> {
  await compareLatency([sluiceHttp, sluiceClient, ...peers]);
}
