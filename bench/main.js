// Builds the programs, runs the chosen sections and prints their figures.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ROOT } from "../tests/support/host.js";
import { help, readOptions, UsageError } from "./options.js";
import { build } from "./support/build.js";
import { describeMachine, machine } from "./support/machine.js";
import { progress } from "./support/programs.js";
import { Scope } from "./support/scope.js";
import { formatSection } from "./support/tables.js";

async function measure(scope, options) {
  if (process.platform !== "linux") throw new Error("it reads /proc, and so runs only on Linux");
  const programs = options.bin ? {} : await build(scope);
  // Not in the system's temporary directory, which may be in memory, where a sync costs nothing.
  const work = options.work ?? scope.directory(path.join(ROOT, "target"));
  fs.mkdirSync(work, { recursive: true });
  const report = { machine: machine(work), sections: {} };
  if (!options.json) console.log(describeMachine(report.machine));

  for (const name of options.only) {
    progress(`measuring ${name}`);
    const section = await import(`./sections/${name}.js`);
    const inSection = scope.child();
    report.sections[name] = await section.measure({ ...options, ...programs, work, scope: inSection });
    await inSection.close();
    if (!options.json) console.log(`\n${formatSection(name, report.sections[name])}`);
  }
  if (options.json) console.log(JSON.stringify(report, null, 2));
}

const scope = new Scope();
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => scope.close().finally(() => process.exit(128 + os.constants.signals[signal])));
}
try {
  const options = readOptions(process.argv.slice(2));
  if (options.help) console.log(help());
  else await measure(scope, options);
} catch (error) {
  const isUsage = error instanceof UsageError;
  console.error(`bench/run: ${error.message}${isUsage ? "\nSee bench/run --help." : ""}`);
  process.exitCode = isUsage ? 2 : 1;
}
await scope.close();
process.exit();
