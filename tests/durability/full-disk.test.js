// The disk fills up under a running host, and then has room again.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { Bot, calling, companion } from "../support/bot.js";
import { assertDeliveredOnce } from "../support/delivery.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { results } from "../support/requests.js";
import { SmallDiskBot, privateShell } from "../support/small-disk.js";

const CAUSE = /disk is full|no space left/i;

async function start(t) {
  const shell = privateShell(t);
  if (!shell) return undefined;
  const bot = await SmallDiskBot.prepare(t, { persona: companion() });
  await bot.startIn(shell);
  await bot.mountWebhook();
  return bot;
}

/** Posts a message, and enters it in `acknowledged` if it is. */
async function send(bot, id, acknowledged) {
  const text = `${id} ${"padding ".repeat(100)}`.trim();
  const answer = await bot.hook({ id, text, trigger: "flush" });
  if (answer.status === 202) acknowledged.set(text, answer.body.cursor);
  return answer;
}

/** Gives the first refusal. The store's files may have some room of their own left. */
async function sendUntilRefused(bot, acknowledged) {
  for (let count = 0; count < 1000; count++) {
    const id = `during-${count}`;
    const answer = await send(bot, id, acknowledged);
    if (answer.status !== 202) return { id, ...answer };
  }
  assert.fail("a full disk took every push");
}

test("a full disk refuses pushes with the cause, harms nothing, and work goes on once there is room", async (t) => {
  const sqlite = need(t, "sqlite3");
  const bot = sqlite && (await start(t));
  if (!bot) return;
  const acknowledged = new Map();
  await bot.turnWith((await send(bot, "before", acknowledged)).body.cursor);
  const settings = bot.read("bots/main/bot.toml");

  bot.fill();
  const refused = await sendUntilRefused(bot, acknowledged);
  assert.equal(refused.status, 503);
  assert.match(refused.body.detail, CAUSE);
  assert.match((await bot.request("POST", "/bots/main/chat", { text: "x".repeat(100_000) })).body.detail, CAUSE);
  const mount = await bot.request("PUT", "/bots/main/worlds/plain", { plugin: "plain" });
  assert.match(mount.body.detail, CAUSE);

  bot.makeRoom();
  await bot.turnWith((await send(bot, refused.id, acknowledged)).body.cursor);
  await assertDeliveredOnce(bot, acknowledged);
  assert.equal(bot.read("bots/main/bot.toml"), settings);
  assert.equal(await bot.world("plain"), undefined);
  await bot.rest();

  const copy = await Bot.prepare(t);
  fs.cpSync(bot.path("bots"), copy.path("bots"), { recursive: true });
  const data = copy.path("bots/main/data");
  const database = fs.readdirSync(data).find((name) => fs.existsSync(path.join(data, `${name}-wal`)));
  assert.equal(execFileSync(sqlite, [path.join(data, database), "PRAGMA integrity_check"]).toString(), "ok\n");
  await assertDeliveredOnce(await copy.start(), acknowledged);
});

test("the status shows an alarm while the disk is full, and only then", async (t) => {
  const bot = await start(t);
  if (!bot) return;

  bot.fill();
  await sendUntilRefused(bot, new Map());
  assert.match((await bot.status()).alarms.find((alarm) => alarm.kind === "store").message, CAUSE);

  bot.makeRoom();
  await bot.turn("after", calling("terminal_send", { text: "Here again." }));
  assert.deepEqual((await bot.status()).alarms, []);
});

test("when the disk fills during a model call, everything that reports still answers, with the alarm", async (t) => {
  const bot = await start(t);
  if (!bot) return;
  await bot.api("PUT", "/bots/other", {});
  bot.answer(() => {
    bot.fill();
    return calling("terminal_send", { text: "Done. ".repeat(5000) });
  });
  const cursor = await bot.tell("begin");
  await until("the model's answer to find the disk full", () => CAUSE.test(bot.output));

  const promptly = async (asking) => {
    let answer;
    asking.then((given) => (answer = given)).catch((fault) => (answer = fault));
    return until("an answer while the disk is full", () => answer);
  };
  // The home is mounted where only the host sees it, and `path` leads there.
  const cli = (...words) => bot.cli.call({ home: bot.path(), env: bot.env }, words);
  const storeAlarm = ({ alarms }) => alarms.find(({ kind }) => kind === "store").message;
  assert.match(storeAlarm(await promptly(bot.status())), CAUSE);
  assert.match(storeAlarm((await promptly(bot.api("GET", "/diagnostics"))).bots[0].status), CAUSE);
  const metrics = await promptly(bot.api("GET", "/metrics"));
  assert.match(metrics, /^insula_alarm\{bot="main",kind="store"\} 1$/m);
  assert.match(metrics, /^insula_events_total\{bot="main"\} [1-9]/m);
  assert.match(metrics, /^insula_bot_up\{bot="other"\} 1$/m);
  assert.match((await promptly(cli("status", "--bot", "main"))).stdout, CAUSE);
  const doctor = await promptly(cli("doctor"));
  assert.match(doctor.stdout, /fault +bot main: .*(disk is full|no space left)/i);
  assert.equal(doctor.code, 1);

  bot.makeRoom();
  await bot.turnWith(cursor);
  assert.equal((await bot.events({ source: "terminal" })).filter(({ text }) => text.startsWith("Done.")).length, 1);
  assert.equal(bot.requests.filter((request) => !JSON.stringify(request).includes("Done.")).length, 1);
});

test("a write to Memory on a full disk fails with the cause, and keeps the old text", async (t) => {
  const bot = await start(t);
  if (!bot) return;
  await bot.use("memory_write", { path: "note.md", text: "precious" });

  bot.fill();
  let answer;
  const write = { path: "note.md", text: "cheap" };
  const writing = bot.request("POST", "/bots/main/worlds/persona/tools/memory_write", write);
  writing.then(({ body }) => (answer = JSON.stringify(body))).catch((fault) => (answer = fault.message));

  assert.match(await until("an answer", () => answer), CAUSE);
  assert.equal(bot.read("bots/main/memory/note.md"), "precious");
});

test("a tool's result that finds the disk full is kept until there is room, and the turn goes on", async (t) => {
  const bot = await start(t);
  if (!bot) return;
  await bot.mount("probe", { plugin: "trusted", secrets: { token: "knock" } });
  const result = "long ".repeat(1000);
  const steps = [
    { op: "await", text: "go" },
    { op: "echo", value: result },
  ];
  bot.answer(calling("act", { steps }), calling("terminal_send", { text: "Done." }));
  const cursor = await bot.tell("begin");
  await bot.noted("probe", /^call act main/);

  bot.fill();
  // Unlike an operator's call, a request stores nothing.
  const body = JSON.stringify({ op: "note", text: "go" });
  await fetch(`${bot.url}/hooks/main/probe`, { method: "POST", headers: { authorization: "Bearer knock" }, body });
  await until("the host to find the disk full", () => CAUSE.test(bot.output));
  assert.equal(bot.requests.length, 1);
  bot.makeRoom();

  await bot.turnWith(cursor);
  assert.equal((await bot.events({ source: "terminal" })).at(-1).text, "Done.");
  assert.deepEqual(results(bot.requests.at(-1), "act"), [JSON.stringify([null, result])]);
  assert.equal((await bot.notes("probe")).filter((line) => line === "call act main").length, 1);
});
