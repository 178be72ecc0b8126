import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import fc from "fast-check";
import { Miniflare } from "miniflare";
import { scenario } from "./scenario.ts";
import { situations } from "./situations.ts";

const pathOf = (file: string) => fileURLToPath(new URL(file, import.meta.url));

async function startWorkerd() {
  const { outputFiles } = await build({
    entryPoints: [pathOf("worker.ts")],
    alias: { "cloudflare:workers": pathOf("durable-object.ts") },
    bundle: true,
    format: "esm",
    write: false,
  });
  return new Miniflare({
    modules: [{ type: "ESModule", path: "simulation.js", contents: outputFiles[0].text }],
    compatibilityDate: "2026-04-26",
    durableObjects: { SIMULATOR: { className: "Simulator", useSQLite: true } },
    cf: false,
  });
}

/**
 * Plays the `written` scenarios, then those of `seed`, `seed + 1` and so on, until they have had this many operations.
 * A failure is thrown, with the command that replays it. With `shrink`, it is first cut to its fewest steps.
 */
export async function simulate({ seed, operations, shrink = false, written = [], onProgress = (_) => {} }) {
  const workerd = await startWorkerd();
  const result = { scenarios: 0, operations: 0, reached: Object.fromEntries(situations.map((name) => [name, 0])) };
  const play = async (played) => {
    const response = await workerd.dispatchFetch("http://simulator/", { method: "POST", body: JSON.stringify(played) });
    if (!response.ok) throw new Error(await response.text());
    const { failure, situations: reached } = await response.json();
    if (failure) throw new Error(failure);
    result.operations += played.steps.length;
    for (const [name, count] of Object.entries(reached)) result.reached[name] += count;
  };
  const holds = fc.asyncProperty(scenario, play);
  try {
    for (const played of written) await play(played);
    for (; result.operations < operations; result.scenarios++) {
      const own = seed + result.scenarios;
      const run = await fc.check(holds, { seed: own, numRuns: 1, unbiased: true, endOnFailure: !shrink });
      if (run.failed) throw new Error(describe(run, own, shrink));
      onProgress(result);
    }
    return result;
  } finally {
    await workerd.dispose();
  }
}

function describe({ errorInstance, counterexample: [{ setup, steps }] }, seed: number, isShrunk: boolean) {
  const story = isShrunk ? [...setup, ...steps].map((step) => JSON.stringify(step)) : [];
  const replay = `Replay it: npm run simulate -- --seed ${seed} --operations 1 --shrink`;
  return [...story, errorInstance.message, replay].join("\n");
}
