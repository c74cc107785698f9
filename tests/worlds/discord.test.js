// The Discord World in the real host, against a fake on loopback.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until } from "../support/host.js";
import { behavesLikeAChatWorld } from "./support/chat-suite.js";
import { FakeDiscord, GUILD, ROLE, THREAD } from "./support/discord-fake.js";
import { PICTURE, slowPicture } from "./support/file-host.js";
import { mountOwnBuild } from "./support/own-build.js";

const [HEARTBEAT, IDENTIFY, RESUME] = [1, 2, 6];
const [group, otherGroup, person, other] = ["2001", "2002", "3001", "3002"];

async function messages(t) {
  const { discord, bot } = await FakeDiscord.withBot(t);

  await t.test("a reply to the bot, or a mention of its role, wakes it; a bot's mention does not", async () => {
    await discord.speak(bot, { group }, "my own words");
    const referenced_message = { id: discord.sent.at(-1).id, author: discord.me, content: "my own words" };
    discord.post({ group, person, nick: "Nick", text: "quite so", type: 19, referenced_message });
    const { text } = await bot.answered("quite so");
    assert.match(
      text,
      /^"Nick" \(id 3001\) in "general" \(id 2001\).*to you, replying to \d+ by "islander".*own words/,
    );
    discord.post({ group, person, text: `<@&${ROLE}> by role`, mention_roles: [ROLE] });
    await bot.answered('"@islander by role"');

    const author = { id: "7", username: "rival", bot: true };
    discord.post({ group, author, text: "beep", mention: true, embeds: [{ title: "Build", description: "failed" }] });
    const fromBot = await bot.heard("beep");
    assert.match(fromBot.text, /from a bot, embed "Build \/ failed"/);
    assert.equal(await bot.delivery(fromBot.cursor), "pending");
  });

  await t.test(
    "a listed channel includes its threads, also in a resumed session, and a server its channels",
    async () => {
      await bot.post("worlds/discord/restart");
      await bot.lamp("online");
      discord.post({ group: THREAD, person, text: "in a thread" });
      assert.match((await bot.heard("in a thread")).text, /in "a thread" \(id 2100\)/);
      await discord.speak(bot, { group: THREAD }, "likewise");
      assert.equal(discord.sent.at(-1).to, THREAD);

      discord.post({ group: otherGroup, person, text: "before the listing" });
      await bot.badge(/Not listed/, /offtopic/);
      await bot.remount({ channels: [GUILD], people: [person, other] });
      await bot.badge(/Chats/, new RegExp(GUILD));
      discord.post({ group: otherGroup, person, text: "anywhere on the server" });
      await bot.heard("anywhere on the server");
      assert.deepEqual(await bot.stored("before the listing"), []);
    },
  );

  await t.test("it opens a direct channel once, and types while the model thinks", async () => {
    for (const text of ["one", "two"]) assert.ok(!(await discord.speak(bot, { person: other }, text)).failed);
    assert.equal(discord.requests.filter(({ route }) => route === "POST /users/@me/channels").length, 1);

    const typed = () => discord.requests.some(({ route }) => route === `POST /channels/9${other}/typing`);
    bot.answer(() => until("typing", typed).then(() => ({})));
    discord.post({ person: other, text: "take your time" });
    await bot.answered("take your time");
    assert.ok(typed());
  });

  await t.test("attachments go both ways, and the token does not go to their host", async () => {
    discord.post({ person, text: "my cat", attachments: [discord.attachment(PICTURE)] });
    const [handle] = /log:\w+/.exec((await bot.answered("my cat")).text);
    assert.equal(discord.files.requests[0].headers.authorization, undefined);

    const more = { files: [{ handle, name: "back.png" }, { handle }], reply_to: "77" };
    await discord.speak(bot, { group }, "@everyone look", more);
    const { text, files, allowed_mentions, message_reference } = discord.sent.at(-1);
    const expected = ["back.png", "file.png"].map((name) => ({ name, type: "image/png", bytes: PICTURE }));
    assert.deepEqual([text, files, message_reference.message_id], ["@everyone look", expected, "77"]);
    assert.deepEqual(allowed_mentions.parse, ["users"]);
    assert.match((await bot.stored("look", "sent"))[0].text, /back\.png/);
  });

  await t.test("an oversized or missing attachment is reported, and the rest of its message arrives", async () => {
    const [large, before] = [Buffer.alloc(2 << 20), discord.files.requests.length];
    const odd = [discord.attachment(large), discord.attachment(large, { size: 5 }), discord.attachment(undefined)];
    discord.post({ person, text: "four files", attachments: [...odd, discord.attachment(PICTURE)] });

    const { text } = await bot.answered("four files");
    assert.deepEqual([text.match(/not fetched/g).length, text.match(/log:/g).length], [3, 1]);
    assert.equal(discord.files.requests.length, before + 3);
    for (const why of [/2097152 bytes, and the limit is 1 MiB/, /longer than 1048576/, /404/]) await bot.trouble(why);
  });

  await t.test("a thread's start and a reply to the bot bring the earlier message whole", async () => {
    const read = (fields, text = fields.text) => (discord.post({ group, person, ...fields }), bot.heard(text));
    const author = { id: other, username: "gardener" };
    const content = `${"long ".repeat(100)}ending`;
    const referenced_message = { id: "55", author, content, attachments: [discord.attachment(PICTURE)] };
    const whole = /ending".*\n\[blob .*\] file of the earlier message$/;

    assert.match((await read({ group: THREAD, type: 21, referenced_message }, "starting this thread")).text, whole);
    const aside = await read({ type: 19, referenced_message, text: "nice one" });
    assert.match(aside.text, /…" \(with file "cat.png"\): "nice one"$/);
    assert.match((await read({ type: 19, referenced_message, text: "what is it", mention: true })).text, whole);
    await bot.answered("what is it");
  });

  await t.test("malformed frames are reported, and the connection goes on", async () => {
    const closes = discord.gateway.closes.length;
    for (const frame of ["{not json", "[".repeat(10_000), Buffer.from([0xff, 0])]) discord.gateway.socket.send(frame);
    discord.gateway.dispatch("MESSAGE_CREATE", { id: "../1" });
    discord.gateway.dispatch("SOMETHING_NEW", null);
    discord.post({ person, text: "still here" });

    await bot.answered("still here");
    await bot.trouble(/malformed frame/);
    await bot.trouble(/malformed MESSAGE_CREATE/);
    assert.equal(discord.gateway.closes.length, closes);
    await bot.assertSound();
  });
}

async function connection(t) {
  const { discord, bot } = await FakeDiscord.withBot(t);
  const { gateway } = discord;

  await t.test("a revoked token turns the lamp red, and a new one mends it", async () => {
    discord.token = "second.discord-token";
    assert.match((await discord.speak(bot, { group }, "in vain")).text, /was not sent.*401/);
    await bot.lamp("error", /refuses the token/);
    await bot.remount({}, { token: discord.token });
    await bot.lamp("online");

    gateway.socket.close(4004, "Authentication failed");
    await bot.lamp("error", /refuses the token/);
    await bot.press("reconnect");
    await bot.lamp("online");
    assert.equal(bot.requests.length, 0);
  });

  await t.test("a heartbeat is sent on request, and does not name a message that a crash would lose", async () => {
    const download = slowPicture();
    discord.post({ person, text: "slow picture", attachments: [discord.attachment(download.bytes)] });
    await until("the download", () => discord.files.requests.length > 0);
    const beats = gateway.received(HEARTBEAT).length;
    gateway.send({ op: 1, d: null });
    assert.equal(
      (await until("the beat", () => gateway.received(HEARTBEAT)[beats])).d,
      gateway.session.events.length - 1,
    );

    await bot.kill();
    download.finish();
    await bot.start();
    assert.match((await bot.answered("slow picture")).text, /log:/);
    assert.equal(gateway.received(IDENTIFY).length, 1);
    await bot.assertSound();
  });
}

async function upgrading(t) {
  const { discord, bot } = await FakeDiscord.withBot(t);
  const upgrade = await mountOwnBuild(bot, discord.secrets);
  const identified = discord.gateway.received(IDENTIFY).length;
  const texts = [];
  const write = () => discord.post({ group, person, text: texts[texts.push(`line ${texts.length}.`) - 1] });
  const writing = setInterval(() => texts.length < 50 && write(), 100);
  discord.gateway.socket.on("close", write);
  await upgrade().finally(() => clearInterval(writing));
  write();

  for (const text of texts) await bot.heard(text);
  for (const text of texts) assert.equal((await bot.stored(text)).length, 1, text);
  assert.deepEqual(
    [discord.gateway.received(IDENTIFY).length, discord.gateway.received(RESUME).length],
    [identified, 1],
  );
}

describe("discord", { concurrency: true }, () => {
  test("as a chat World", async (t) => {
    const { discord, bot } = await FakeDiscord.withBot(t);
    await behavesLikeAChatWorld(t, bot, discord);
  });
  test("messages", messages);
  test("the gateway", connection);
  test("an upgrade resumes the session, and neither drops nor repeats a message", upgrading);
});
