import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type ServerOptions, scratchFolder, startServer } from "./server.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Alarms go by the real clock, so under this one none rings, and only a request changes anything. */
export const FAR_FUTURE = Date.UTC(2100, 0);

/** Runs a copy of the package whose Worker's clock stands still at `now`. */
export async function startFrozenServer(now: number, options?: ServerOptions) {
  const { folder, remove } = scratchFolder();
  for (const name of ["dist", "package.json", "wrangler.jsonc"])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const worker = join(folder, "dist/worker.js");
  writeFileSync(worker, `Date.now = () => ${now};${readFileSync(worker, "utf8")}`);
  const server = await startServer({ ...options, cli: join(folder, "dist/cli.js") });
  return { ...server, stop: () => server.stop().then(remove) };
}
