// A Persona's hooks.

import assert from "node:assert/strict";
import { calling } from "../../support/bot.js";
import { newest, results, texts, toolNames } from "../../support/requests.js";
import { FOREIGN } from "./values.js";

export const persona = {
  async "the Persona writes the prefix, and its session makes text a reply"({ bot }) {
    const request = await bot.turn("hello", { text: "Hello. 🌍" });

    assert.match(texts(request, "system")[0], /I conform\. 世界[^]*The word is /);
    assert.deepEqual((await bot.event("Hello. 🌍")).tags, ["speak"]);
  },

  async "the Persona adds a line at delivery, also after that hook has failed"({ bot }) {
    const failed = newest(await bot.turn("ping boom"));
    const worked = newest(await bot.turn("ping"));

    assert.match(failed, /ping boom/);
    assert.doesNotMatch(failed, /pong/);
    assert.match(worked, /pong/);
  },

  async "a handoff waits for a fork that calls the Persona's own tool"({ bot }) {
    const first = bot.requests.length;
    bot.answer(calling("jot", { text: FOREIGN }), { text: "The summary. 世界" });

    await bot.post("handoff");
    await bot.statusWhen("the handoff", (status) => status.lastTruncateAt);

    const [opening, closing] = bot.requests.slice(first);
    assert.match(texts(opening).join(), /^Sum up [1-9]\d* entries\.$/);
    assert.deepEqual(toolNames(opening), ["jot"]);
    assert.deepEqual(results(closing, "jot"), [FOREIGN]);
    assert.equal(bot.read("bots/main/memory/jot.md"), FOREIGN);
    assert.deepEqual(texts(await bot.turn("fresh news"), "user"), ["The summary. 世界", "[terminal] fresh news"]);
  },
};
