// One bot falls asleep whenever it can, and is woken in every way. The parts share its home and its session.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { Bot, calling, companion } from "../support/bot.js";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { sized } from "../support/length.js";
import { need } from "../support/needs.js";
import { manifest, plugin, withManifest } from "../support/plugins.js";
import { newest, textOf } from "../support/requests.js";
import { HAS_PROC } from "../support/time.js";
import { digestOf } from "../support/versions.js";
import { FakeIrc } from "../worlds/support/fake-irc.js";

const NOTE = "bots/main/data/asleep.json";
const TOKEN = "token-for-senders";
const WEBHOOK = { approved: ["inbound:token", "secret:token"], wakes_per_minute: 10_000 };
const AT_ONCE = { sleep_after_seconds: 0 };

class Sleepy extends Bot {
  usualAnswer = calling("end_turn");

  async isAsleep() {
    return (await this.api("GET", "/bots")).bots[0].asleep;
  }

  /** Gives what tells this sleep from any other. */
  sleeps() {
    return until("the bot to fall asleep", () => this.sleep());
  }

  sleep() {
    const facts = fs.statSync(this.path(NOTE), { bigint: true, throwIfNoEntry: false });
    return facts?.size > 0 && `${facts.ino} ${facts.mtimeNs}`;
  }

  /** Without asking the bot, which would wake it. */
  wokeSince(sleep) {
    return until("the bot to wake and sleep again", () => this.sleep() && this.sleep() !== sleep);
  }

  async hooked(text) {
    assert.equal((await this.hook({ text, trigger: "flush" })).status, 202);
    return this.requestWith(text);
  }

  /** How many files of the bot's are open, and how many directories of any kind are watched. */
  holdings() {
    const read = (how, path) => {
      try {
        return how(`/proc/${this.pid}/${path}`, "utf8");
      } catch {
        return "";
      }
    };
    const numbers = fs.readdirSync(`/proc/${this.pid}/fd`);
    return {
      files: numbers.filter((number) => read(fs.readlinkSync, `fd/${number}`).includes("/bots/main")).length,
      watches: numbers.flatMap((number) => read(fs.readFileSync, `fdinfo/${number}`).match(/^inotify/gm) ?? []).length,
    };
  }
}

function assertUnnoticed(next, last, text) {
  assert.deepEqual(next.messages.slice(0, last.messages.length), last.messages);
  assert.deepEqual(next.tools, last.tools);
  assert.match(newest(next), text);
  assert.doesNotMatch(newest(next), /restart|mounted/i);
}

test("a bot that sleeps", async (t) => {
  const bot = await Sleepy.start(t, {
    persona: companion(),
    worlds: { webhook: WEBHOOK },
    conversations: AT_ONCE,
    batching: { quiet_gap_ms: 0 },
    files: { "secrets.env": `main.webhook.token=${TOKEN}\n` },
  });
  let last = await bot.hooked("The first of all.");
  const wakesUnnoticed = async (text, wake = () => bot.hooked(text)) => {
    await wake();
    const next = await bot.requestWith(text);
    assertUnnoticed(next, last, new RegExp(text));
    last = next;
    return bot.sleeps();
  };

  await t.test("holds no file and no watch, and has them while a stream is open", { skip: !HAS_PROC }, async () => {
    await bot.sleeps();
    assert.deepEqual(bot.holdings(), { files: 0, watches: 3 });
    const stream = await fetch(`${bot.url}/api/v1/bots/main/stream`, {
      headers: { authorization: `Bearer ${bot.token}` },
    });
    await delay(150);
    const { files, watches } = bot.holdings();
    assert.ok(files > 0 && watches > 3 && !(await bot.isAsleep()) && !bot.sleep());
    await stream.body.cancel();
    await bot.sleeps();
    assert.deepEqual(bot.holdings(), { files: 0, watches: 3 });
  });

  await t.test("wakes for a hook, a line and a timer, and the model notices nothing", async () => {
    await wakesUnnoticed("By hook.");
    await wakesUnnoticed("By chat.", () => bot.tell("By chat."));
    await wakesUnnoticed("By timer.", async () => {
      await bot.use("alarm_set", { note: "By timer.", in_minutes: 0.01 });
      await bot.sleeps();
    });
  });

  await t.test("sleeps on through lists, reports, a backup, an export and strangers", async () => {
    const sleep = await bot.sleeps();
    for (const route of ["/bots", "/metrics", "/diagnostics", "/plugins", "/host"]) await bot.api("GET", route);
    await works(bot, ["backup", bot.path("backup.tar.gz")]);
    await works(bot, ["export", bot.path("exported")]);
    assert.match((await bot.cli(["doctor"])).stdout, /^ok +bot main: asleep$/m);
    const stranger = (world, token) =>
      fetch(`${bot.url}/hooks/main/${world}`, { method: "POST", headers: { authorization: `Bearer ${token}` } });
    assert.equal((await stranger("webhook", "a-guess")).status, 401);
    for (const world of ["terminal", "persona", "other"]) assert.equal((await stranger(world, TOKEN)).status, 404);
    assert.equal((await bot.request("DELETE", "/providers/mock")).status, 409);
    assert.equal(bot.sleep(), sleep);
  });

  await t.test("sleeps on in an exact copy of the home, and starts from the backup", async (t) => {
    const [copied, restored] = [new Sleepy(t), new Sleepy(t)];
    const parts = ["bots", "insula.toml", "secrets.env"].map((part) => bot.path(part));
    execFileSync("cp", ["-a", ...parts, copied.home]);
    await works(restored, ["restore", bot.path("backup.tar.gz")]);
    assert.ok(!restored.sleep());
    const sleep = copied.sleep();
    await Promise.all([copied.start(), restored.start()]);
    assert.equal(copied.sleep(), sleep);
    copied.model = restored.model = bot.model;
    assertUnnoticed(await copied.hooked("To the copy."), last, /To the copy/);
    assert.match(textOf(await restored.hooked("To the restored.")), /By timer[^]*restarted/);
  });

  await t.test("loses no request that comes while it falls asleep", async () => {
    const texts = Array.from({ length: sized(12, 300) }, (_, number) => `Racer ${number}.`);
    for (const [number, text] of texts.entries()) {
      await delay((number * 7) % 40);
      const [{ status }] = await Promise.all([bot.hook({ text, trigger: "piggyback" }), number % 3 || bot.status()]);
      assert.equal(status, 202);
    }
    await wakesUnnoticed("The race is over.");
    assert.deepEqual(textOf(last).match(/Racer \d+\./g), texts);
  });

  await t.test("sleeps on through a kill and a restart, and its timer still rings", async () => {
    await wakesUnnoticed("After the kill.", async () => {
      const sleep = await bot.sleeps();
      await bot.restart("SIGKILL");
      assert.ok((await bot.isAsleep()) && bot.sleep() === sleep);
      await bot.use("alarm_set", { note: "After the kill.", in_minutes: 0.01 });
      await bot.sleeps();
      await bot.restart();
    });
  });

  await t.test("loses no event and no timer to a kill while it wakes or falls asleep", async () => {
    for (let round = 0; round < sized(1, 60); round++) {
      await bot.use("alarm_set", { note: `Alarm ${round}.`, in_minutes: 0.005 });
      const sending = bot.hook({ text: `Event ${round}.`, trigger: "flush" }).catch(() => undefined);
      await delay((round * 37 + 50) % 450);
      await bot.restart("SIGKILL");
      if ((await sending)?.status === 202) await bot.requestWith(`Event ${round}.`);
      await bot.requestWith(`Alarm ${round}.`);
      await bot.sleeps();
    }
    last = await bot.hooked("The kills are over.");
    const heard = textOf(last).match(/Event \d+\./g) ?? [];
    assert.deepEqual(heard, [...new Set(heard)]);
  });

  await t.test("is tried again if it cannot be woken", async () => {
    await bot.sleeps();
    const [file, aside] = [bot.path("bots/main/data/bot.sqlite"), bot.path("aside")];
    fs.renameSync(file, aside);
    assert.equal((await bot.hook({ text: "To no avail." })).status, 503);
    await bot.problem(/bot\.sqlite is missing/);
    fs.renameSync(aside, file);
    await bot.problem();
    await wakesUnnoticed("Found again.");

    // What may pass is waited for.
    fs.renameSync(bot.path("bots/main/memory"), aside);
    bot.write("bots/main/memory", "In the way.");
    const waking = wakesUnnoticed("Worth the wait.");
    await bot.problem(/main\/memory/);
    fs.rmSync(bot.path("bots/main/memory"));
    fs.renameSync(aside, bot.path("bots/main/memory"));
    await waking;
    await bot.problem();
  });

  await t.test("wakes for its retention when that is due", async (t) => {
    const sqlite = need(t, "sqlite3");
    if (!sqlite) return;
    const sleep = await bot.sleeps();
    bot.configure({ retention: { events_days: 1 } });
    await bot.wokeSince(sleep);
    await bot.stop();
    const note = JSON.parse(bot.read(NOTE));
    assert.equal(note.retention_at - note.retained_at, 86_400_000);

    // Two days pass. The note is made to agree with the database, so that the bot does not start in full.
    const file = bot.path("bots/main/data/bot.sqlite");
    const stampOf = () => fs.statSync(file, { bigint: true }).mtimeNs;
    const before = stampOf();
    execFileSync(sqlite, [file, `UPDATE events SET ts = ts - ${2 * 86_400_000} WHERE text LIKE '%first of all%'`]);
    const aged = { retained_at: note.retained_at - 2 * 86_400_000, retention_at: note.retention_at - 2 * 86_400_000 };
    bot.write(NOTE, JSON.stringify({ ...note, ...aged, database: note.database.replace(before, stampOf()) }));
    const from = bot.output.length;
    await bot.start();
    await until("the old event to go", () => /deleted 1 rows of Events/.test(bot.output.slice(from)));
    await wakesUnnoticed("Two days on.");
  });

  await t.test("reports a bad edit unasked, and wakes with the settings that it had", async () => {
    bot.write("bots/main/bot.toml", "provider = [");
    await bot.problem(/bot\.toml/);
    await until("the bot to fall asleep", () => bot.isAsleep());
    await bot.hooked("In spite of the edit.");
    await bot.problem(/bot\.toml/);
    bot.configure({});
    await bot.problem();
    await bot.sleeps();
  });

  await t.test("takes up a new World, token, prompt and constitution before the next request", async () => {
    await bot.api("PUT", "/secrets/main.second.token", { value: "another-token" });
    await bot.sleeps();
    bot.configure({ worlds: { webhook: WEBHOOK, second: { plugin: "webhook", ...WEBHOOK } } });
    const headers = { authorization: "Bearer another-token" };
    const body = JSON.stringify({ text: "Through the second.", trigger: "flush" });
    assert.equal((await fetch(`${bot.url}/hooks/main/second`, { method: "POST", headers, body })).status, 202);
    await bot.requestWith("Through the second.");
    await bot.sleeps();
    bot.write("bots/main/memory/CONSTITUTION.md", "Be as brief as a wren.");
    assert.match(textOf(await bot.hooked("With a constitution."), "system"), /brief as a wren/);
    await bot.sleeps();
    bot.write("bots/main/prompts/second/world.md", "These come from the heron.");
    assert.match(textOf(await bot.hooked("With a prompt."), "system"), /from the heron/);
  });

  await t.test("starts in full if its settings or its database changed while the host was down", async () => {
    const stale = (await bot.sleeps()) && bot.read(NOTE);
    await bot.use("alarm_set", { note: "Unknown to the note.", in_minutes: 0.01 });
    await bot.kill();
    bot.write(NOTE, stale);
    await bot.start();
    await bot.requestWith("Unknown to the note.");

    await bot.sleeps();
    await bot.stop();
    bot.configure({ conversations: { ...AT_ONCE, bot_sleeps: false } });
    await bot.start();
    await delay(150);
    assert.ok(!(await bot.isAsleep()) && !bot.sleep());
    bot.configure({ conversations: AT_ONCE });
    await bot.sleeps();
  });

  await t.test("stays up while a chat World is connected", async (t) => {
    const fake = await FakeIrc.start(t);
    const { config, secrets } = fake.mount;
    await bot.mount("irc", { config, secrets });
    await until("the bot to join", () => fake.client?.channels.size > 0);
    await bot.rest();
    await delay(300);
    assert.ok(!(await bot.isAsleep()) && !fake.client.socket.destroyed);
    await bot.api("DELETE", "/bots/main/worlds/irc");
    await bot.sleeps();
  });

  await t.test("can be removed", async () => {
    const { movedTo } = await bot.api("DELETE", "/bots/main");
    assert.ok(fs.existsSync(`${movedTo}/data/bot.sqlite`) && !fs.existsSync(bot.path("bots/main")));
    assert.equal((await bot.hook({ text: "Anybody?" })).status, 404);
  });
});

test("a sleeping bot's plugin is upgraded, and one that fails is tried only once", async (t) => {
  const version = (word, on = "{}") => {
    const settings = `{ type = "object", properties = { word.default = "${word}", on.default = ${on} } }`;
    return withManifest(plugin("probe_world"), `${manifest("probe")}sleeps = true\nsettings = ${settings}\n`);
  };
  const [second, failing] = [
    version("second"),
    version("failing", '{ start = [{ op = "fail", text = "not today" }] }'),
  ];
  const bot = await Sleepy.start(t, {
    persona: companion(),
    conversations: AT_ONCE,
    worlds: { probe: { file: "probe.wasm" } },
    files: { "plugins/probe.wasm": version("first") },
  });
  const listed = async () => (await bot.api("GET", "/plugins")).plugins.find(({ id }) => id === "probe");
  const sleep = await bot.sleeps();
  assert.deepEqual((await listed()).mounts, ["main/probe"]);
  bot.write("plugins/probe.wasm", second);
  await bot.wokeSince(sleep);
  assert.equal(digestOf(fs.readFileSync(bot.path("bots/main/data/versions/probe/serving.wasm"))), digestOf(second));

  bot.write("plugins/probe.wasm", failing);
  const isHeldAsleep = async () =>
    (await bot.isAsleep()) && (await listed()).heldBack[0]?.update?.obstacle === "failed";
  await until("the bot to sleep on with the old version", isHeldAsleep);
  const world = await bot.get("worlds/probe");
  assert.deepEqual([world.state, world.digest.endsWith(digestOf(second))], ["running", true]);
  await until("the bot to sleep again", isHeldAsleep);
  assert.equal(bot.output.match(/old version goes on serving/g).length, 1);
});
