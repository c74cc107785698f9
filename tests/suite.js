// Runs the Node tests: node tests/suite.js [--long] [FILE or DIRECTORY]...
// With --long, it runs the files that have endurance cases, at their full length.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { run } from "node:test";
import { spec } from "node:test/reporters";
import { parseArgs } from "node:util";
import { ROOT } from "./support/host.js";
import skips from "./support/skips.js";

/** Run only when named: it tests the benchmark, not the product. */
const BENCH = "tests/bench";
/** These take longest, so they begin first and no core is left idle at the end. */
const FIRST = [
  /^tests\/authoring\/(project|interpreters)/,
  /^tests\/conformance\//,
  /^tests\/providers\/(real-model|history)/,
  /^tests\/(life-cycle\/(parking|containment)|upkeep\/(low-disk|health)|guests\/runaways|grants\/(sockets|network|upload))/,
  /^tests\/(worlds|browser|life-cycle)\//,
];
/** A file spends over half its time waiting, for a disk, a back-off or a deadline. */
const AT_ONCE = Number(process.env.INSULA_AT_ONCE ?? Math.min(3 * os.availableParallelism(), 16));

function testFilesIn(place) {
  if (!fs.statSync(place).isDirectory()) return [place];
  return fs.readdirSync(place, { withFileTypes: true }).flatMap((entry) => {
    const inner = path.join(place, entry.name);
    if (!entry.isDirectory()) return inner.endsWith(".test.js") ? [inner] : [];
    return ["node_modules", ".insula"].includes(entry.name) || inner === BENCH ? [] : testFilesIn(inner);
  });
}

function rank(file) {
  const index = FIRST.findIndex((pattern) => pattern.test(file));
  return index < 0 ? FIRST.length : index;
}

async function* slowestFiles(events) {
  const seconds = new Map();
  for await (const { type, data } of events) {
    if (!["test:pass", "test:fail"].includes(type) || data.nesting > 0) continue;
    const file = path.relative(".", data.file);
    seconds.set(file, (seconds.get(file) ?? 0) + data.details.duration_ms / 1000);
  }
  yield "\nThe slowest files:\n";
  for (const [file, spent] of [...seconds].sort(([, a], [, b]) => b - a).slice(0, 10))
    yield `${spent.toFixed(0).padStart(5)} s  ${file}\n`;
}

const { values, positionals } = parseArgs({ options: { long: { type: "boolean" } }, allowPositionals: true });
const places = positionals.length > 0 ? positionals.map((place) => path.relative(ROOT, place)) : ["tests"];
process.chdir(ROOT);
if (values.long) process.env.INSULA_LONG = "1";
const files = places
  .flatMap(testFilesIn)
  .filter((file) => !values.long || fs.readFileSync(file, "utf8").includes("support/length.js"))
  .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
if (files.length === 0) throw new Error(`there is no such test in ${places.join(", ")}`);

const events = run({ files, concurrency: AT_ONCE }).on("test:fail", () => (process.exitCode = 1));
const copy = () => events.pipe(new PassThrough({ objectMode: true }));
const [, summary] = await Promise.all([
  pipeline(copy(), new spec(), process.stdout, { end: false }),
  copy().compose(slowestFiles).toArray(),
  pipeline(copy(), skips, fs.createWriteStream("target/skipped-tests.txt")),
]);
process.stdout.write(summary.join(""));
