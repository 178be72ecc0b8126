import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { copyPackage } from "../support/package-copy.ts";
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
  const classes = ["Queue", "Exchange", "Registry", "Relay"].map((name) => `export class ${name} {}`);
  const worker = `${classes.join("\n")}\nexport default { async fetch(request, env) { ${fetchBody} } };`;
  return copyPackage(scratch(), () => worker);
}
