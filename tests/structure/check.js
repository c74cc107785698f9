// Prints what breaks the rules of `rules.js`, in the directories given or in all. Name a Rust crate as a whole.
//
//   node tests/structure/check.js [--root CHECKOUT] [DIRECTORY…]

import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { ROOT } from "../support/host.js";
import { readSources, RULES } from "./rules.js";

const { values, positionals } = parseArgs({ options: { root: { type: "string" } }, allowPositionals: true });
const root = values.root ?? ROOT;
const missing = positionals.find(
  (directory) => !fs.statSync(path.join(root, directory), { throwIfNoEntry: false })?.isDirectory(),
);
if (missing) {
  console.error(`${missing} is not a directory in ${root}`);
  process.exit(2);
}

const sources = readSources(root, positionals.length > 0 ? positionals : undefined);
for (const [rule, check] of Object.entries(RULES)) {
  const faults = check(sources);
  console.log([`${faults.length > 0 ? "BROKEN" : "holds"}: ${rule}`, ...faults].join("\n"));
  if (faults.length > 0) process.exitCode = 1;
}
