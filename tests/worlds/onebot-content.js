// The part of onebot.test.js that is about pictures, files and typing.

import assert from "node:assert/strict";
import { until } from "../support/host.js";
import { PICTURE, slowPicture } from "./support/file-host.js";
import { ME, picture, segment } from "./support/onebot-fake.js";

const [group, person, other] = ["20001", "30001", "30002"];
const words = (text) => segment("text", { text });

export async function content(t, qq, bot) {
  const read = (message, text, to = { group }) => (qq.post({ ...to, person, message }), bot.heard(text));

  await t.test("a reply that is for the bot brings the earlier picture", async () => {
    const { message_id } = qq.post({ group, person: other, message: [picture(qq, PICTURE)] });
    const reply = segment("reply", { id: String(message_id) });

    assert.match((await read([reply, words("不错")], "不错")).text, /\(with picture\): "不错"$/);
    const { text } = await read([reply, segment("at", { qq: String(ME) }), words("这是什么")], "这是什么");
    assert.match(text, /\n\[blob .*\] picture of the earlier message$/);
    await bot.answered("这是什么");
  });

  await t.test("pictures that are sent together make one turn, however long each takes to fetch", async () => {
    const [slow, requests, fetched] = [[slowPicture(), slowPicture()], bot.requests.length, qq.files.requests.length];
    slow.forEach(({ bytes }, index) => qq.post({ person, message: [words(`第${index}张`), picture(qq, bytes)] }));
    for (const [index, { finish }] of slow.entries()) {
      await until("the download", () => qq.files.requests.length > fetched + index);
      assert.deepEqual(await bot.stored("第0张"), []);
      finish();
    }

    await bot.answered("第1张");
    assert.equal(bot.requests.length, requests + 1);
  });

  await t.test("it types in private while the model thinks", async () => {
    qq.typing.length = 0;
    bot.answer(() => until("typing", () => qq.typing.length).then(() => bot.usualAnswer));
    qq.post({ person, text: "慢慢想" });
    await bot.answered("慢慢想");

    assert.deepEqual(qq.typing[0], { user_id: Number(person), event_type: 1 });
  });

  await t.test("a file comes through the connection, whatever its URL, and goes back as a file", async () => {
    const bytes = Buffer.from("one,two\n".repeat(80_000));
    const fetched = qq.files.requests.length;
    const file = (file_id, url) => segment("file", { file: "表.csv", file_id, url });
    qq.stored.table = bytes;
    const { blobs } = await read([words("私发"), file("table", qq.files.offer(undefined))], "私发", {});
    assert.equal(qq.files.requests.length, fetched);
    assert.equal((await read([words("别的实现"), file("unknown", qq.files.offer(bytes))], "别的实现")).blobs.length, 1);

    for (const to of [{ person }, { group }]) {
      const { text } = await qq.speak(bot, to, "给你", { files: [{ handle: blobs[0].handle, name: "回.csv" }] });
      assert.match(text, /accepted 2 messages/);
      assert.deepEqual(qq.uploads.at(-1), { to: to.person ?? to.group, name: "回.csv", bytes });
    }
  });
}
