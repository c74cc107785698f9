// Start-up, idle memory and the way from a webhook to the model, beside OpenClaw.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { median, p95, plain, repeat, versus } from "../support/figures.js";
import { Home } from "../support/home.js";
import { Host } from "../support/host.js";
import { InstantModel } from "../support/instant-model.js";
import { figuresOf, progress } from "../support/programs.js";

const WARM_UP_MESSAGES = 3;
const PAUSE_MS = 250;

/** One whole turn. Gives the time until the model had the message, and the size of that request. */
async function message(host, model) {
  const text = `Message ${randomUUID()}`;
  const arrival = model.arrivalOf(text);
  const sent = performance.now();
  const [{ at, bytes }, cursor] = await Promise.all([arrival, host.wake("main", text)]);
  await host.rest("main", cursor);
  return { ms: at - sent, bytes };
}

async function firstStart(bench, model) {
  const host = new Host(bench, new Home(bench, { ownCache: true }).furnish(model));
  const ms = await host.start();
  await message(host, model);
  const { pss } = await host.idleFootprint(bench.quietSeconds);
  await host.stop();
  return { ms, pss };
}

async function openclaw(bench) {
  progress("running OpenClaw's baseline");
  const work = bench.openclawWork ?? path.join(bench.work, "openclaw");
  const words = [work, "--runs", bench.openclawRuns, "--messages", bench.messages];
  return figuresOf(bench.scope, bench.openclaw, words, ({ runs }) => ({
    firstStart: median(runs.map((run) => run.first_start_s * 1000)),
    restart: median(runs.map((run) => run.restart_s * 1000)),
    firstMessage: median(runs.map((run) => run.first_message_ms)),
    pss: median(runs.map((run) => run.idle.pss_mib)),
    median: median(runs.map((run) => run.hooks_agent_ms.median)),
    p95: median(runs.map((run) => run.hooks_agent_ms.p95)),
  }));
}

export async function measure(bench) {
  const model = await InstantModel.start(bench.scope);
  const firstStarts = await repeat(bench.firstStarts, () => firstStart(bench, model));
  const host = new Host(bench, new Home(bench).furnish(model));
  await host.start();
  await message(host, model);
  const restarts = await repeat(bench.repeats, async () => ({
    ready: await host.restart(),
    firstMessage: (await message(host, model)).ms,
  }));
  const { pss } = await host.idleFootprint(bench.quietSeconds);
  const messages = await repeat(WARM_UP_MESSAGES + bench.messages, async () => {
    await delay(PAUSE_MS);
    return message(host, model);
  });
  await host.stop();

  const theirs = bench.openclaw ? await openclaw(bench) : {};
  const measured = messages.slice(WARM_UP_MESSAGES);
  const times = measured.map(({ ms }) => ms);
  const ofRestarts = (name) => median(restarts.map((restart) => restart[name]));
  const ofFirstStarts = (name) => median(firstStarts.map((start) => start[name]));
  const caveat = ". OpenClaw does more by default than a bare bot, and sends requests of about 60 KB";
  return {
    about: `one bot and an instant model${bench.openclaw ? caveat : ""}`,
    baseline: "OpenClaw",
    figures: [
      versus("Restart until ready", ofRestarts("ready"), "ms", theirs.restart, 100),
      bench.firstStarts && versus("  first start, with an empty cache", ofFirstStarts("ms"), "ms", theirs.firstStart),
      versus("Idle memory (PSS)", pss, "MiB", theirs.pss, 30),
      bench.firstStarts && versus("  after a first start", ofFirstStarts("pss"), "MiB", theirs.pss),
      versus("Webhook until the model has the request, median", median(times), "ms", theirs.median, 40),
      versus("  95th percentile", p95(times), "ms", theirs.p95),
      versus("  first message after a restart", ofRestarts("firstMessage"), "ms", theirs.firstMessage),
      plain("Size of the request, median", median(measured.map(({ bytes }) => bytes)), "bytes"),
      plain("Size of the binary", fs.statSync(bench.bin).size / 2 ** 20, "MiB"),
    ].filter(Boolean),
  };
}
