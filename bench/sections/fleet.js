// Many idle bots in one host.

import assert from "node:assert/strict";
import { until } from "../../tests/support/host.js";
import { chattyModel } from "../support/chatty-model.js";
import { plain } from "../support/figures.js";
import { Home } from "../support/home.js";
import { Host, PATIENCE_MS } from "../support/host.js";
import { cpuPercent } from "../support/machine.js";
import { digits } from "../support/tables.js";

const TURNS_AT_ONCE = 8;

/** Starts the host, and gives the milliseconds until every bot runs with all its plugins. */
async function startAll(host, count) {
  const began = performance.now();
  await host.start();
  const allRun = async () => {
    const { bots } = await host.api("GET", "/bots");
    for (const { name, error } of bots) assert.ok(!error, `${name} did not start: ${error}`);
    return bots.filter((bot) => bot.persona && bot.worlds === 2 && bot.troubledMounts.length === 0).length === count;
  };
  await until("every bot to run", allRun, PATIENCE_MS);
  return performance.now() - began;
}

async function oneTurnEach(host, bots) {
  const waiting = bots.values();
  const takeTurns = async () => {
    for (const bot of waiting) await host.turn(bot, "Hello");
  };
  await Promise.all(Array.from({ length: TURNS_AT_ONCE }, takeTurns));
}

async function idleFigures(bench, host, when) {
  const { pss, descriptors, threads, mappings } = await host.idleFootprint(bench.quietSeconds);
  return [
    plain(`Memory (PSS) ${when}`, pss, "MiB", 1024),
    plain(`  share of a core over ${bench.idleSeconds} s`, await cpuPercent(host.pid, bench.idleSeconds), "%", 1),
    plain("  descriptors", descriptors, ""),
    plain("  threads", threads, ""),
    plain("  memory mappings", mappings, ""),
  ];
}

export async function measure(bench) {
  const bots = Array.from({ length: bench.bots }, (_, number) => `bot${number}`);
  const model = await chattyModel(bench.scope);
  // Compiling leaves memory behind, which would count in one run and not in the next.
  const compiler = new Host(bench, new Home(bench).furnish(model));
  await compiler.start();
  await compiler.stop();

  const host = new Host(bench, new Home(bench).furnish(model, { bots }));
  const firstStart = await startAll(host, bots.length);
  await oneTurnEach(host, bots);
  const afterTurns = await idleFigures(bench, host, "after a turn each");
  await host.stop();
  const restart = await startAll(host, bots.length);
  const afterRestart = await idleFigures(bench, host, "after a restart");
  await host.stop();
  return {
    about: `${digits(bots.length)} idle bots, each with the companion, the chat and a webhook`,
    figures: [
      ...afterTurns,
      ...afterRestart,
      plain("Restart until every bot runs", restart, "ms"),
      plain("  first start, which makes the databases", firstStart, "ms"),
    ],
  };
}
