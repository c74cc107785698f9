// Rewrites the linker script that lists the functions which a start and a turn run. See docs/performance.md.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { ROOT } from "../tests/support/host.js";
import { Home } from "./support/home.js";
import { Host } from "./support/host.js";
import { InstantModel } from "./support/instant-model.js";
import { progress, run } from "./support/programs.js";
import { Scope } from "./support/scope.js";

const SCRIPT = path.join(ROOT, "host/cli/link/hot.ld");

async function trace(scope, bin) {
  const bench = { scope, bin, work: scope.directory(path.join(ROOT, "target")) };
  const home = new Home(bench).furnish(await InstantModel.start(scope));
  const profile = path.join(bench.work, "profile");
  await run(scope, "valgrind", ["--version"]);
  const runUnder = async (...options) => {
    const host = new Host(bench, home, ["valgrind", "--fair-sched=yes", ...options]);
    await host.start();
    await host.turn("main", "Hello");
    await host.idleFootprint(10);
    await host.stop();
  };
  // Valgrind shows the host another processor, so plugins that were compiled without it would be compiled again.
  progress("compiling the plugins");
  await runUnder("--tool=none");
  progress("tracing a restart");
  await runUnder("--tool=callgrind", "--demangle=no", "--compress-strings=no", `--callgrind-out-file=${profile}`);
  return fs.readFileSync(profile, "utf8");
}

function* functionsOf(bin, profile) {
  // Callgrind names no object for code outside `.text`, which is where the present list has put its functions.
  const own = [bin, "???"];
  let object;
  for (const [, key, value] of profile.matchAll(/^(ob|fn)=(.*)$/gm)) {
    if (key === "ob") object = value;
    else if (own.includes(object) && /^[A-Za-z_][\w$.']*$/.test(value)) yield value.replace(/'\d+$/, "");
  }
}

/** Hashes and numbered suffixes differ from one build to the next. */
function withoutHashes(name) {
  if (name.startsWith("_ZN")) return name.replace(/17h[0-9a-f]{16}E.*/, "17h*");
  const stem = name.split(".")[0];
  const pattern = name.startsWith("_R") ? stem.replace(/Cs\w+?_/g, "Cs*_") : stem;
  return stem === name ? pattern : `${pattern}.*`;
}

const scope = new Scope();
try {
  assert.equal(process.argv.length, 3, "give it the path of a release binary that has its symbols");
  const bin = fs.realpathSync(process.argv[2]);
  const names = [...new Set([...functionsOf(bin, await trace(scope, bin))].map(withoutHashes))].sort();
  assert.ok(names.includes("sqlite3_step"), `${bin} has no symbols`);
  const lines = [
    "/* Written by bench/hot-functions.js. A name that no longer exists does no harm. */",
    "SECTIONS { .text.hot : { *(",
    ...names.map((name) => `.text*.${name}`),
    ") } } INSERT BEFORE .text;",
  ];
  fs.writeFileSync(SCRIPT, `${lines.join("\n")}\n`);
  console.log(`${path.relative(ROOT, SCRIPT)} lists ${names.length} functions.`);
} catch (error) {
  console.error(`bench/hot-functions.js: ${error.message}`);
  process.exitCode = 1;
}
await scope.close();
process.exit();
