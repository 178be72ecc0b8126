import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { parse } from "jsonc-parser";
import { ConflictError, Sluice } from "sluice-mq";
import { MAX_RETRIES } from "./messages.ts";

// npm run demo -- [--port 3000] [--data .wrangler/demo]

const here = (path: string) => resolve(fileURLToPath(import.meta.url), "..", path);
const readConfig = (path: string) => parse(readFileSync(here(path), "utf8"));

const { values: options } = parseArgs({
  options: {
    port: { type: "string", default: "3000" },
    data: { type: "string", default: here("../../.wrangler/demo") },
  },
});
const data = resolve(options.data);
const token = randomUUID();

function writeSluiceConfig(): string {
  const { $schema, build, main, ...config } = readConfig("../../wrangler.jsonc");
  const path = join(data, "wrangler.json");
  mkdirSync(data, { recursive: true });
  writeFileSync(path, JSON.stringify({ ...config, main: here(`../../${main}`), ...readConfig("sluice.jsonc") }));
  writeFileSync(join(data, ".dev.vars"), `SLUICE_ADMIN_TOKEN=${token}\n`, { mode: 0o600 });
  return path;
}

/** Resolves with the address once the Workers are up. This process ends when wrangler does. */
function startWrangler(): Promise<string> {
  const configs = [
    ...["gateway", "app", "consumer"].map((name) => here(`${name}/wrangler.jsonc`)),
    writeSluiceConfig(),
  ];
  const args = [
    here("../../node_modules/wrangler/bin/wrangler.js"),
    "dev",
    ...configs.flatMap((config) => ["--config", config]),
    ...[
      "--ip",
      "127.0.0.1",
      "--port",
      options.port,
      "--inspector-port",
      "0",
      "--persist-to",
      data,
      "--log-level",
      "warn",
    ],
  ];
  const wrangler = spawn(process.execPath, args, {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
    // A registry of its own keeps the demo apart from any other Worker named "sluice" on this machine.
    env: { ...process.env, WRANGLER_REGISTRY_PATH: join(data, "registry") },
  });
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => wrangler.kill(signal));
  process.on("exit", () => wrangler.kill());
  wrangler.on("exit", (code) => process.exit(code ?? 0));
  return new Promise((ready) =>
    wrangler.on("message", (message) => {
      const { event, ip, port } = JSON.parse(String(message));
      if (event === "DEV_SERVER_READY") ready(`http://${ip}:${port}`);
    }),
  );
}

const url = await startWrangler();
const queue = new Sluice({ url, token }).queue("queue-example");
await queue.create().catch((error) => {
  if (!(error instanceof ConflictError)) throw error;
});
await queue.setConsumer({
  type: "worker",
  script_name: "DEMO_CONSUMER",
  dead_letter_queue: "catch-all-queue",
  settings: { max_retries: MAX_RETRIES, retry_delay: 2, batch_size: 4, max_wait_time_ms: 1_000 },
});

console.log(`
The demo is at    ${url}/demo/
Its dashboard at  ${url}/
Admin token       ${token}

Press Ctrl+C to stop.`);
