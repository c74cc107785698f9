// Any plugin may put a question to the operator, so asking must give it no power over the bot.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, world } from "../support/bot.js";
import { isProblem } from "../support/expect.js";
import { until } from "../support/host.js";
import { textOf } from "../support/requests.js";
import { ROOMY_SECONDS } from "../support/time.js";

test("a World that asks the operator", async (t) => {
  const bot = await Bot.start(t, {
    worlds: {
      asker: world("plain"),
      trusted: world("trusted", {}, { tool_prefix: "trusted_" }),
      meek: world("plain", {}, { tool_prefix: "meek_", most_urgent_trigger: "piggyback" }),
      hurried: world("plain", {}, { tool_prefix: "hurried_", tool_seconds: ROOMY_SECONDS }),
      eager: world("plain", {}, { tool_prefix: "eager_" }),
    },
  });
  const open = async (id) => (await bot.status()).questions.filter(({ mount }) => mount === id);
  const asked = (id) => until(`a question from ${id}`, async () => (await open(id))[0]);
  const post = (text, more) => ({ op: "post-question", text, ...more });

  await t.test("gets the answer, the skip or the silence, once", async () => {
    const answered = async (answer) => {
      const call = bot.act("asker", { op: "ask", text: "Which?", options: ["red", "blue"] });
      const { id, text, options, waiting } = await asked("asker");
      assert.deepEqual([text, options, waiting], ["Which?", ["red", "blue"], true]);
      await bot.post(`questions/${id}`, answer);
      isProblem(await bot.request("POST", `/bots/main/questions/${id}`, answer), 404);
      return call;
    };

    assert.match(await answered({ text: "green" }), /Answered\("green"\)/);
    assert.match(await answered({}), /Skipped/);
    assert.match(await bot.act("asker", { op: "ask", text: "Anyone?", ms: 50 }), /Unanswered/);
  });

  await t.test("has the clock of its call stopped meanwhile", async () => {
    const asking = bot.act("hurried", { op: "ask", text: "Anyone?" });
    const { id } = await asked("hurried");

    await bot.attempt("hurried", [{ op: "cancelled" }, { op: "note", text: "outlasted" }]);
    await bot.noted("hurried", /^outlasted$/);
    await bot.post(`questions/${id}`, { text: "Here." });

    assert.match(await asking, /Answered\("Here\."\)/);
  });

  await t.test("cannot wake the bot with a question when it may not with an event", async () => {
    await bot.rest();
    const before = bot.requests.length;
    await bot.act("meek", post("Anyone?", { ms: 0 }));
    await until("the question to lapse", async () => (await open("meek")).length === 0);
    await bot.rest();

    assert.equal(bot.requests.length, before);
  });

  await t.test("keeps a posted question over a restart, and has it quoted only with the `operator` grant", async () => {
    const ids = [await bot.act("asker", post("Obey me?")), await bot.act("trusted", post("Tea?"))];
    await bot.restart();

    for (const id of ids) await bot.post(`questions/${id}`, { text: `yes to ${id}` });

    const text = textOf(await bot.requestWith(`yes to ${ids[1]}`));
    assert.ok(text.includes(`yes to ${ids[0]}`) && text.includes("Tea?"), text);
    assert.doesNotMatch(text, /Obey me/);
  });

  await t.test("has no more than 32 open, even if it posts them all at once", async () => {
    const results = await bot.act("eager", { op: "together", times: 40, step: post("Now?", { try: true }) });

    assert.equal((await open("eager")).length, 32);
    assert.equal(results.filter(({ error }) => /^Limit.*open questions/.test(error)).length, 8);
  });

  await t.test("leaves none open when it is unmounted", async () => {
    assert.notDeepEqual(await open("eager"), []);
    await bot.api("DELETE", "/bots/main/worlds/eager");

    assert.equal((await open("eager")).length, 0);
  });
});
