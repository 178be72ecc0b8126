import { quietTools } from "../test/support/quiet-tools.ts";
import { options } from "./harness/options.ts";
import { heading, printMachine, printSystems } from "./harness/report.ts";
import { scope } from "./harness/scope.ts";
import { printTargets } from "./harness/targets.ts";

Object.assign(process.env, quietTools);
await import("./install.ts");

const failed: string[] = [];
printMachine();
for (const name of options.suites) {
  const { title, run } = (await import(`./suites/${name}.ts`)) as { title: string; run(): Promise<void> };
  const startedAt = Date.now();
  heading(title);
  try {
    await scope(run);
  } catch (error) {
    failed.push(name);
    console.log(`**This suite failed:** ${(error as Error).message}\n`);
    console.error(error);
  }
  console.error(`[${name}: ${Math.round((Date.now() - startedAt) / 1000)} s]`);
}
printSystems();
printTargets();

if (failed.length > 0) console.error(`Failed: ${failed.join(", ")}`);
// A client of a server that has failed may keep reconnecting.
process.stdout.write("", () => process.exit(failed.length > 0 ? 1 : 0));
