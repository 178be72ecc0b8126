import { mkdir, writeFile } from "node:fs/promises";
import { build } from "esbuild";

await mkdir("dist", { recursive: true });
await writeFile("dist/dashboard-assets.js", "export default [];\n");
await build({
  entryPoints: { worker: "src/index.ts" },
  outdir: "dist",
  bundle: true,
  format: "esm",
  conditions: ["workerd"],
  external: ["cloudflare:workers"],
});
