import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const MISSING =
  "The browser tests need Chromium. Install it (`sudo apt-get install chromium`), or set CHROMIUM to its path.";

/** Without these, Chromium calls Google's hosts at every start. */
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath =
  process.env.CHROMIUM || NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(isProgram);

/** For `describe.skipIf(skipBrowser)`. Never true in CI, where a missing Chromium must fail the run. */
export const skipBrowser = !executablePath && process.env.CI !== "true";

// Not `console`, whose output Vitest hides unless a test fails.
if (skipBrowser) process.stderr.write(`Skipped. ${MISSING}\n`);

export async function launchBrowser(): Promise<Browser> {
  if (!executablePath) throw new Error(MISSING);
  return chromium.launch({ executablePath, args: OFFLINE });
}
