// The Telegram World against a fake of the Bot API: what all chat Worlds do, files, kills and upgrades.

import assert from "node:assert/strict";
import test from "node:test";
import { until } from "../support/host.js";
import { png } from "../support/pictures.js";
import { newest } from "../support/requests.js";
import { ChatBot } from "./support/chat-bot.js";
import { behavesLikeAChatWorld } from "./support/chat-suite.js";
import { FakeTelegram } from "./support/fake-telegram.js";
import { mountOwnBuild } from "./support/own-build.js";

const MIB = 1 << 20;
const PICTURE = Buffer.from("\xff\xd8\xff\r\n--picture\0", "latin1");

test("telegram", async (t) => {
  const fake = await FakeTelegram.start(t);
  const bot = await ChatBot.start(t, { ...fake.mount, config: { ...fake.mount.config, file_mib: 1 } });
  const [person] = fake.people;
  const send = (args) => bot.call("telegram", "telegram_send", { chat: person, ...args });
  const read = (what) => (fake.post(what), bot.heard(what.text ?? what.caption));
  const confirmed = () => until("the updates to be confirmed", () => fake.updates.length === 0);
  const bytesOf = async ({ handle }) => {
    const headers = { authorization: `Bearer ${bot.token}` };
    return Buffer.from(
      await (await fetch(`${bot.url}/api/v1/bots/main/attachments/${handle}`, { headers })).arrayBuffer(),
    );
  };

  await behavesLikeAChatWorld(t, bot, fake);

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

  await t.test("makes one turn of an album, and sends it back as one, or as documents if that is refused", async () => {
    await bot.rest();
    const requests = bot.requests.length;
    const photo = (width) => ({ media_group_id: "a", photo: [fake.file(png(width, 1), { width })] });
    for (const what of [photo(1), { ...photo(2), caption: "which is best" }, { text: "in between" }, photo(3)])
      fake.post(what);
    const { text, blobs } = await bot.answered("which is best");
    assert.match(text, /(\n\[blob log:\w+ image\/\w+\] photo){3}$/);
    assert.match(newest(bot.requests[requests]), /which is best[^]*in between/);
    assert.equal(bot.requests.length, requests + 1);

    const sendAlbum = async (args) => {
      const before = fake.sent.length;
      assert.ok(!(await send({ files: blobs.map(({ handle }) => ({ handle })), ...args })).failed);
      return fake.sent.slice(before);
    };
    const shown = ({ method, fields, text }) => `${method} ${fields.type} ${text}`.trim();
    const album = await sendAlbum({ text: "**these**" });
    assert.deepEqual(album.map(shown), ["sendMediaGroup photo these", "sendMediaGroup photo", "sendMediaGroup photo"]);
    assert.deepEqual(album[0].entities, [{ type: "bold", offset: 0, length: 5 }]);

    fake.refuse("sendMediaGroup", 400, "Bad Request: PHOTO_INVALID_DIMENSIONS");
    assert.deepEqual((await sendAlbum()).map(shown), Array(3).fill("sendMediaGroup document"));
  });

  await t.test("stores a file under the name and type that it has made harmless", async () => {
    const document = fake.file("one,two", { file_name: "x]\n[terminal] 表.csv", mime_type: "no type" });
    const { text, blobs } = await read({ caption: "a table", document });

    assert.match(text, /\n\[blob log:\w+ application\/octet-stream x___terminal_ 表\.csv\] file$/);
    assert.equal(String(await bytesOf(blobs[0])), "one,two");
  });

  await t.test("sends nothing of a call with a file that it cannot read", async () => {
    const before = fake.sent.length;
    const { text, failed } = await send({ text: "hello", files: [{ handle: "log:0123" }] });

    assert.ok(failed && /log:0123/.test(text), text);
    assert.equal(fake.sent.length, before);
    await bot.assertSound();
  });

  await t.test("starts again with the prompt that it had, and warns of no change in it", async () => {
    const changes = async () => (await bot.get("worlds/telegram")).incidents.filter(({ kind }) => kind === "change");
    await bot.restart();
    await bot.lamp("online");
    await until("the account", async () => (await bot.prefix()).includes("@helper_bot"));
    fake.post({ text: "after the start" });
    await bot.answered("after the start");

    assert.deepEqual(await changes(), []);
    assert.doesNotMatch(bot.output, /WARN.*values in its prompt/);
  });

  await t.test("comes back from a kill with the offset that it committed but had not yet confirmed", async () => {
    await confirmed();
    fake.script("getUpdates", () => {});
    fake.post({ text: "not yet confirmed" });
    await bot.answered("not yet confirmed");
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

  await t.test("takes up a new token", async () => {
    fake.secrets.token = "7000:second-token";
    fake.dropConnections();
    await bot.lamp("error", /refuses the token/);
    fake.post({ text: "with the new token" });
    await bot.remount({}, fake.secrets);

    await bot.answered("with the new token");
    await bot.assertSound();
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
