// The Discord World in the real host, against a fake on loopback.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until } from "../support/host.js";
import { assertHeardOnce, connection, reconnect, upgrading } from "./discord-connection.js";
import { content } from "./discord-content.js";
import { behavesLikeAChatWorld } from "./support/chat-suite.js";
import { FakeDiscord, GUILD, ROLE, THREAD } from "./support/discord-fake.js";
import { PICTURE } from "./support/file-host.js";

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

  await t.test("an edit is heard once, and neither a link's preview nor a pin is", async () => {
    const message = discord.post({ group, person, text: "teh typo" });
    discord.gateway.dispatch("MESSAGE_UPDATE", { ...message, embeds: [{ title: "preview" }] });
    const edit = { ...message, content: "the typo", edited_timestamp: new Date().toISOString() };
    for (const pinned of [false, true]) discord.gateway.dispatch("MESSAGE_UPDATE", { ...edit, pinned });
    const message_snapshots = [{ message: { content: "from elsewhere" } }];
    discord.post({ group, person, message_snapshots, sticker_items: [{ name: "Wave" }] });

    await bot.heard('forwarding "from elsewhere", sticker "Wave"');
    await assertHeardOnce(bot, "teh typo", 'edited: "the typo"');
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

  await content(t, discord, bot);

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

async function sending(t) {
  const { discord, bot } = await FakeDiscord.withBot(t);
  const speak = (text, to = { group }) => discord.speak(bot, to, text);
  const limited = (retry_after, global) => () => [429, { message: "You are being rate limited.", retry_after, global }];
  const posts = () => discord.requests.filter(({ route }) => /^POST .*messages/.test(route)).map(({ time }) => time);

  await t.test("an exhausted bucket and a 429 are both waited out", async () => {
    discord.upsets.push((create) => [...create(), { "x-ratelimit-remaining": 0, "x-ratelimit-reset-after": 0.4 }]);
    discord.upsets.push(limited(0.3, false));

    assert.match((await speak(`${"a".repeat(2000)} b`)).text, /accepted 2 messages/);
    const [first, second, third] = posts();
    assert.ok(second - first >= 400 && third - second >= 300, `requests at ${posts()}`);
  });

  await t.test("a message whose answer is lost is confirmed by its nonce, and appears once", async () => {
    discord.upsets.push((create) => (create(), []));

    const { text } = await speak("only once");
    const ids = discord.sent.filter((sent) => sent.text === "only once").map(({ id }) => id);
    assert.equal(text, `Discord accepted 1 message (id ${ids[0]}).`);
    assert.equal(ids.length, 1);
  });

  await t.test("one that is never confirmed is neither called sent nor unsent", async () => {
    discord.upsets.push(() => [502, {}], limited(0, false));
    discord.refuseNext("Missing Permissions");

    const { text, failed } = await speak("who knows");
    assert.ok(failed && /may or may not have arrived/.test(text), text);
    assert.match((await bot.stored("who knows", "sent"))[0].text, /unconfirmed/);
  });

  await t.test("a revoked token turns the lamp red, and a new one mends it", async () => {
    discord.token = "second.discord-token";
    assert.match((await speak("in vain")).text, /was not sent.*401/);
    await bot.lamp("error", /refuses the token/);
    await bot.remount({}, { token: discord.token });
    await bot.lamp("online");

    discord.gateway.socket.close(4004, "Authentication failed");
    await bot.lamp("error", /refuses the token/);
    await reconnect(bot);
    assert.equal(bot.requests.length, 0);
  });

  await t.test("a long limit refuses at once: on its channel, or on all if it is global", async () => {
    discord.upsets.push(limited(600, false));
    const before = posts().length;
    for (const text of ["one", "two"]) assert.match((await speak(text)).text, /not sent.*another (59\d|60\d) s/);
    assert.ok(!(await speak("elsewhere", { person })).failed);

    discord.upsets.push(limited(600, true));
    for (const to of [{ person }, { group: THREAD }]) assert.match((await speak("three", to)).text, /rate limit/);
    assert.equal(posts().length, before + 3);
  });
}

// Side by side, because each spends most of its time in the World's waits.
describe("discord", { concurrency: true }, () => {
  test("as a chat World", async (t) => {
    const { discord, bot } = await FakeDiscord.withBot(t);
    await behavesLikeAChatWorld(t, bot, discord);
  });
  test("messages", messages);
  test("sending", sending);
  test("the gateway", connection);
  test("an upgrade resumes the session, and neither drops nor repeats a message", upgrading);
});
