import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { quietTools } from "./support/quiet-tools.ts";
import { CLI, scratchFolder, startServer } from "./support/server.ts";

// A fence marked `sh` or `ts` is an example that must work as it stands. One marked `no-run` as well is left out.

const root = fileURLToPath(new URL("..", import.meta.url));
const tools = join(root, "node_modules/.bin");
const pages = ["README.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)]
  .filter((path) => path.endsWith(".md"))
  .map((path) => ({ path, text: readFileSync(join(root, path), "utf8") }));

const examplesIn = (text) =>
  [...text.matchAll(/^```(sh|ts)\n([\s\S]*?)^```/gm)].map(([, kind, code]) => ({ kind, code }));

/** A user's project, with Sluice installed. */
function installInto(folder) {
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  symlinkSync(root, join(folder, "node_modules/sluice-mq"));
  for (const name of ["@types", "cloudflare", "zod"])
    symlinkSync(join(root, "node_modules", name), join(folder, "node_modules", name));
  writeFileSync(join(folder, "node_modules/.bin/sluice"), `#!/bin/sh\nexec node '${CLI}' "$@"\n`, { mode: 0o755 });
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
}

describe.each(pages)("$path", ({ path, text }) => {
  const examples = examplesIn(text);

  if (examples.length > 0)
    test("has examples that work", { timeout: 300_000 }, async ({ onTestFinished }) => {
      const server = await startServer();
      const { folder, remove } = scratchFolder();
      onTestFinished(() => server.stop().then(remove));
      installInto(folder);
      const PATH = [join(folder, "node_modules/.bin"), tools, process.env.PATH].join(":");
      const env = { ...process.env, ...quietTools, PATH, SLUICE_URL: server.url, SLUICE_TOKEN: server.token };

      const steps = examples.map(({ kind, code }, index) => {
        if (kind === "sh") return code;
        writeFileSync(join(folder, `example-${index}.ts`), code);
        return `tsx example-${index}.ts\n`;
      });
      const typeCheck = examples.some(({ kind }) => kind === "ts") ? "tsc -p .\n" : "";
      const running = promisify(execFile)("bash", ["-euxo", "pipefail", "-c", typeCheck + steps.join("")], {
        cwd: folder,
        env,
        timeout: 280_000,
      });
      running.child.stdin.end();
      const { code = 0, stdout, stderr } = await running.catch((failure) => failure);
      expect(code, `${stdout}\n${stderr.slice(-4_000)}`).toBe(0);
      // curl exits with 0 on a refusal.
      expect(stdout).not.toMatch(/"success":false|\{"error":\{"code"/);
    });

  test("links only to files and headings that exist", () => {
    const links = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    const broken = links.filter(([, file, anchor]) => {
      const target = file ? join(root, dirname(path), file) : join(root, path);
      if (!existsSync(target)) return true;
      const headings = anchor ? [...readFileSync(target, "utf8").matchAll(/^#+ (.*)/gm)] : [];
      const slugs = headings.map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
      return anchor && !slugs.includes(anchor);
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});
