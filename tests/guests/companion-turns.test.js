// The companion's prompts, notices, round caps and cognition.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, companion, world } from "../support/bot.js";
import { until } from "../support/host.js";
import { frames, newest, results, textOf, toolNames } from "../support/requests.js";

const start = (t, config, more) => Bot.start(t, { persona: companion(config), ...more });
const stored = (bot, type) => until(type, async () => (await bot.events()).find((event) => event.type === type));

test("notices of a restart and of a new World wait for the next batch", async (t) => {
  const bot = await start(t);
  await bot.turn("hello", { text: "hm" });

  await bot.restart();
  await stored(bot, "persona.restarted");
  await bot.mount("plain");
  await stored(bot, "persona.world-changed");
  await bot.turn("anything new?");

  assert.equal(bot.requests.length, 2);
  assert.match(newest(bot.requests[1]), /was restarted[^]*World \[plain\] was mounted[^]*anything new\?/);
});

test("a recovery is reported with the next batch", async (t) => {
  const bot = await start(t);
  await bot.turn("hello", { status: 500, error: { message: "down" } }, { text: "hm" });
  await stored(bot, "persona.recovered");

  await bot.turn("all well?");

  assert.equal(bot.requests.length, 3);
  assert.match(newest(bot.requests[2]), /could not be reached .*\(1 failed/);
});

test("a turn is told to finish after 6 rounds, and ends after 12", async (t) => {
  const bot = await start(t);
  bot.model.script = () => calling("memory_list");

  const last = await bot.turn("keep going");

  assert.equal(bot.requests.length, 12);
  const hinted = results(last, "memory_list").flatMap((text, index) => (/running long/.test(text) ? index + 1 : []));
  assert.deepEqual(hinted, [6]);
  assert.equal((await bot.status()).lastTurn.outcome, "capped");
});

test("with the reminder on, an unsent reply earns one reminder, and a sent one none", async (t) => {
  const bot = await start(t, { send_reminder: true });
  await bot.turn("first", calling("terminal_send", { text: "Sent." }), { text: "Done." });

  await bot.turn("second", { text: "Unsent.", calls: [["end_turn", {}]] }, { text: "Still unsent." });
  await bot.turnWith((await stored(bot, "persona.send-reminder")).cursor);
  await bot.turn("third", { text: "Sent by the host." });
  const last = await bot.turn("fourth");

  assert.match(newest(bot.requests[3]), /Nobody saw the text.*terminal_send/);
  assert.equal(textOf(last).match(/Nobody saw/g).length, 1);
});

test("by default an unsent reply earns no reminder", async (t) => {
  const bot = await start(t);

  await bot.turn("first", { text: "Unsent.", calls: [["end_turn", {}]] });

  assert.doesNotMatch(textOf(await bot.turn("second")), /Nobody saw/);
});

test("an edited prompt applies at once and after a restart, an empty one says nothing, and both reset", async (t) => {
  const bot = await start(t);
  const route = (key) => `/bots/main/prompts/persona/${key}`;

  await bot.api("PUT", route("core"), { text: "Du bist {{name}}. {{unknown}}" });
  await bot.api("PUT", route("time"), { text: "" });
  assert.match(textOf(await bot.turn("one"), "system"), /^Du bist main\. \{\{unknown\}\}/);
  await bot.restart();
  const edited = await bot.turn("two");
  assert.match(textOf(edited, "system"), /^Du bist main/);
  assert.doesNotMatch(textOf(edited, "user"), /It is /);

  for (const key of ["core", "time"]) await bot.api("DELETE", route(key));
  const reset = await bot.turn("three");
  assert.match(textOf(reset, "system"), /^You are main/);
  assert.match(textOf(reset, "user"), /It is .*\(UTC\)/);
});

test("a World's brief is thought over as data, with its tools and with Memory to read", async (t) => {
  const files = { "bots/main/memory/door.md": "The door is green." };
  const bot = await start(t, {}, { files, worlds: { probe: world("trusted") } });
  const calls = [
    ["memory_read", { path: "door.md" }],
    ["memory_write", { path: "door.md", text: "red" }],
    ["act", { op: "echo", value: "knock" }],
  ];
  bot.answer({ calls }, { text: "Green." });

  assert.equal(await bot.act("probe", { op: "think", text: "Which colour?", tools: ["act"] }), "Green.");

  const last = bot.requests[1];
  assert.match(textOf(last, "system"), /I am a companion/);
  assert.deepEqual(frames(last), ["[probe] Which colour?"]);
  assert.deepEqual(toolNames(last).sort(), ["act", "memory_glob", "memory_grep", "memory_list", "memory_read"]);
  assert.deepEqual([...results(last, "memory_read"), ...results(last, "act")], ["The door is green.", '"knock"']);
  assert.equal(bot.read("bots/main/memory/door.md"), "The door is green.");
});

test("cognition can be switched off", async (t) => {
  const bot = await start(t, { cognition: false }, { worlds: { probe: world("trusted") } });

  assert.match(await bot.refusal("probe", { op: "think", text: "Which colour?" }), /^Denied.*cognition/);
  assert.deepEqual(bot.requests, []);
});
