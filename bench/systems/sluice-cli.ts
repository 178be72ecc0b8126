import { spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { CLI } from "../../test/support/server.ts";
import { bounded } from "../harness/scope.ts";
import type { Endpoint } from "./sluice.ts";

const REPORT_PEAK = `import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, String(process.resourceUsage().maxRSS * 1024)));`;

/** Runs the `sluice` command, with its standard output going to the file `output`. */
export async function runCommand({ url, token }: Endpoint, args: string[], output: string) {
  const node = [process.execPath, "--import", `data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`, CLI, ...args];
  const file = await open(output, "w");
  const startedAt = performance.now();
  // A process inherits the peak memory of the one that forked it, so a small shell does the forking.
  const child = spawn("sh", ["-c", '"$@"; exit', "sh", ...node], {
    env: { ...process.env, SLUICE_URL: url, SLUICE_TOKEN: token },
    stdio: ["ignore", file.fd, "pipe", "pipe"],
  });
  const ended = Promise.all([once(child, "exit"), text(child.stdio[2] as Readable), text(child.stdio[3] as Readable)]);
  const [[code], errors, peak] = await bounded(`sluice ${args[0]}`, ended).finally(() => file.close());
  if (code !== 0) throw new Error(`sluice ${args[0]} failed: ${errors}`);
  return { ms: performance.now() - startedAt, peakBytes: Number(peak) };
}
