import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

test("the producer is a Cloudflare Queue to the compiler, and a wrapped handler an ExportedHandler", () => {
  const project = fileURLToPath(new URL("types", import.meta.url));
  const { stdout, status } = spawnSync("npx", ["--no", "--", "tsc", "-p", project], { encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
