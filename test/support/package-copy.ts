import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Copies the built package into `folder` with its Worker rewritten, and returns the copy's command. */
export function copyPackage(folder: string, rewrite: (worker: string) => string): string {
  for (const name of ["dist", "package.json", "wrangler.jsonc"])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const worker = join(folder, "dist/worker.js");
  writeFileSync(worker, rewrite(readFileSync(worker, "utf8")));
  return join(folder, "dist/cli.js");
}
