import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Sluice } from "../../src/client/index.ts";
import { quietTools } from "./quiet-tools.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
export const TOKEN = "the-admin-token-of-the-tests";

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "sluice-"));
  return { folder, remove: () => rmSync(folder, { recursive: true, force: true }) };
}

export interface ServerOptions {
  /** Default: a scratch folder, which `stop` removes. */
  data?: string;
  port?: number;
  args?: string[];
  /** The command's script, for running a copy of the package. */
  cli?: string;
  env?: Record<string, string | undefined>;
}

/** Runs what `npm start` runs, on loopback. */
export async function startServer({ data, port = 0, args = [], env = {}, cli = CLI }: ServerOptions = {}) {
  const scratch = data ? undefined : scratchFolder();
  const folder = (data ?? scratch?.folder) as string;
  // In a process group of its own, so that one signal can reach Node and workerd alike.
  const child = spawn(process.execPath, [cli, "serve", "--port", String(port), "--data", folder, ...args], {
    env: { ...process.env, ...quietTools, SLUICE_ADMIN_TOKEN: TOKEN, ...env },
    detached: true,
  });
  const exited = once(child, "exit");
  let output = "";
  const url = await new Promise<string>((resolve, reject) => {
    const onData = (chunk: Buffer) => {
      output = (output + chunk).slice(-1_000_000);
      const found = /listening on (http\S+)\s/.exec(output)?.[1];
      if (found) resolve(found);
    };
    child.stdout.on("data", onData);
    child.stderr.on("data", onData);
    child.once("close", (code) => reject(new Error(`The server stopped with status ${code}:\n${output}`)));
  }).catch((error) => {
    scratch?.remove();
    throw error;
  });

  const signal = async (name: NodeJS.Signals) => {
    try {
      process.kill(-(child.pid as number), name);
    } catch {
      // It has ended already.
    }
    await exited;
  };
  return {
    url,
    port: Number(new URL(url).port),
    token: TOKEN,
    data: folder,
    pid: child.pid as number,
    sluice: new Sluice({ url, token: TOKEN }),
    output: () => output,
    /** Resolves to the exit code and signal of the Node process. */
    exited,
    /** `kill -9` of the whole server. */
    kill: () => signal("SIGKILL"),
    async stop() {
      await signal("SIGTERM");
      scratch?.remove();
    },
  };
}

export type Server = Awaited<ReturnType<typeof startServer>>;
