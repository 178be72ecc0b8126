// Installs the peers' clients into bench/node_modules, unless those of this lockfile are there already.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const here = new URL(".", import.meta.url);
const wanted = readFileSync(new URL("package-lock.json", here), "utf8");
const installed = new URL("node_modules/.installed-lockfile", here);

if (!existsSync(installed) || readFileSync(installed, "utf8") !== wanted) {
  console.error("Installing the peers' clients into bench/node_modules");
  // Standard output is for the report.
  execFileSync("npm", ["ci", "--ignore-scripts", "--prefix", "."], { cwd: here, stdio: ["ignore", 2, 2] });
  writeFileSync(installed, wanted);
}
