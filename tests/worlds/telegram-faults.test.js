// The Telegram World when things go wrong: each message is stored once, and the page says what is the matter.

import assert from "node:assert/strict";
import test from "node:test";
import { until } from "../support/host.js";
import { ChatBot } from "./support/chat-bot.js";
import { FakeTelegram, ME } from "./support/fake-telegram.js";
import { mountOwnBuild } from "./support/own-build.js";

test("telegram's faults", async (t) => {
  const fake = await FakeTelegram.start(t);
  const bot = await ChatBot.start(t, fake.mount);
  const read = (text) => (fake.post({ text }), bot.answered(text));
  const confirmed = () => until("the updates to be confirmed", () => fake.updates.length === 0);
  t.afterEach(() => bot.assertSound());

  await t.test("stores an update once, however often it is handed over", async () => {
    const update = { update_id: fake.nextUpdate, message: fake.message({ text: "handed over twice" }) };
    fake.push(update);
    await confirmed();
    fake.script("getUpdates", { ok: true, result: [update] });
    await read("wakes the poll");
    await read("after the repeat");

    assert.equal((await bot.stored("handed over twice")).length, 1);
  });

  await t.test("comes back from a kill with the offset that it committed but had not yet confirmed", async () => {
    await confirmed();
    fake.script("getUpdates", () => {});
    await read("not yet confirmed");
    await until("the next poll", () => fake.callsOf("getUpdates").at(-1).fields.offset === fake.nextUpdate);
    await bot.kill();
    assert.equal(fake.updates.length, 1);
    const before = fake.callsOf("getUpdates").length;
    await bot.start();
    await confirmed();

    assert.equal(fake.callsOf("getUpdates")[before].fields.offset, fake.nextUpdate);
    assert.equal((await bot.stored("not yet confirmed")).length, 1);
  });

  await t.test("confirms nothing that it has not stored when it is killed halfway", async () => {
    const before = fake.callsOf("getFile").length;
    fake.script("getFile", () => {});
    fake.post({ caption: "halfway", document: fake.file("content") });
    await until("the file to be asked for", () => fake.callsOf("getFile").length > before);
    await bot.restart("SIGKILL");
    await confirmed();

    assert.equal((await bot.stored("halfway")).length, 1);
  });

  await t.test("reports a malformed update and goes on behind it", async () => {
    fake.push({ message: { message_id: "seven", chat: [] } });
    fake.post({ text: "half a pair \ud83d" });
    fake.push({ kind_of_the_future: {} });
    await read("behind them");
    await confirmed();

    await bot.trouble(/malformed update.*expected i64/);
    await bot.lamp("online");
    await bot.api("DELETE", "/bots/main/worlds/telegram/storage/problems");
    assert.ok(!(await bot.page()).badges.some(({ label }) => /^Problem/.test(label)));
  });

  await t.test("gets over an answer that is not JSON, without quoting it", async () => {
    fake.script("getMe", (response) => response.end(`<p>No route for /bot${fake.secrets.token}/getMe`));
    await bot.press("reconnect");

    await until("the warning", () => /status 200, is not the Bot API's JSON/.test(bot.output));
    await read("readable again");
    assert.ok(!bot.output.includes(fake.secrets.token));
  });

  await t.test("stays away for as long as Telegram asks, and names a rival for the updates", async () => {
    const before = fake.callsOf("getUpdates").length;
    fake.refuse("getUpdates", 429, "Too Many Requests: retry after 2", { retry_after: 2 });
    fake.refuse("getUpdates", 409, "Conflict: can't use getUpdates method while webhook is active");
    await bot.press("reconnect");

    await bot.lamp("error", /Another program or a webhook/);
    const [refused, next] = fake.callsOf("getUpdates").slice(before);
    assert.ok(next.at - refused.at >= 1990);
    await bot.lamp("online");
  });

  await t.test("reports a revoked token, and takes up another bot's without the old offset", async () => {
    const requests = bot.requests.length;
    fake.secrets.token = "8000:second-token";
    fake.dropConnections();
    await bot.lamp("error", /refuses the token: Unauthorized/);
    assert.match((await bot.page("zh")).lamps[0].hint, /拒绝了令牌/);
    assert.match((await fake.speak(bot, { person: fake.people[0] }, "hello")).text, /was not sent.*Unauthorized/);
    assert.equal(bot.requests.length, requests);

    Object.assign(fake, { me: { ...ME, id: 8000, can_read_all_group_messages: false }, nextUpdate: 1 });
    fake.post({ text: "for the new bot" });
    await bot.remount({}, fake.secrets);
    await bot.answered("for the new bot");
    await bot.badge(/Privacy mode/, /setprivacy/);
  });
});

test("an upgrade of telegram in a stream of messages neither drops nor repeats one", async (t) => {
  const fake = await FakeTelegram.start(t);
  const bot = await ChatBot.start(t, fake.mount);
  const upgrade = await mountOwnBuild(bot, fake.secrets);
  const posted = [];
  const post = () => fake.post({ group: fake.groups[0], text: `number ${posted.push(posted.length + 1)}` });
  const timer = setInterval(post, 20);
  t.after(() => clearInterval(timer));
  await bot.heard('"number 1"');

  await upgrade();
  clearInterval(timer);
  post();
  await bot.heard(`"number ${posted.length}"`);

  const events = (await bot.allEvents()).filter((event) => event.source === "telegram");
  assert.deepEqual(
    events.map(({ text }) => Number(/number (\d+)/.exec(text)[1])),
    posted,
  );
});
