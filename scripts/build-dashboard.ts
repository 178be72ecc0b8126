import { basename, extname } from "node:path";
import { build } from "esbuild";

const types: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** The dashboard's files, each with the path at which it is served. */
export async function buildDashboard(): Promise<{ path: string; type: string; text: string }[]> {
  const { outputFiles } = await build({
    entryPoints: ["index.html", "icon.svg", "main.tsx"].map((file) => `src/dashboard/${file}`),
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: "dashboard",
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
  });
  return outputFiles.map(({ path, text }) => ({
    path: extname(path) === ".html" ? "/" : `/dashboard/${basename(path)}`,
    type: `${types[extname(path)]}; charset=utf-8`,
    text,
  }));
}
