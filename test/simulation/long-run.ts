import { randomInt } from "node:crypto";
import { Command, InvalidArgumentError } from "commander";
import { simulate } from "./simulator.ts";

function whole(text: string) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

const options = new Command("npm run simulate --")
  .description("Plays random operations and faults against the server and a model of it")
  .option("--seed <number>", "the first scenario's seed", whole, randomInt(2 ** 30))
  .option("--operations <count>", "how many to play", whole, 1_000_000)
  .option("--shrink", "cut a failing scenario to its fewest steps, and print them")
  .parse()
  .opts();

const PROGRESS_EVERY = 50_000;
let shown = 0;

function onProgress({ operations }) {
  if (operations - shown < PROGRESS_EVERY) return;
  shown += PROGRESS_EVERY;
  console.log(`${shown.toLocaleString("en")} operations`);
}

console.log(`Seed ${options.seed}`);
try {
  const { scenarios, operations, reached } = await simulate({ ...options, onProgress });
  for (const [name, count] of Object.entries(reached))
    console.log(`${count.toLocaleString("en").padStart(11)}  ${name}`);
  console.log(`${operations.toLocaleString("en")} operations in ${scenarios} scenarios: every check held.`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
