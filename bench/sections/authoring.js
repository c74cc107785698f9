// From saving a plugin's source under `plugin dev` until its tool gives the new answer.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { until } from "../../tests/support/host.js";
import { median, plain, repeat } from "../support/figures.js";
import { Home } from "../support/home.js";
import { Host, PATIENCE_MS } from "../support/host.js";
import { InstantModel } from "../support/instant-model.js";
import { end, hasEnded, progress, run } from "../support/programs.js";

const LANGUAGES = [
  { name: "Python", lang: "python", source: "plugin.py", goal: 15 },
  { name: "JavaScript", lang: "js", source: "src/index.ts", goal: 5 },
];
const TICKS_A_SECOND = 100;
const QUIET = { ms: 1000, cpuSeconds: 0.1 };

/** Of these processes and all that they have started, running or ended. */
function cpuSeconds(roots) {
  const all = fs.readdirSync("/proc").flatMap((pid) => {
    try {
      const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").map(Number);
      return [{ pid: Number(pid), parent: fields[1], ticks: fields[11] + fields[12] + fields[13] + fields[14] }];
    } catch {
      return [];
    }
  });
  const sum = (processes) =>
    processes.reduce((total, { pid, ticks }) => total + ticks + sum(all.filter(({ parent }) => parent === pid)), 0);
  return sum(all.filter(({ pid }) => roots.includes(pid))) / TICKS_A_SECOND;
}

async function measureLanguage(bench, host, { name, lang, source, goal }) {
  const env = { INSULA_TOOLCHAINS: path.join(bench.work, "toolchains"), ...process.env };
  const [cwd, id] = [bench.scope.directory(bench.work), `greeter-${lang}`];
  const words = (...rest) => ["--home", host.home.directory, ...rest];
  const insula = (...rest) => run(bench.scope, bench.bin, words(...rest), { cwd, env });
  await insula("plugin", "new", id, "--lang", lang);

  progress(`building in ${name}`);
  const dev = spawn(bench.bin, words("plugin", "dev", id), { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  bench.scope.after(() => end(dev, "SIGINT"));
  let printed = "";
  for (const stream of [dev.stdout, dev.stderr]) stream.on("data", (text) => (printed += text));
  const installed = async (word) => {
    await until(`plugin dev to say ${word}`, () => printed.includes("Watching") || hasEnded(dev), PATIENCE_MS);
    assert.ok(printed.includes(word), printed);
    printed = "";
  };
  const used = () => cpuSeconds([host.pid, dev.pid]);
  const quiet = async () => {
    for (let before = -Infinity; used() - before > QUIET.cpuSeconds; await delay(QUIET.ms)) before = used();
  };

  const file = path.join(cwd, id, source);
  const template = fs.readFileSync(file, "utf8");
  let saves = 0;
  const save = async () => {
    const [greeting, cpu, began] = [`Hello ${++saves}`, used(), performance.now()];
    fs.writeFileSync(file, template.replace("Hello", greeting));
    await installed("Upgraded");
    const taken = { seconds: (performance.now() - began) / 1000, cpu: used() - cpu, cpuBefore: cpu };
    assert.equal(await insula("world", "call", id, "greet", '{"name": "you"}'), `${greeting}, you!\n`);
    return taken;
  };

  await installed("Mounted");
  const hurried = await repeat(bench.saves, save);
  await quiet();
  const unhurried = await repeat(bench.saves, async () => {
    const taken = await save();
    await quiet();
    return { ...taken, cpuInAll: used() - taken.cpuBefore };
  });
  await end(dev, "SIGINT");
  await insula("world", "unmount", id);
  const typical = (runs, key) => median(runs.map((each) => each[key]));
  return [
    plain(`A ${name} save is live`, typical(unhurried, "seconds"), "s", goal),
    plain("  processor time until then", typical(unhurried, "cpu"), "s"),
    plain("  with that of preparing for the next", typical(unhurried, "cpuInAll"), "s"),
    plain("  live when saved right after the last", typical(hurried, "seconds"), "s", goal),
  ];
}

export async function measure(bench) {
  const host = new Host(bench, new Home(bench).furnish(await InstantModel.start(bench.scope)));
  await host.start();
  const figures = [];
  for (const language of LANGUAGES) figures.push(...(await measureLanguage(bench, host, language)));
  await host.stop();
  return { about: "from a save under `plugin dev` until the new version serves", figures };
}
