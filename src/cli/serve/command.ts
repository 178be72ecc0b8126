import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Command } from "commander";
import { parse } from "jsonc-parser";

export function addServe(program: Command): void {
  program
    .command("serve")
    .option("--port <port>", "", "8787")
    .option("--host <host>", "", "127.0.0.1")
    .option("--data <folder>", "", ".sluice")
    .option("--paused")
    .action(async (options: { port: string; host: string; data: string; paused?: boolean }) => {
      const { Miniflare } = await import("miniflare");
      const config = parse(readFileSync(new URL("../wrangler.jsonc", import.meta.url), "utf8"));
      const bindings: { name: string; class_name: string }[] = config.durable_objects.bindings;
      const variables = Object.entries(process.env).filter(([name]) => name.startsWith("SLUICE_"));
      const server = new Miniflare({
        cf: false,
        modules: [{ type: "ESModule", path: fileURLToPath(new URL("worker.js", import.meta.url)) }],
        modulesRoot: fileURLToPath(new URL(".", import.meta.url)),
        compatibilityDate: config.compatibility_date,
        compatibilityFlags: config.compatibility_flags,
        bindings: { ...(Object.fromEntries(variables) as Record<string, string>), SLUICE_PAUSED: !!options.paused },
        durableObjects: Object.fromEntries(bindings.map((b) => [b.name, { className: b.class_name, useSQLite: true }])),
        durableObjectsPersist: options.data,
        unsafeDirectSockets: [{ host: options.host, port: Number(options.port) }],
      });
      console.log(`Sluice is listening on ${(await server.unsafeGetDirectURL()).origin}`);
    });
}
