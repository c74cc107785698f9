// Many sleeping bots in one host, under the usual limit on descriptors.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { until } from "../../tests/support/host.js";
import { median, plain, repeat } from "../support/figures.js";
import { Home } from "../support/home.js";
import { Host, PATIENCE_MS } from "../support/host.js";
import { InstantModel } from "../support/instant-model.js";
import { cpuPercent } from "../support/machine.js";
import { progress } from "../support/programs.js";
import { digits } from "../support/tables.js";
import { SLEEP_AFTER_SECONDS, sideBySide, timeMessage, wakingFigures } from "../support/waking.js";

const UNDER_THE_LIMIT = ["/bin/sh", "-c", 'ulimit -n 1024 && exec "$0" "$@"'];
const FIRST_WORDS = "The words from before the sleep.";
const COPIES_A_COMMAND = 100;
const WAKES_AT_ONCE = 8;

const noteOf = (home, bot) => home.path(`bots/${bot}/data/asleep.json`);

/** Leaves the bot `main` as it is when it has had a turn and fallen asleep. */
async function putToSleep(host) {
  await host.start();
  await host.turn("main", FIRST_WORDS);
  await until("the bot to fall asleep", () => fs.existsSync(noteOf(host.home, "main")), PATIENCE_MS);
  await host.stop();
}

/** Replaces `main` with whole copies of it. `cp` keeps the exact times of files, on which a note depends. */
function multiply(home, bots) {
  const copy = (from, to) => execFileSync("cp", ["-a", "--reflink=never", home.path(from), home.path(to)]);
  fs.mkdirSync(home.path("stock"));
  for (let number = 0; number < Math.min(COPIES_A_COMMAND, bots.length); number++) copy("bots/main", `stock/${number}`);
  for (let first = 0; first < bots.length; first += COPIES_A_COMMAND) {
    copy("stock", "batch");
    for (const [number, bot] of bots.slice(first, first + COPIES_A_COMMAND).entries()) {
      fs.renameSync(home.path(`batch/${number}`), home.path(`bots/${bot}`));
    }
    fs.rmSync(home.path("batch"), { recursive: true });
  }
  for (const spare of ["stock", "bots/main"]) fs.rmSync(home.path(spare), { recursive: true });
  // So that writing all this back does not slow what is timed.
  execFileSync("sync", ["--file-system", home.directory]);
}

async function assertAllAsleep(host, count) {
  const { bots } = await host.api("GET", "/bots");
  assert.equal(bots.filter((bot) => bot.asleep && bot.worlds === 2).length, count, "not every bot sleeps");
  assert.deepEqual((await host.api("GET", "/host")).problems, []);
}

function watchesOf(pid) {
  const isWatcher = (number) => fs.readlinkSync(`/proc/${pid}/fd/${number}`).includes("inotify");
  const watcher = fs.readdirSync(`/proc/${pid}/fd`).find(isWatcher);
  return fs.readFileSync(`/proc/${pid}/fdinfo/${watcher}`, "utf8").match(/^inotify/gm).length;
}

async function wakeInARow(host, model, bots, sender) {
  const descriptors = () => fs.readdirSync(`/proc/${host.pid}/fd`).length;
  let most = descriptors();
  const watching = setInterval(() => (most = Math.max(most, descriptors())), 100);
  const began = performance.now();
  await sideBySide(WAKES_AT_ONCE, bots, (bot) => timeMessage(model, sender(bot), FIRST_WORDS)).finally(() =>
    clearInterval(watching),
  );
  return [
    plain("Bots woken in a row", bots.length, ""),
    plain("  a second, each with its turn", (bots.length * 1000) / (performance.now() - began), "/s"),
    plain("  descriptors, at the most", most, ""),
  ];
}

export async function measure(bench) {
  const model = await InstantModel.start(bench.scope);
  const home = new Home(bench).furnish(model, { conversations: { sleep_after_seconds: SLEEP_AFTER_SECONDS } });
  const host = new Host(bench, home, UNDER_THE_LIMIT);
  await putToSleep(host);
  progress(`copying a sleeping bot ${digits(bench.sleepers)} times`);
  const tokens = new Map(Array.from({ length: bench.sleepers }, (_, number) => [`bot${number}`, randomUUID()]));
  const bots = [...tokens.keys()];
  multiply(home, bots);
  home.write("secrets.env", bots.map((bot) => `${bot}.webhook.token=${tokens.get(bot)}\n`).join(""));

  await host.start();
  const restarts = await repeat(bench.repeats, () => host.restart());
  const idle = await host.idleFootprint(bench.quietSeconds);
  const [cpu, watches] = [await cpuPercent(host.pid, bench.quietSeconds || 0.1), watchesOf(host.pid)];
  await assertAllAsleep(host, bots.length);

  const sender = (bot) => (text) => host.wake(bot, text, { token: tokens.get(bot) });
  const hasNote = (bot) => fs.existsSync(noteOf(home, bot));
  const target = (bot) => ({ send: sender(bot), earlier: FIRST_WORDS, isAsleep: () => hasNote(bot) });
  const waking = await wakingFigures(model, bots.slice(-bench.messages).map(target), 10);
  const row = await wakeInARow(host, model, bots.slice(0, bench.wakes), sender);
  await until("all to sleep again", () => bots.every(hasNote), PATIENCE_MS);
  const afterwards = await host.idleFootprint(bench.quietSeconds);
  await assertAllAsleep(host, bots.length);
  await host.stop();
  return {
    about: `${digits(bots.length)} sleeping bots, each with the companion, the chat and a webhook, and 1,024 descriptors`,
    figures: [
      plain("Memory (PSS) while all sleep", idle.pss, "MiB", 300),
      plain("  share of a core", cpu, "%"),
      plain("  descriptors", idle.descriptors, ""),
      plain("  watched directories", watches, ""),
      plain("Restart until /healthz, median", median(restarts), "ms", 2000),
      ...waking,
      ...row,
      plain("  memory (PSS) once all sleep again", afterwards.pss, "MiB", 300),
    ],
  };
}
