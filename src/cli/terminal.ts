import { fstatSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { Failure } from "./failure.ts";

// All that the command prints goes through here, so that no body, header or error can steer the terminal.

/** Control characters, line separators, and the marks that reverse the direction of text. */
const ACTIVE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Escapes as JSON does, so a line of JSON keeps its value. */
export function inert(line: string): string {
  return line.replace(ACTIVE, (char) =>
    char === "\n" ? "\\n" : `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

type Lines = string | string[];

function render(lines: Lines): string {
  return (typeof lines === "string" ? [lines] : lines).map((line) => `${inert(line)}\n`).join("");
}

/** Resolves once the system has the bytes, so a slow reader slows the command and fills no buffer. */
export async function write(data: string | Uint8Array): Promise<void> {
  const { stdout } = process;
  try {
    // On a file, the stream takes a write that a full disk cut short for a success.
    if (fstatSync(stdout.fd).isFile()) writeFileSync(stdout.fd, data);
    else await promisify<typeof data, void>(stdout.write.bind(stdout))(data);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Failure(code === "EPIPE" ? "closedPipe" : "failed", `Cannot write the output: ${message}`);
  }
}

/** Results go to standard output. */
export function print(lines: Lines): Promise<void> {
  return write(render(lines));
}

/** Remarks go to standard error. */
export function note(lines: Lines): void {
  process.stderr.write(render(lines));
}

export async function ask(question: string): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw new Failure("input", `${question} There is no terminal to ask on; add --yes to go ahead`);
  }
  const { createInterface } = await import("node:readline");
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string | undefined>((resolve) => {
    prompt.on("close", () => resolve(undefined));
    prompt.question(`${inert(question)} [y/N] `, resolve);
  });
  prompt.close();
  // Ctrl-C and Ctrl-D leave the cursor after the question.
  if (answer === undefined) note("");
  if (!/^y(es)?$/i.test(answer?.trim() ?? "")) throw new Failure("failed", "Nothing was changed");
}

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Aborts at the next Ctrl-C or `kill`. The one after that ends the process, unless someone calls this again. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const abort = () => {
    controller.abort(new Failure("interrupted", "Interrupted"));
    for (const name of STOP_SIGNALS) process.off(name, abort);
  };
  for (const name of STOP_SIGNALS) process.on(name, abort);
  return controller.signal;
}
