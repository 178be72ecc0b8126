import { Argument, Command } from "commander";

/** Each is a file in suites/ that exports `title` and `run`. */
const SUITES = [
  "headline",
  "one-a-call",
  "interfaces",
  "batches",
  "bodies",
  "queues",
  "features",
  "backlog",
  "latency",
  "push",
  "management",
  "cost",
];

const command = new Command("npm run bench --")
  .description("Measures Sluice beside other queues. The report goes to standard output as Markdown.")
  .addArgument(new Argument("[suite...]", "default: all").choices(SUITES))
  .option("--quick", "tiny sizes: checks that every message comes back, and judges no target")
  .showHelpAfterError()
  .parse();

export const options = {
  suites: command.args.length > 0 ? command.args : SUITES,
  isQuick: command.opts().quick === true,
};

export const size = <T>(full: T, quick: T): T => (options.isQuick ? quick : full);
