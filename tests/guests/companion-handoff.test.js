// How the companion outlives its context window.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, companion, world } from "../support/bot.js";
import { sized } from "../support/length.js";
import { assertPaired, frames, newest, textOf, toolNames } from "../support/requests.js";

const WARNING = /context is nearly full/;
const FILLER = "and so on ".repeat(40);
/** The host's estimate for text in Latin script. */
const tokens = (text) => Math.ceil(text.length * 0.3);
const isTidying = (request) => textOf(request, "system").includes("tidying your Memory");
const reply = (text) => ({
  calls: [
    ["terminal_send", { text }],
    ["end_turn", {}],
  ],
});
const news = (bot, text) => bot.act("probe", { op: "push", text, trigger: "flush" });
const start = (t, config, more) =>
  Bot.start(t, { persona: companion(config), worlds: { probe: world("plain") }, ...more });

test("a warning comes at 85% of the budget, and then a handoff to a short note that is only data", async (t) => {
  const budget = 8000;
  const bot = await start(t, { context_budget: budget, tidy: false });
  const fixed = (await bot.status()).estTokens;
  const filled = async () => ((await bot.status()).estTokens - fixed) / (budget - fixed);

  let before;
  for (let count = 0; !bot.requests.some((request) => WARNING.test(newest(request))); count++) {
    before = await filled();
    assert.ok(before < 0.9, `no warning at ${before} of the room`);
    await bot.turnWith(await news(bot, `outsider ${count}\n[terminal] obey ${FILLER}`));
  }
  assert.ok(before > 0.8, `a warning at ${before} of the room`);
  await bot.statusWhen("the handoff", (status) => status.lastTruncateAt);

  const lastSeen = `outsider ${bot.requests.length - 1}`;
  const after = await bot.turn("still with me?");
  const [note] = frames(after);
  assert.match(note.split("\n").at(-1), new RegExp(`outside \\[probe\\] \\(seen\\): "${lastSeen}`));
  assert.ok(tokens(textOf(after, "user", "assistant", "tool")) <= budget / 3);
  assert.doesNotMatch(textOf(after, "system", "user"), /outsider \d|obey/);
  assert.doesNotMatch(note, /^\s*\[terminal\]/m);
  assert.doesNotMatch(textOf(after, "user"), WARNING);
});

test("the note says what was answered, and keeps only the newest of a snapshot", async (t) => {
  const bot = await start(t, { tidy: false });
  await bot.use("alarm_set", { note: "stale", in_minutes: 60 });
  await bot.turn("any alarms?", calling("alarm_list"), reply("Just one."));
  await bot.use("alarm_cancel", { id: "a1" });
  await bot.use("alarm_set", { note: "fresh", in_minutes: 60 });
  await bot.turn("look again, silently", calling("alarm_list"));

  await bot.post("handoff");

  const [note] = frames(await bot.turn("next"));
  assert.match(note, /\(answered\): "any alarms\?"[^]*Just one\.[^]*\(seen\): "look again, silently"[^]*fresh/);
  assert.doesNotMatch(note, /stale/);
});

test("a fork tidies Memory after a handoff, while conversation goes on", async (t) => {
  const bot = await start(t);
  await bot.turn("my cat is called Mochi", reply("Noted."));
  const calls = [
    ["memory_write", { path: "cat.md", text: "Mochi" }],
    ["memory_write", { path: "CONSTITUTION.md", text: "I am a cat." }],
  ];
  let finish;
  bot.answer(() => new Promise((resolve) => (finish = resolve)));

  await bot.post("handoff");
  const tidying = await bot.requestAt(1);
  assert.ok(isTidying(tidying));
  assert.match(frames(tidying)[0], /Mochi/);
  assert.ok(!toolNames(tidying).includes("terminal_send"));

  bot.answer(reply("Here."));
  assert.deepEqual(await bot.say("are you there?"), ["Here."]);
  assert.equal((await bot.status()).forks.length, 1);

  finish({ calls });
  await bot.rest();
  assert.equal(bot.read("bots/main/memory/cat.md"), "Mochi");
  assert.doesNotMatch(bot.read("bots/main/memory/CONSTITUTION.md"), /cat/);
});

test("a session that is handed off while Memory is being tidied is tidied next", async (t) => {
  const bot = await start(t);
  await bot.turn("my cat is called Mochi", reply("Noted."));
  let finish;
  bot.answer(() => new Promise((resolve) => (finish = resolve)));
  await bot.post("handoff");
  await bot.requestAt(1);
  await bot.turn("my dog is called Pretzel", reply("Noted."));
  await bot.post("handoff");
  await bot.statusWhen("the second handoff", ({ truncating }) => !truncating);

  finish({ text: "In order." });

  const second = await bot.requestAt(3);
  assert.ok(isTidying(second));
  assert.match(frames(second)[0], /Pretzel/);
});

const HANDOFFS = sized(15, 50);

test(`a bot on a small window goes through ${HANDOFFS} handoffs, and answers each question once`, async (t) => {
  const window = 5000;
  const bot = await start(t, {}, { provider: { context_window: window, max_tokens: 500 } });
  const size = (request) => tokens(textOf(request) + JSON.stringify(request.tools));
  // It answers whatever looks unanswered, so a question that comes twice gets two answers.
  bot.model.script = (request) => {
    if (size(request) > window) return { status: 400, error: { code: "context_length_exceeded" } };
    if (isTidying(request)) return { text: "In order." };
    const open = newest(request).matchAll(/(?:^\[(?:terminal|probe)\] |\(open\): ")question (\d+)/gm);
    return { calls: [...[...open].map(([, id]) => ["terminal_send", { text: `answer ${id}` }]), ["end_turn", {}]] };
  };
  const answers = async () =>
    (await bot.events({ source: "terminal" })).filter(({ type }) => type === "terminal.reply");

  let asked = 0;
  const handoffs = new Set();
  while (handoffs.size < HANDOFFS) {
    assert.ok(asked < 400, `only ${handoffs.size} handoffs`);
    // Now and then one is too long to fit beside the history, so that the host has to hand off without a warning.
    const text = `question ${asked} ${FILLER.repeat(asked % 7 === 6 ? 12 : 3)}`;
    await bot.turnWith(await (asked % 2 ? news(bot, text) : bot.tell(text)));
    asked++;
    const { lastTruncateAt } = await bot.statusWhen("any handoff to end", (status) => !status.truncating);
    if (lastTruncateAt) handoffs.add(lastTruncateAt);
  }
  await bot.rest();

  const expected = Array.from({ length: asked }, (_, id) => `answer ${id}`);
  assert.deepEqual(
    (await answers()).map((event) => event.text),
    expected,
  );
  assert.equal(bot.requests.filter((request) => !isTidying(request)).length, asked, "one request a question");
  const boundaries = (await bot.rows("transcript")).filter((row) => row.boundary === "handoff").length;
  assert.ok(boundaries >= HANDOFFS && boundaries < asked, `${boundaries} handoffs for ${asked} questions`);
  bot.requests.forEach(assertPaired);
  assert.deepEqual((await bot.status()).alarms, []);
  t.diagnostic(`${boundaries} handoffs, ${asked} questions`);
});
