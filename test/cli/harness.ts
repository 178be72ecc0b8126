import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test as base } from "vitest";
import { CLI, scratchFolder, startServer } from "../support/server.ts";

/** The caller's own settings must not point a test at the caller's own server. */
const cleanEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("SLUICE_")));

export const SLUICE = `"${process.execPath}" "${CLI}"`;
export const WAIT = { timeout: 60_000, interval: 100 };

export const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

let namespaces = 0;

/** The built command and a client, in a namespace and a folder of their own. */
function workspace(server, folder) {
  const ns = `test-${++namespaces}`;
  const sluice = server.sluice.in(ns);
  const children = [];

  function launch(file, args, { input = "", env = {} } = {}) {
    const child = spawn(file, args, {
      cwd: folder,
      env: { ...cleanEnv, SLUICE_URL: server.url, SLUICE_TOKEN: server.token, SLUICE_NS: ns, ...env },
    });
    children.push(child);
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    child.stdin.on("error", () => {});
    // Null leaves it open.
    if (input !== null) child.stdin.end(input);
    return { child, output, ended: once(child, "close").then(([code]) => ({ code, ...output })) };
  }

  /** `args` is a list, or words between spaces. */
  const start = (args, options?) =>
    launch(process.execPath, [CLI, ...(Array.isArray(args) ? args : args.split(" "))], options);
  const run = (args, options?) => start(args, options).ended;
  return {
    ns,
    sluice,
    folder,
    start,
    run,
    /** Runs a command that must succeed, and returns its standard output. */
    async ok(args, options?) {
      const { code, stdout, stderr } = await run(args, options);
      if (code !== 0) throw new Error(`Exit code ${code}: ${stderr}`);
      return stdout;
    },
    shell: (script) => launch("bash", ["-c", script]).ended,
    /** On a pseudo-terminal, from util-linux. */
    terminal: (script) => launch("script", ["-qec", script, "/dev/null"], { input: null }),
    write: (name, content) => writeFileSync(join(folder, name), content),
    async queue(name, bodies = [], settings = undefined) {
      const queue = sluice.queue(name);
      await queue.create(settings);
      await Promise.all(bodies.map((body) => queue.send(body)));
      return queue;
    },
    stop: () => children.map((child) => child.kill("SIGKILL")),
  };
}

export const test = base.extend({
  server: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      const server = await startServer({ env: { SLUICE_ALLOW_PRIVATE_WEBHOOKS: "true" } });
      await use(server);
      await server.stop();
    },
    { scope: "file" },
  ],
  async cli({ server }, use) {
    const { folder, remove } = scratchFolder();
    const cli = workspace(server, folder);
    await use(cli);
    cli.stop();
    remove();
  },
}).concurrent;

/** A list's bodies as their source. */
export async function bodiesOf(queue, list = "pending") {
  const bodies = [];
  for await (const { body } of queue.messages(list, { raw: true })) bodies.push(body);
  return bodies;
}

export const countsOf = async (queue) => (await queue.state()).counts;

export const numbers = (count, from = 1) => Array.from({ length: count }, (_, index) => from + index);

/** Passes requests on to `target`, and hangs up in place of the answers that `drops` picks. */
export async function startProxy(target, drops = (_request) => false) {
  const requests = [];
  const proxy = createServer(async (request, response) => {
    requests.push(request);
    const { authorization, "idempotency-key": key } = request.headers;
    const body = request.method === "GET" ? undefined : Buffer.concat(await request.toArray());
    const headers = { authorization, ...(key && { "idempotency-key": key }) };
    const answer = await fetch(target + request.url, { method: request.method, headers, body });
    const text = await answer.text();
    if (await drops(request)) response.destroy();
    else response.writeHead(answer.status, { connection: "close" }).end(text);
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  return { url: `http://127.0.0.1:${proxy.address().port}`, requests, close: () => once(proxy.close(), "close") };
}
