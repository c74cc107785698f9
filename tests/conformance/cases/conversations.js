// Guests' conversations. A script's engine runs all calls on one task, and must still keep them apart.

import assert from "node:assert/strict";
import { calling } from "../../support/bot.js";
import { until } from "../../support/host.js";
import { results, textOf, texts } from "../../support/requests.js";

const idOf = (key) => `conformance:${key}`;

/** Has the model make these calls for each guest, one a round. Gives a function that waits for a guest's last request. */
function script(t, bot, callsByKey) {
  const keyOf = (request) => /I am (\w+)\./.exec(textOf(request))?.[1];
  const made = (request) => request.messages.filter(({ tool_call_id: id }) => id?.startsWith("call_m")).length;
  const usual = bot.usualAnswer;
  bot.usualAnswer = (request) => callsByKey[keyOf(request)]?.[made(request)] ?? { text: "Done." };
  t.after(() => (bot.usualAnswer = usual));
  const isLast = (key) => (request) => keyOf(request) === key && made(request) === callsByKey[key].length;
  return (key) => until(`the last request for ${key}`, () => bot.requests.find(isLast(key)));
}

const arrive = (bot, key) => bot.answers("route", { key, text: `I am ${key}.` });

export const conversations = {
  async "a World routes, and it and the Persona know a guest from the owner"({ bot, t }) {
    const last = script(t, bot, { ann: [calling("audience"), calling("route", { text: "for the owner" })] });

    await arrive(bot, "ann");

    const request = await last("ann");
    assert.match(texts(request, "system")[0], /^I receive guests\.[^]*Guests hear /);
    assert.doesNotMatch(textOf(request), /I conform|The word is/);
    assert.deepEqual(results(request, "audience"), ['["ann"]']);
    assert.equal(await bot.answers("audience"), "owner");
    assert.equal((await bot.get(`conversations/${idOf("ann")}`)).name, "Room ann");
    assert.equal((await bot.event("for the owner")).conversation, "main");
  },

  async "calls that overlap, and their timers, each see only their own conversation"({ bot, t }) {
    const keys = ["bea", "cyd"];
    const calls = (key) => [
      calling("survey", { mark: `${key}-mark`, until: "all-in" }),
      calling("timer", { id: `${key}-soon`, ms: 1, text: "survey" }),
    ];
    const last = script(t, bot, Object.fromEntries(keys.map((key) => [key, calls(key)])));
    const owners = bot.answers("survey", { mark: "owner-mark", until: "all-in" });
    for (const key of keys) await arrive(bot, key);
    await until(
      "all three to wait",
      async () => (await bot.notes()).filter((note) => /all-in/.test(note)).length === 3,
    );

    await bot.answers("signal", { name: "all-in" });

    assert.match(await owners, /owner-mark/);
    assert.doesNotMatch(await owners, /bea|cyd/);
    for (const key of keys) {
      const [seen] = results(await last(key), "survey").map((text) => JSON.parse(text));
      const own = [`I am ${key}.`, `${key}-mark`];
      assert.deepEqual(seen, { timers: [`${key}-mark`], history: own });

      const isSurvey = ({ text }) => text.startsWith("{");
      const find = async () => (await bot.events({ conversation: idOf(key) })).find(isSurvey);
      const { timers, history } = JSON.parse((await until(`${key}'s timer`, find)).text);
      assert.deepEqual([timers.filter((id) => id !== `${key}-soon`), history], [[`${key}-mark`], own]);
    }
  },

  async "the host tells of a guest's failed turn in the chat that the World names"({ bot, t }) {
    script(t, bot, { dov: [{ status: 400, error: { message: "Not today." } }] });
    await bot.answers("own", { room: "den" });

    await arrive(bot, "dov");

    await until("the owner to be told", async () => (await bot.notes()).some((note) => note.startsWith("told den: ")));
    await bot.answers("own");
    await bot.api("DELETE", `/bots/main/conversations/${idOf("dov")}`);
  },
};
