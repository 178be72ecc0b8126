import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { type ServerOptions, scratchFolder, startServer } from "../support/server.ts";

export const run = promisify(execFile);
export const patiently = { timeout: 60_000, interval: 100 };

/** A folder that is removed after the test. */
export function scratch() {
  const { folder, remove } = scratchFolder();
  onTestFinished(remove);
  return folder;
}

/** A server that is stopped after the test. */
export async function serve(options?: ServerOptions) {
  const server = await startServer(options);
  onTestFinished(server.stop);
  return server;
}

export const workerdOf = ({ pid }) => Number(execFileSync("pgrep", ["-P", String(pid), "workerd"]));

/** A process that nobody has reaped yet counts as ended. */
export const isRunning = (pid: number) =>
  run("ps", ["-o", "stat=", "-p", String(pid)]).then(
    ({ stdout }) => !stdout.includes("Z"),
    () => false,
  );

/** An HTTP server on loopback, which answers 200 and keeps the bodies that it gets. */
export async function listener() {
  const bodies: string[] = [];
  const server = createServer(async (request, response) => {
    bodies.push((await request.toArray()).join(""));
    response.end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { bodies, port: server.address().port };
}

/** The command in a copy of the package whose Worker is only `fetchBody`, to see what serve gives a Worker. */
export function commandWithWorker(fetchBody: string) {
  const root = scratch();
  for (const name of ["dist", "package.json", "wrangler.jsonc"]) cpSync(name, join(root, name), { recursive: true });
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  const classes = ["Queue", "Exchange", "Registry", "Relay"].map((name) => `export class ${name} {}`);
  const worker = `${classes.join("\n")}\nexport default { async fetch(request, env) { ${fetchBody} } };`;
  writeFileSync(join(root, "dist/worker.js"), worker);
  return join(root, "dist/cli.js");
}
