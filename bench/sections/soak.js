// Steady load with provider faults, upgrades and handoffs, to see whether anything piles up.

import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { until } from "../../tests/support/host.js";
import { withManifest } from "../../tests/support/plugins.js";
import { audit } from "../support/audit.js";
import { chattyModel } from "../support/chatty-model.js";
import { median, plain } from "../support/figures.js";
import { Home } from "../support/home.js";
import { Host, PATIENCE_MS } from "../support/host.js";
import { cpuPercent, footprint } from "../support/machine.js";

const BOTS = ["bot0", "bot1", "bot2"];
const EVENT_EVERY_MS = 500;
const HANDOFF_EVERY_MS = 20_000;
const UPGRADE_EVERY_MS = 30_000;
const SAMPLES_A_TENTH = 20;
const WARM_UP_TENTHS = 2;
const REQUESTS_A_FAULT = 40;
const FAULTS = {
  "status 500": () => ({ status: 500, error: { message: "The server had a problem." } }),
  "status 429": () => ({ status: 429, error: { message: "Too many requests." } }),
  "cut streams": (stream) => {
    stream.text("This answer breaks o");
    stream.cut();
    return {};
  },
};

/** Gives a fault for the first few requests and then now and again, each kind in turn, and counts them in `counts`. */
function faults(counts) {
  const kinds = Object.keys(FAULTS);
  let [requests, made] = [0, 0];
  return (stream) => {
    if (++requests > kinds.length && requests % REQUESTS_A_FAULT !== 0) return undefined;
    const kind = kinds[made++ % kinds.length];
    counts[kind]++;
    return FAULTS[kind](stream);
  };
}

/** Writes a version of the webhook World, under an id that a file can have. Gives its digest. */
function dropIn(bench, home, version) {
  const manifest = [
    `api = 1\nkind = "world"\nid = "relay"\nversion = "1.0.${version}"`,
    'grants.inbound = { bearer = "token" }\nsecrets.token = { required = true }',
    // So that each upgrade is compiled, even where the cache is from an earlier run.
    version > 0 ? `# ${randomUUID()}` : "",
  ];
  const wasm = withManifest(fs.readFileSync(path.join(bench.plugins, "webhook.wasm")), manifest.join("\n"));
  home.write("plugins/relay.wasm", wasm);
  return createHash("sha256").update(wasm).digest("hex");
}

async function upgrade(bench, host, version) {
  const wanted = dropIn(bench, host.home, version);
  for (const bot of BOTS) {
    const serves = async () => {
      const { digest, state } = await host.api("GET", `/bots/${bot}/worlds/webhook`);
      return digest?.endsWith(wanted) && state === "running";
    };
    await until(`version ${version} to serve in ${bot}`, serves, PATIENCE_MS);
  }
}

/** Does `work` in the middle of each period of the run, or at once if it is behind, and gives the results. */
async function every(periodMs, { began, ms }, work) {
  const [periods, results] = [Math.max(1, Math.round(ms / periodMs)), []];
  for (let period = 0; period < periods; period++) {
    await delay(Math.max(0, began + ((period + 0.5) * ms) / periods - performance.now()));
    results.push(await work(period));
  }
  return results;
}

function byTenths(samples) {
  return Array.from({ length: 10 }, (_, tenth) => {
    const own = samples.slice(tenth * SAMPLES_A_TENTH, (tenth + 1) * SAMPLES_A_TENTH);
    const middle = (name) => median(own.map((sample) => sample[name]));
    return {
      Tenth: tenth + 1,
      "PSS, MiB": middle("pss"),
      "Anonymous, MiB": middle("anonymous"),
      Descriptors: middle("descriptors"),
      Threads: middle("threads"),
      Mappings: middle("mappings"),
    };
  });
}

function growthFigures(series) {
  const [warm, last] = [series[WARM_UP_TENTHS], series.at(-1)];
  const percent = (name) => (last[name] / warm[name] - 1) * 100;
  return [
    plain(`Growth from tenth ${warm.Tenth} to the last: memory (PSS)`, percent("PSS, MiB"), "%", 10),
    plain("  anonymous memory", percent("Anonymous, MiB"), "%", 10),
    plain("  memory mappings", percent("Mappings"), "%", 10),
    plain("  descriptors", last.Descriptors - warm.Descriptors, "", 4),
    plain("  threads", last.Threads - warm.Threads, "", 4),
  ];
}

export async function measure(bench) {
  const faultCounts = Object.fromEntries(Object.keys(FAULTS).map((kind) => [kind, 0]));
  const model = await chattyModel(bench.scope, faults(faultCounts));
  const home = new Home(bench).furnish(model, { bots: BOTS, mount: 'plugin = "relay"\nfile = "relay.wasm"' });
  const host = new Host(bench, home);
  dropIn(bench, home, 0);
  await host.start();
  // Without the memory that compiling may have left.
  await host.restart();

  const run = { began: performance.now(), ms: bench.soakMinutes * 60_000 };
  const send = (bot) =>
    every(EVENT_EVERY_MS, run, async (number) => {
      const text = `Message ${number}: ${"some words to fill the context with ".repeat(4)}`;
      return { text, cursor: await host.wake(bot, text) };
    });
  const [accepted, samples, upgrades, cpu] = await Promise.all([
    Promise.all(BOTS.map(send)),
    every(run.ms / (10 * SAMPLES_A_TENTH), run, () => footprint(host.pid)),
    every(UPGRADE_EVERY_MS, run, (number) => upgrade(bench, host, number + 1)),
    cpuPercent(host.pid, run.ms / 1000),
    every(HANDOFF_EVERY_MS, run, (number) => host.api("POST", `/bots/${BOTS[number % BOTS.length]}/handoff`)),
  ]);

  const totals = { turns: 0, handoffs: 0, failed: 0 };
  for (const [number, bot] of BOTS.entries()) {
    await host.rest(bot, accepted[number].at(-1).cursor);
    const { turns, handoffs } = await audit(host, bot, accepted[number]);
    totals.turns += turns;
    totals.handoffs += handoffs;
    totals.failed += (await host.api("GET", `/bots/${bot}/usage`)).failed.calls;
  }
  await host.stop();
  const faultsMade = Object.values(faultCounts).reduce((sum, count) => sum + count);
  assert.ok(totals.failed >= faultsMade, `the ledgers have ${totals.failed} failed calls for ${faultsMade} faults`);
  assert.ok(totals.handoffs > 0, "no handoff took place");

  const series = byTenths(samples);
  return {
    about: `${bench.soakMinutes} minutes of load on ${BOTS.length} bots`,
    figures: [
      ...growthFigures(series),
      plain("Events accepted, each stored and delivered once", accepted.flat().length, ""),
      plain("Turns", totals.turns, ""),
      plain("Failed model calls in the ledgers", totals.failed, ""),
      ...Object.entries(faultCounts).map(([kind, count]) => plain(`  ${kind}`, count, "")),
      plain("Upgrades, each of every bot's webhook", upgrades.length, ""),
      plain("Handoffs", totals.handoffs, ""),
      plain("Share of a core that the host used", cpu, "%"),
    ],
    series,
  };
}
