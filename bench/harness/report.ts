import { readFileSync } from "node:fs";
import { availableParallelism, cpus, release, tmpdir, totalmem, type } from "node:os";
import type { System } from "../systems/system.ts";
import { options } from "./options.ts";

/** Three significant digits: a fourth would be noise. */
export const number = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
export const count = (value: number) => value.toLocaleString("en");
export const ms = (value: number) => `${number(value)} ms`;
export const megabytes = (bytes: number) => `${number(bytes / 1e6)} MB`;
export const percent = (share: number) => `${number(100 * share)}%`;
export const ratio = (value: number) => `${number(value)}×`;
/** A ratio of Sluice's rate to another, which says so when it is a loss. */
export const times = (value: number) => (value < 1 ? `**${ratio(value)}, slower**` : ratio(value));

export function heading(title: string): void {
  console.log(`## ${title}\n`);
}

export function paragraph(...sentences: string[]): void {
  console.log(`${sentences.join(" ")}\n`);
}

export function table(columns: string[], rows: string[][]): void {
  const lines = [columns, columns.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`${lines.join("\n")}\n`);
}

/** @param folder the one that holds its node_modules, as seen from bench/ */
export function versionOf(name: string, folder = ".."): string {
  const manifest = new URL(`../${folder}/node_modules/${name}/package.json`, import.meta.url);
  return `${name} ${JSON.parse(readFileSync(manifest, "utf8")).version}`;
}

export function printMachine(): void {
  heading("Machine");
  paragraph(
    `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB,`,
    `${type()} ${release()}, Node ${process.versions.node}, ${versionOf("workerd")}.`,
    `The servers and the load generator share it, over loopback, with data in \`${tmpdir()}\`.`,
    `Command: \`${["npm run bench", ...(process.argv.length > 2 ? ["--"] : []), ...process.argv.slice(2)].join(" ")}\`.`,
  );
  paragraph(
    "A cycle fills a queue, then drains it and waits for the acks to be confirmed; its rate is messages ÷ total time.",
    "Every message is checked to come back exactly once. Each case is warmed up, and sized by its speed.",
  );
  if (options.isQuick) paragraph("**This is a quick run: its sizes are tiny, and its figures mean nothing.**");
}

const introduced = new Map<string, string>();

/** Gives the system a row in the table of settings. */
export function introduce(system: Pick<System, "name" | "describe">): void {
  if (!introduced.has(system.name)) introduced.set(system.name, system.describe());
}

export function printSystems(): void {
  if (introduced.size === 0) return;
  heading("Versions and settings");
  table(["System", "Settings"], [...introduced]);
}
