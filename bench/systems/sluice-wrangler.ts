import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "jsonc-parser";
import { TOKEN } from "../../test/support/server.ts";
import { freePort, LOOPBACK, scratch, startProgram } from "../harness/processes.ts";
import { versionOf } from "../harness/report.ts";
import { type Endpoint, sluiceSystem } from "./sluice.ts";
import { overHttp } from "./sluice-http.ts";

const inProject = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** On a copy of the configuration, so that it neither rebuilds the project nor meets a developer's own data and Workers. */
async function startWranglerDev(): Promise<Endpoint> {
  const folder = scratch();
  const config = parse(readFileSync(inProject("wrangler.jsonc"), "utf8"));
  const copy = { ...config, main: inProject(config.main), build: undefined, vars: { SLUICE_ADMIN_TOKEN: TOKEN } };
  writeFileSync(join(folder, "wrangler.json"), JSON.stringify(copy));
  const port = await freePort();
  const args = ["dev", "--cwd", folder, "--ip", LOOPBACK, "--port", String(port), "--inspector-port", "0"];
  const env = { WRANGLER_REGISTRY_PATH: join(folder, "registry"), WRANGLER_LOG_PATH: join(folder, "logs") };
  await startProgram(inProject("node_modules/.bin/wrangler"), args, /Ready on/, env);
  return { url: `http://${LOOPBACK}:${port}`, token: TOKEN };
}

export const sluiceWrangler = sluiceSystem(
  {
    name: "Sluice, raw HTTP under `wrangler dev`",
    describe: () => `${versionOf("wrangler")}, whose development proxy every request passes through`,
  },
  overHttp,
  startWranglerDev,
);
