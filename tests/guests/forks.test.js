// A Persona's model calls beside the main session.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, probePersona, world } from "../support/bot.js";
import { results, texts, toolNames } from "../support/requests.js";

const fork = (more) => ({ op: "fork", text: "A side task.", tools: ["act"], ...more });
const start = (t, config) => Bot.start(t, { persona: probePersona(config), worlds: { probe: world("plain") } });

test("a fork ends when its stop test says so, and skips the calls that are left", async (t) => {
  const bot = await start(t, { stop: true });
  const calls = ["first", "second"].map((text) => ["act", { op: "note", text }]);
  bot.answer({ text: "Found it.", calls });

  assert.equal(await bot.act("persona", fork({ stopTest: true })), "Found it.");

  assert.equal(bot.requests.length, 1);
  const outcomes = (await bot.rows("tool-log")).filter((row) => row.session === "side").map((row) => row.outcome);
  assert.deepEqual(outcomes, ["ok", "not-executed"]);
});

test("a nudge gives a fork one more round", async (t) => {
  const bot = await start(t, { nudge: "Be precise." });
  bot.answer({ text: "Some." }, { text: "Seven." });

  assert.equal(await bot.act("persona", fork({ nudge: true })), "Seven.");

  assert.deepEqual(bot.requests.map((request) => texts(request)).at(-1), ["A side task.", "Some.", "Be precise."]);
  await bot.noted("persona", /^nudge "Some\."/);
});

test("a fork is hinted before its cap, and its text says that it was capped", async (t) => {
  const bot = await start(t, { hard: 2, hint: "Finish up." });
  bot.model.script = () => ({ text: "Working.", ...calling("act") });

  assert.equal(await bot.act("persona", fork({ capNote: "(cut short)" })), "Working.\n\n(cut short)");

  assert.equal(bot.requests.length, 2);
  assert.deepEqual(results(bot.requests[1], "act"), ["null\nFinish up."]);
});

test("a fork is visible while the main session goes on, and can be cancelled", async (t) => {
  const bot = await start(t);
  bot.answer((_, stream) => stream.closed);
  const ending = bot.refusal("persona", fork());
  await bot.requestAt(0);

  assert.deepEqual(texts(await bot.turn("meanwhile"), "user"), ["[terminal] meanwhile"]);
  const [{ id }] = (await bot.status()).forks;
  assert.equal((await bot.get(`forks/${id}`)).records[0].item.text, "A side task.");
  assert.match(await bot.act("persona", { op: "session", id: "side" }), /running: 1/);

  assert.equal(await bot.act("persona", { op: "cancel-fork" }), true);
  assert.match(await ending, /^Cancelled/);
});

test("a plain model call has no tools, and is metered under its session", async (t) => {
  const bot = await start(t);
  bot.answer({ text: "Ja.", usage: { prompt_tokens: 11, completion_tokens: 2 } });

  assert.equal(await bot.act("persona", { op: "complete", text: "Wirklich?" }), "Ja.");

  assert.deepEqual([texts(bot.requests[0]), toolNames(bot.requests[0])], [["Wirklich?"], []]);
  const [{ role, meters }] = (await bot.get("usage/attempts")).attempts;
  assert.deepEqual([role, meters.input, meters.output], ["side", 11, 2]);
  assert.deepEqual((await bot.act("persona", { op: "tagged" })).sort(), ["act", "mind"]);
});

test("cognition needs a brief and the World's own tools, and a model's failure comes back as a value", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("trusted") } });
  bot.answer({ status: 403, error: { message: "not on this plan" } });

  assert.match(await bot.refusal("probe", { op: "think", text: " " }), /^Invalid.*empty/);
  assert.match(await bot.refusal("probe", { op: "think", text: "Go.", tools: ["terminal_send"] }), /^Invalid/);
  assert.match(await bot.refusal("probe", { op: "think", text: "Go." }), /not on this plan/);
});
