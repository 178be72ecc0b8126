import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { expect, test } from "vitest";
import manifest from "../package.json" with { type: "json" };

/** The source files in a bundle, by the comments that esbuild leaves. */
const sourcesOf = (bundle) =>
  [...readFileSync(bundle, "utf8").matchAll(/^\/\/ (\S+\.[cm]?[jt]sx?)$/gm)].map((m) => m[1]);

async function importsOf(bundle) {
  const options = { bundle: true, packages: "external", format: "esm", write: false, metafile: true } as const;
  return (await build({ ...options, entryPoints: [bundle] })).metafile.inputs[bundle].imports;
}

test.for(["dist/client.js", "dist/consumer.js"])(
  "%s loads no server code, no zod and nothing of Node",
  async (file) => {
    expect(sourcesOf(file)).not.toEqual([]);
    expect(sourcesOf(file).filter((source) => !/^src\/(client|model)\//.test(source))).toEqual([]);
    expect((await importsOf(file)).filter(({ path }) => path !== "devalue")).toEqual([]);
  },
);

test("the command imports only the package's dependencies, and Miniflare only when it serves", async () => {
  const imports = (await importsOf("dist/cli.js")).filter(({ path }) => !path.startsWith("node:"));
  expect(imports.filter(({ path }) => !(path in manifest.dependencies))).toEqual([]);
  expect(new Set(imports.filter(({ path }) => path === "miniflare").map(({ kind }) => kind))).toEqual(
    new Set(["dynamic-import"]),
  );
});

test("the Worker carries only zod's English messages", () => {
  const locales = sourcesOf("dist/worker.js").map((source) => /zod\/v4\/locales\/(?!index)(.+)/.exec(source)?.[1]);
  expect(new Set(locales.filter(Boolean))).toEqual(new Set(["en.js"]));
});

test("the lockfile names no registry", () => {
  expect(readFileSync("package-lock.json", "utf8")).not.toContain('"resolved"');
});
