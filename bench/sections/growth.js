// Start-up time and idle memory with ten times the history.

import assert from "node:assert/strict";
import fs from "node:fs";
import { chattyModel } from "../support/chatty-model.js";
import { addPastTurns, countRows, multiplyHistory } from "../support/enlarge.js";
import { median, repeat, within } from "../support/figures.js";
import { Home } from "../support/home.js";
import { Host } from "../support/host.js";
import { copyImportedHome, DATABASE, kept, settle } from "../support/prepared.js";
import { TIMEZONE } from "../support/sample.js";

const TIMES = 10;
const EVENTS_A_TURN = 50;
/** More than this counts as growth, and less as noise. */
const TOLERANCE = 1.2;

async function homeWithOneTurn(bench, model) {
  const host = new Host(bench, new Home(bench).furnish(model));
  await host.start();
  await host.turn("main", "Hello");
  await host.stop();
  return host.home.directory;
}

/** A host that has had a turn on that many times the sample, and is stopped. */
async function hostWith(bench, model, times) {
  const directory = await kept(bench, "homes", `times-${times}`, async (home) => {
    await copyImportedHome(bench, home);
    if (times > 1) await multiplyHistory(bench, home, times);
    await addPastTurns(
      bench,
      home,
      await homeWithOneTurn(bench, model),
      Math.ceil(bench.events / EVENTS_A_TURN) * times,
    );
    settle(home);
  });
  const host = new Host(bench, new Home(bench, { directory }).furnish(model, { timezone: TIMEZONE }));
  await host.start();
  const cursor = await host.wake("main", "Hello");
  await host.rest("main", cursor);
  assert.ok(cursor > bench.events * times, `the host sees only ${cursor} events in ${directory}`);
  const { calls } = (await host.api("GET", "/bots/main/usage?bucket=month")).totals;
  assert.ok(calls > bench.rows * times, `the host sees only ${calls} usage rows in ${directory}`);
  await host.stop();
  return host;
}

async function startTime(host) {
  const ms = await host.start();
  await host.stop();
  return ms;
}

async function atRest(bench, host) {
  await host.start();
  await host.turn("main", "Hello again");
  const { pss } = await host.idleFootprint(bench.quietSeconds);
  await host.stop();
  const mib = fs.statSync(host.home.path(DATABASE)).size / 2 ** 20;
  return { pss, mib, ...(await countRows(bench, host.home.directory)) };
}

export async function measure(bench) {
  const model = await chattyModel(bench.scope);
  const [short, long] = [await hostWith(bench, model, 1), await hostWith(bench, model, TIMES)];
  // In turns, so that a busy moment of the machine falls on both.
  const starts = await repeat(bench.repeats, async () => [await startTime(long), await startTime(short)]);
  const [ready, readyBefore] = [0, 1].map((side) => median(starts.map((pair) => pair[side])));
  const [before, after] = [await atRest(bench, short), await atRest(bench, long)];
  const compare = (work, name, unit, cost) => within(work, after[name], unit, before[name], cost);
  return {
    about: `${TIMES} times the history, beside the sample`,
    baseline: "The sample",
    figures: [
      within("Restart until ready", ready, "ms", readyBefore, TOLERANCE),
      compare("Idle memory (PSS)", "pss", "MiB", TOLERANCE),
      compare("Size of the database", "mib", "MiB"),
      compare("  events", "events", ""),
      compare("  usage rows", "usage", ""),
      compare("  rows of the transcript", "transcript", ""),
      compare("  rows of the tool log", "tool_log", ""),
    ],
  };
}
