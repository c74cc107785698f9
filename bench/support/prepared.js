// What takes long to prepare, and so is kept in the work directory.

import fs from "node:fs";
import path from "node:path";
import { answersFor } from "./answers.js";
import { progress, run } from "./programs.js";
import { writeSample } from "./sample.js";

export const DATABASE = "bots/main/data/bot.sqlite";

/** Gives a directory that belongs to this sample. If it is new, `make` fills it, and it appears whole or not at all. */
export async function kept(bench, kind, name, make) {
  const sample = `${bench.cortico ? "cortico" : "own"}-${bench.events}-${bench.rows}`;
  const directory = path.join(bench.work, kind, sample, name);
  if (!fs.existsSync(directory)) {
    progress(`preparing ${directory}`);
    const draft = bench.scope.directory(path.dirname(directory));
    await make(draft);
    fs.renameSync(draft, directory);
  }
  return directory;
}

export function sample(bench) {
  return kept(bench, "samples", "deployment", (directory) =>
    bench.cortico
      ? run(bench.scope, bench.cortico, ["sample", directory, bench.events, bench.rows])
      : writeSample(directory, bench.events, bench.rows),
  );
}

export async function answers(bench) {
  const directory = await kept(bench, "samples", "answers", async (directory) => {
    fs.writeFileSync(path.join(directory, "answers.json"), JSON.stringify(await answersFor(await sample(bench))));
  });
  return JSON.parse(fs.readFileSync(path.join(directory, "answers.json")));
}

/** Waits for a home's database to reach the disk, so that writing it back does not slow what is timed next. */
export function settle(home) {
  const file = fs.openSync(path.join(home, DATABASE));
  fs.fsyncSync(file);
  fs.closeSync(file);
}

/** Fills a directory with a home whose bot `main` was imported from the sample and has never run. */
export async function copyImportedHome(bench, directory) {
  const imported = await kept(bench, "homes", "imported", async (home) => {
    const words = ["--home", home, "import", "cortico", await sample(bench), "--bot", "main"];
    await run(bench.scope, bench.bin, words, { env: { HOME: home } });
  });
  fs.cpSync(path.join(imported, "bots"), path.join(directory, "bots"), { recursive: true });
  settle(directory);
}
