// The Telegram World against a fake of the Bot API: what all chat Worlds do, and what is Telegram's own.

import assert from "node:assert/strict";
import test from "node:test";
import { until } from "../support/host.js";
import { ChatBot } from "./support/chat-bot.js";
import { behavesLikeAChatWorld } from "./support/chat-suite.js";
import { FakeTelegram, ME } from "./support/fake-telegram.js";
import { formatting, receiving } from "./telegram-content.js";

const MIB = 1 << 20;
const PICTURE = Buffer.from("\xff\xd8\xff\r\n--picture\0", "latin1");

test("telegram", async (t) => {
  const fake = await FakeTelegram.start(t);
  const bot = await ChatBot.start(t, { ...fake.mount, config: { ...fake.mount.config, file_mib: 1 } });
  const [[group, strangeGroup], [person, stranger]] = [fake.groups, fake.people];
  const send = (args) => bot.call("telegram", "telegram_send", { chat: person, ...args });
  const read = (what) => (fake.post(what), bot.heard(what.text ?? what.caption));
  const bytesOf = async ({ handle }) => {
    const headers = { authorization: `Bearer ${bot.token}` };
    return Buffer.from(
      await (await fetch(`${bot.url}/api/v1/bots/main/attachments/${handle}`, { headers })).arrayBuffer(),
    );
  };

  await behavesLikeAChatWorld(t, bot, fake);

  await t.test("knows each way of addressing the bot, and no other", async () => {
    const entity = (type, offset, length, more) => ({ entities: [{ type, offset, length, ...more }] });
    const own = { ...fake.message({ group, text: "earlier words" }), from: ME };
    const cases = [
      [true, { text: "😀 @Helper_Bot one", ...entity("mention", 3, 11) }],
      [true, { text: "/help@helper_bot two", ...entity("bot_command", 0, 16) }],
      [true, { text: "Helper three", ...entity("text_mention", 0, 6, { user: ME }) }],
      [true, { text: "an answer", reply_to_message: own }],
      [true, { text: "请问@helper_bot在吗" }],
      [false, { text: "mail@helper_bot.example" }],
      [false, { text: "@helper_bot2 five", ...entity("mention", 0, 12) }],
      [false, { text: "beyond the text", ...entity("mention", 9, 4000) }],
      [false, { text: "from a bot", mention: true, from: { id: 9, is_bot: true, first_name: "Other" } }],
      [false, { text: "in its topic", reply_to_message: { ...own, forum_topic_created: { name: "Seeds" } } }],
    ];

    for (const [addressed, what] of cases) {
      const { text } = await read({ group, ...what });
      assert.equal(text.includes(", to you"), addressed, text);
    }
    const reply = `replying to ${own.message_id} by "Helper @helper_bot" (id 7000) "earlier words": "an answer"`;
    assert.ok((await bot.heard("an answer")).text.endsWith(reply));
  });

  await t.test("words edits, channel posts, late messages and what is not text", async () => {
    const channel = { id: Number(group), type: "channel", title: "News" };
    const [date, forward_origin] = [1_700_000_000, { type: "hidden_user", sender_user_name: "Someone" }];
    fake.push({ edited_message: fake.message({ location: { latitude: 9, longitude: 9 } }) });
    fake.post({ group, new_chat_members: [ME] });
    fake.push({ edited_message: fake.message({ text: "second try" }) });
    fake.push({
      channel_post: { message_id: 5, chat: channel, sender_chat: channel, text: "old", date, forward_origin },
    });
    fake.post({ sticker: { emoji: "🌱" } });
    fake.post({ location: { latitude: 52.5, longitude: 13.4 } });
    const { cursor } = await bot.heard("location 52.50000 13.40000");

    const lines = (await bot.stored()).filter((event) => event.cursor < cursor).map((event) => event.text);
    assert.match(lines.at(-5), /in its topic/);
    assert.match(lines.at(-4), /, joined by "Helper": ""$/);
    assert.match(lines.at(-3), /, edited: "second try"$/);
    assert.match(lines.at(-2), /^"News" .*, forwarded from "Someone", sent 2023-11-14 22:13: "old"$/);
    assert.match(lines.at(-1), /, sticker "🌱": ""$/);
  });

  await t.test("puts a group on its page when the bot is added, or when a listed one gets a new id", async () => {
    const chat = { id: -777, type: "group", title: "Choir" };
    fake.push({ my_chat_member: { chat, new_chat_member: { status: "member" } } });
    fake.post({ group, migrate_to_chat_id: -100999 });

    await bot.badge(/Not listed/, /"Choir" \(id -777\)/);
    await bot.badge(/Not listed/, /-100999/);
    await bot.trouble(/supergroup with the id -100999/);
  });

  await t.test("replies within a topic, with only the first part as the reply", async () => {
    const { text } = await read({ group, text: "topical", is_topic_message: true, message_thread_id: 12 });
    assert.match(text, /, topic 12, message \d+/);

    const result = await send({ chat: Number(group), topic: "12", reply_to: 34, text: "😀".repeat(2049) });
    const [first, second] = fake.sent.slice(-2);
    assert.equal(result.text, `Telegram accepted 2 messages (id ${first.id}, ${second.id}).`);
    const address = { chat_id: Number(group), message_thread_id: 12 };
    assert.deepEqual(first.fields, {
      ...address,
      reply_parameters: { message_id: 34, allow_sending_without_reply: true },
      text: "😀".repeat(2048),
    });
    assert.deepEqual(second.fields, { ...address, text: "😀" });
  });

  await t.test("shows typing while the model works on a message meant for the bot", async () => {
    await bot.rest();
    const before = fake.callsOf("sendChatAction").length;
    const typing = () => fake.callsOf("sendChatAction").slice(before);
    bot.answer(async () => {
      await until("typing to be renewed", () => typing().length === 2);
      return { calls: [["telegram_send", { chat: person, text: "thought it over" }]] };
    });
    fake.post({ text: "think it over" });
    await bot.answered("think it over");

    assert.deepEqual(typing()[1].fields, { chat_id: Number(person), action: "typing" });
    assert.equal(fake.sent.at(-1).text, "thought it over");
  });

  await t.test("tells the sender of a photo that the model cannot see it", async () => {
    await bot.wordPictureNotice("Ich sehe keine Bilder");
    fake.post({ caption: "a riddle", photo: [fake.file(PICTURE, { width: 800 })] });
    await bot.answered("a riddle");
    assert.equal(fake.sent.at(-1).text, "Ich sehe keine Bilder");
    await bot.wordPictureNotice("");
  });

  await t.test("takes in the largest photo that fits, and sends it back with a caption", async () => {
    const photo = [
      fake.file("thumbnail", { width: 90 }),
      fake.file(PICTURE, { width: 800 }),
      fake.file("huge", { width: 2560, file_size: 2 * MIB }),
    ];
    const [blob] = (await read({ caption: "my garden", photo })).blobs;
    assert.deepEqual([blob.mime, await bytesOf(blob)], ["image/jpeg", PICTURE]);

    assert.ok(!(await send({ text: "lovely 园", files: [{ handle: blob.handle }] })).failed);
    const { method, fields } = fake.sent.at(-1);
    assert.deepEqual([method, fields.chat_id, fields.caption], ["sendPhoto", person, "lovely 园"]);
    assert.deepEqual(Buffer.from(await fields.photo.arrayBuffer()), PICTURE);
    assert.equal((await bot.stored("lovely", "sent"))[0].blobs[0].handle, blob.handle);

    fake.refuse("sendPhoto", 400, "Bad Request: PHOTO_INVALID_DIMENSIONS");
    await send({ text: "long ".repeat(300), files: [{ handle: blob.handle, name: 'a"\r\nb.jpg' }] });
    const [words, file] = fake.sent.slice(-2);
    assert.deepEqual(
      [words.method, file.method, file.fields.document.name],
      ["sendMessage", "sendDocument", "a___b.jpg"],
    );
  });

  await t.test("takes in a file under a harmless name and type, trying twice", async () => {
    fake.script("download", (response) => response.destroy());
    const document = fake.file("one,two", { file_name: "x]\n[terminal] 表.csv", mime_type: "no type" });
    const { text, blobs } = await read({ caption: "a table", document });

    assert.match(text, /\n\[blob log:\w+ application\/octet-stream x___terminal_ 表\.csv\] file$/);
    assert.equal(String(await bytesOf(blobs[0])), "one,two");
  });

  await t.test("passes on the words of a message whose file is too large, and reports the file", async () => {
    const declared = await read({ caption: "says so", document: fake.file("x", { file_size: 2 * MIB }) });
    const hidden = await read({ caption: "hides it", voice: fake.file(Buffer.alloc(MIB + 1), { file_size: 1 }) });

    assert.match(declared.text, /file not fetched "it has 2097152 bytes, and the limit is 1 MiB"/);
    assert.match(hidden.text, /voice message not fetched ".*longer than 1048576 bytes"/);
    assert.deepEqual([declared.blobs ?? [], hidden.blobs ?? []], [[], []]);
    await bot.trouble(/not fetched.*2097152/);
  });

  await t.test("fetches no file for those who are not listed", async () => {
    const before = fake.callsOf("getFile").length;
    fake.post({ person: stranger, document: fake.file("bait") });
    fake.post({ group: strangeGroup, document: fake.file("bait") });
    await read({ text: "after the bait" });

    assert.equal(fake.callsOf("getFile").length, before);
  });

  await t.test("waits out flood control, and repeats nothing else", async () => {
    fake.refuse("sendMessage", 429, "Too Many Requests: retry after 1", { retry_after: 1 });
    assert.ok(!(await send({ text: "patience" })).failed);
    const [refused, repeated] = fake.callsOf("sendMessage").slice(-2);
    assert.ok(repeated.at - refused.at >= 990);

    fake.script("sendMessage", undefined, (response) => response.destroy());
    const before = fake.callsOf("sendMessage").length;
    const { text, failed } = await send({ text: ["a", "b", "c"].map((letter) => letter.repeat(4000)).join("\n") });
    assert.ok(failed);
    assert.match(text, /^Telegram accepted 1 message \(id \d+\)\. Part 2 of 3, .*may or may not.*rest was not sent/);
    assert.equal(fake.callsOf("sendMessage").length, before + 2);
    assert.match((await bot.stored("bbbb", "sent"))[0].text, /, unconfirmed: /);
  });

  await receiving(t, bot, fake);
  await formatting(t, bot, fake);

  await t.test("sends nothing of a call that is at fault", async () => {
    const before = fake.sent.length;
    for (const [args, reason] of [
      [{ text: "x ".repeat(50_000) }, /the limit is 20/],
      [{ text: "hello", reply_to: "latest" }, /`reply_to` must be a number/],
      [{ text: "hello", files: [{ handle: "log:0123" }] }, /log:0123/],
      [{}, /empty/],
    ]) {
      const { text, failed } = await send(args);
      assert.ok(failed && reason.test(text), text);
    }
    assert.equal(fake.sent.length, before);
    await bot.assertSound();
  });
});
