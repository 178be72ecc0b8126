import { mkdir, writeFile } from "node:fs/promises";
import { build, type Plugin } from "esbuild";
import { buildDashboard } from "./build-dashboard.ts";

/** @hono/zod-openapi takes all of zod as one value, so its 60 translations cannot be shaken out. */
const englishOnly: Plugin = {
  name: "zod-english-only",
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    })),
};

await mkdir("dist", { recursive: true });
await writeFile("dist/dashboard-assets.js", `export default ${JSON.stringify(await buildDashboard())};\n`);
const common = { outdir: "dist", bundle: true, format: "esm", target: "es2022" } as const;
await Promise.all([
  build({
    ...common,
    entryPoints: { worker: "src/index.ts" },
    conditions: ["workerd"],
    external: ["cloudflare:workers"],
    plugins: [englishOnly],
  }),
  build({ ...common, entryPoints: { cli: "src/cli/main.ts" }, platform: "node", packages: "external" }),
  build({
    ...common,
    entryPoints: { client: "src/client/index.ts", consumer: "src/client/adapter.ts" },
    platform: "neutral",
    packages: "external",
  }),
]);
