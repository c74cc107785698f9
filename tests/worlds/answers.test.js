// What a person on a chat platform gets from each bundled Persona, and what the operator learns.

import assert from "node:assert/strict";
import test from "node:test";
import { calling } from "../support/bot.js";
import { fails } from "../support/expect.js";
import { until } from "../support/host.js";
import { results, textOf } from "../support/requests.js";
import { ChatBot } from "./support/chat-bot.js";
import { FakeTelegram } from "./support/fake-telegram.js";

const filtered = (_, stream) => stream.delta({}, "content_filter");

for (const persona of ["companion", "assistant"]) {
  test(`a person who writes to the ${persona}`, async (t) => {
    const fake = await FakeTelegram.start(t);
    const bot = await ChatBot.start(t, fake.mount);
    await bot.mount("persona", { plugin: persona });
    await bot.lamp("online");
    const [person] = fake.people;
    const sentFor = async (text, ...answers) => {
      const before = fake.sent.length;
      bot.answer(...answers);
      fake.post({ person, text });
      await bot.answered(text);
      return fake.sent.slice(before).map((sent) => sent.text);
    };

    await t.test("gets its plain text, as the prompt says, and nothing after end_turn", async () => {
      assert.deepEqual(await sentFor("two and two", { text: "Four." }), ["Four."]);
      assert.match(textOf(bot.requests.at(-1), "system"), /one chat.* addressed you.*\n?.*end_turn/);
      assert.deepEqual(await sentFor("buy now", calling("end_turn")), []);
      assert.deepEqual((await bot.status()).alarms, []);
    });

    await t.test("is told when a filter stops the answer, and is answered again afterwards", async () => {
      bot.usualAnswer = filtered;
      assert.deepEqual(await sentFor("a filtered question"), ["Sorry, I could not answer that."]);
      assert.match((await bot.cli(["status"])).stdout, /Lapse .*got no answer: `scripted` declined to answer/);
      await fails(bot, ["send", "--wait", "and mine?"], /declined to answer/);

      bot.usualAnswer = (request, stream) =>
        textOf(request).includes("a filtered question") ? filtered(request, stream) : { text: "Six." };
      assert.deepEqual(await sentFor("three and three"), ["Six."]);
    });

    await t.test("is told at a cap, and answered once it is lifted", async () => {
      const before = fake.sent.length;
      bot.usualAnswer = { text: "Eight." };
      await bot.api("PUT", "/bots/main/settings", { budget: { dailyTokens: 1 } });
      fake.post({ person, text: "four and four" });
      await until("the notice", () => fake.sent.length > before);
      await bot.api("PUT", "/bots/main/settings", { budget: { dailyTokens: null } });
      await bot.answered("four and four");

      const [notice, ...rest] = fake.sent.slice(before).map((sent) => sent.text);
      assert.match(notice, /^I cannot answer just now/);
      assert.deepEqual(rest, ["Eight."]);
    });

    await t.test("gets a notice when the platform refuses the reply", async () => {
      await fake.refuseNext("not today");

      assert.deepEqual(await sentFor("five and five", { text: "Ten." }), ["Sorry, I could not answer that."]);
    });

    await t.test("shares no reply with another topic of the group", async () => {
      const before = fake.sent.length;
      await bot.post("pause");
      for (const topic of [5, 9]) {
        const text = `from topic ${topic}`;
        fake.post({ group: fake.groups[0], text, mention: true, message_thread_id: topic, is_topic_message: true });
      }
      await bot.heard("from topic 9");
      bot.answer({ text: "For both." }, calling("end_turn"));
      await bot.post("resume");
      await bot.answered("from topic 9");

      assert.match(textOf(bot.requests.at(-1)), /did not reach .* topic 5.* topic 9/);
      assert.equal(fake.sent.length, before);
    });

    if (persona !== "companion") return;
    await t.test("gets no alarm on another schedule than the model meant", async () => {
      await sentFor("remind me", calling("alarm_set", { in_minutes: 5, note: "tea", every_minutes: 30 }));

      assert.match(results(bot.requests.at(-1), "alarm_set").at(-1), /has no argument "every_minutes"/);
      assert.doesNotMatch(JSON.stringify(await bot.get("timers")), /tea/);
    });
  });
}
