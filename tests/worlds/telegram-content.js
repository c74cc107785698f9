// The part of telegram.test.js that is about what messages hold, in both directions.

import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { until } from "../support/host.js";
import { png } from "../support/pictures.js";
import { newest } from "../support/requests.js";
import { ME } from "./support/fake-telegram.js";

const now = () => Math.floor(Date.now() / 1000);

export async function receiving(t, bot, fake) {
  const [group] = fake.groups;
  const read = (what, text = what.text ?? what.caption) => (fake.post(what), bot.heard(text));
  const photo = (width) => [fake.file(png(width, 1), { width })];

  await t.test("reads a rich message, with its photo, its mention and a block from the future", async () => {
    const paragraph = (text) => ({ type: "paragraph", text });
    const blocks = [
      { type: "heading", size: 1, text: "Sowing" },
      paragraph([
        { type: "text_mention", text: "Helper", user: ME },
        { type: "bold", text: [", see ", { type: "url", text: "this", url: "https://example.com/a" }] },
      ]),
      { type: "list", items: [{ label: "1.", has_checkbox: true, is_checked: true, blocks: [paragraph("dig")] }] },
      { type: "table", cells: [[{ text: "May" }, {}, { text: "beans" }]], caption: "Plan" },
      { type: "pre", language: "sh", text: "water" },
      { type: "details", summary: "More", blocks: [{ type: "blockquote", blocks: [paragraph("wait")] }] },
      { type: "photo", photo: photo(3), caption: { text: "a bed" } },
      { type: "hologram", text: "new words" },
    ];
    const earlier = fake.message({ group, rich_message: { blocks } });
    fake.push({ message: earlier });
    const { text, blobs } = await bot.heard("Sowing");

    const lines = ["# Sowing", "Helper, see [this](https://example.com/a)", "1. [x] dig", "May |  | beans", "Plan"];
    lines.push("```sh", "water", "```", "More", "> wait", "[photo]", "a bed", "new words");
    assert.ok(text.includes(`to you: ${JSON.stringify(lines.join("\n"))}`), text);
    assert.equal(blobs.length, 1);
    assert.match((await read({ group, text: "quite", reply_to_message: earlier })).text, /replying to .*"# Sowing/);
  });

  await t.test("leaves a trace of every kind of message, and wakes for none that is Telegram's own", async () => {
    const tasks = [{ text: "peas", completion_date: 5 }, { text: "kale" }];
    for (const [what, note] of [
      [{ checklist: { title: "Seeds", tasks } }, 'checklist "Seeds [x] peas / [ ] kale"'],
      [{ story: { id: 1 } }, "a story"],
      [{ game: { title: "Weeds", description: "pull" } }, 'game "Weeds pull"'],
      [{ paid_media: { star_count: 1 } }, "paid media"],
      [{ scent: {}, has_protected_content: true }, 'content of the type "scent"'],
      [{}, "nothing that can be shown"],
    ]) {
      await read({ group, ...what }, note);
    }
    await bot.rest();

    const pinned_message = fake.message({ text: "pinned words" });
    const { cursor } = await read({ pinned_message }, `pinning message ${pinned_message.message_id}`);
    assert.deepEqual([await bot.stored("pinned words"), await bot.delivery(cursor)], [[], "pending"]);
  });

  await t.test("takes a reaction for no edit, and an edit that is undone for one", async () => {
    const message = fake.message({ text: "first wording" });
    const edit = (text, later) => fake.push({ edited_message: { ...message, text, edit_date: now() + later } });
    fake.push({ message });
    await bot.answered("first wording");
    await bot.post("worlds/telegram/restart");
    ["first", "second", "second", "first", "first"].forEach((word, later) => edit(`${word} wording`, later));
    fake.post({ text: "after the edits" });
    await bot.answered("after the edits");

    const lines = (await bot.stored("wording")).map(({ text }) => /(edited: )?"\w+ wording/.exec(text)[0]);
    assert.deepEqual(lines, ['"first wording', 'edited: "second wording', 'edited: "first wording']);

    fake.push({ edited_message: fake.message({ text: "from last week", date: now() - 600_000, edit_date: now() }) });
    assert.equal(await bot.delivery((await bot.heard("from last week")).cursor), "pending");
  });

  await t.test("takes a swapped photo for an edit, with a caption or without", async () => {
    const edit = (message, more) => fake.push({ edited_message: { ...message, edit_date: now(), ...more } });
    const [bare, captioned] = [{}, { caption: "the bed" }].map((more) => fake.message({ photo: photo(6), ...more }));
    const album = [{ caption: "two beds" }, {}].map((more) =>
      fake.message({ media_group_id: "b", photo: photo(6), ...more }),
    );
    for (const message of [bare, captioned, ...album]) fake.push({ message });
    const { cursor } = await bot.answered("two beds");

    for (const message of [bare, captioned, ...album]) edit(message);
    edit(captioned, { caption: "the new bed" });
    for (const message of [bare, captioned, album[1]]) {
      const swap = { photo: photo(7) };
      edit(message, swap);
      edit(message, swap);
    }
    fake.post({ text: "after the swaps" });
    await bot.answered("after the swaps");

    const edits = (await bot.stored("edited")).filter((event) => event.cursor > cursor);
    assert.deepEqual(
      edits.map(({ text, blobs = [] }) => [Number(/message (\d+)/.exec(text)[1]), blobs.length]),
      [captioned, bare, captioned, album[1]].map(({ message_id }, index) => [message_id, index === 0 ? 0 : 1]),
    );
  });

  await t.test("makes one turn of an album, though it comes in several polls and is slow to fetch", async () => {
    const [requests, polls] = [bot.requests.length, fake.callsOf("getUpdates").length];
    fake.post({ media_group_id: "a", photo: photo(1) });
    await delay(200);
    assert.equal(fake.callsOf("getUpdates").length, polls);
    fake.post({ media_group_id: "a", photo: photo(2), caption: "which is best" });
    fake.post({ group, text: "in between" });
    fake.post({ media_group_id: "a", photo: photo(3) });

    assert.equal((await bot.answered("which is best")).blobs.length, 3);
    assert.match(newest(bot.requests[requests]), /which is best[^]*in between/);
    assert.equal(bot.requests.length, requests + 1);
  });

  await t.test("gives all of the earlier message with a reply that is for the bot", async () => {
    const caption = `${"long ".repeat(100)}ending`;
    const reply_to_message = fake.message({ group, caption, photo: photo(4) });
    const fetched = fake.callsOf("getFile").length;
    const aside = await read({ group, text: "nice one", reply_to_message });
    assert.match(aside.text, /…" \(with photo\): "nice one"$/);
    assert.equal(fake.callsOf("getFile").length, fetched);

    const asked = await read({ group, text: "what is this", mention: true, reply_to_message }, "what is this");
    assert.match(asked.text, /ending": .*\n\[blob .*\] photo of the earlier message$/);

    const external_reply = { origin: { type: "channel", chat: { title: "News" } }, message_id: 1, photo: photo(5) };
    const { text } = await read({ text: "and that", external_reply, quote: { text: "quoted" } });
    assert.match(text, /replying to a message elsewhere "quoted" \(with the sender "News"\).*\n\[blob /);
    await bot.rest();
  });
}

export async function formatting(t, bot, fake) {
  const [[group], [person]] = [fake.groups, fake.people];
  /** Gives the messages that Telegram got. */
  const send = async (args) => {
    const before = fake.sent.length;
    const { text, failed } = await bot.call("telegram", "telegram_send", { chat: person, ...args });
    assert.ok(!failed, text);
    return fake.sent.slice(before);
  };
  const styles = ({ text, entities }) =>
    entities.map(({ type, offset, length, url, language }) =>
      [type, text.slice(offset, offset + length), url ?? language].filter(Boolean).join(":"),
    );

  await t.test("sends Markdown as entities, within Telegram's rules for them", async () => {
    const text = "😀 **a `b` c** [`d`](https://example.com) [e](notes.md)\n\n> **注意：**f\n\n```js\ng()\n```";
    const [sent] = await send({ text });

    assert.equal(sent.text, "😀 a b c d e (notes.md)\n\n注意：f\n\ng()");
    const inline = ["bold:a ", "code:b", "bold: c", "text_link:d:https://example.com"];
    assert.deepEqual(styles(sent), [...inline, "blockquote:注意：f", "bold:注意：", "pre:g():js"]);
  });

  await t.test("loses no code and no link at a split, or when Telegram refuses the formatting", async () => {
    const lines = Array.from({ length: 500 }, (_, index) => `  line(${index})`);
    const code = await send({ text: `\`\`\`py\n${lines.join("\n")}\n\`\`\`` });
    assert.deepEqual(code.map(styles), [[`pre:${code[0].text}:py`], [`pre:${code[1].text}:py`]]);
    assert.deepEqual(`${code[0].text}\n${code[1].text}`.split("\n"), lines);

    const links = await send({ text: "[a](https://example.com) ".repeat(150) });
    assert.equal(links.flatMap(styles).length, 150);

    fake.refuse("sendMessage", 400, "Bad Request: ENTITIES_TOO_LONG");
    const [plain] = await send({ text: "**see** [this](https://example.com)" });
    assert.deepEqual([plain.text, plain.entities], ["see this\nhttps://example.com", []]);
  });

  await t.test("sends photos as an album, or as documents if Telegram refuses one", async () => {
    const files = (await bot.heard("which is best")).blobs.map(({ handle }) => ({ handle }));
    const shown = ({ method, fields, text }) => `${method} ${fields.type} ${text}`.trim();
    const album = await send({ text: "**these**", files });
    assert.deepEqual(album.map(shown), ["sendMediaGroup photo these", "sendMediaGroup photo", "sendMediaGroup photo"]);
    assert.deepEqual(styles(album[0]), ["bold:these"]);

    fake.refuse("sendMediaGroup", 400, "Bad Request: PHOTO_INVALID_DIMENSIONS");
    assert.deepEqual((await send({ files })).map(shown), Array(3).fill("sendMediaGroup document"));
  });

  await t.test("keeps all parts of a reply in the topic of what it answers", async () => {
    const inTopic = (text, topic) => fake.message({ group, text, is_topic_message: true, message_thread_id: topic });
    const [seen, unseen] = [inTopic("seen in a topic", 21), inTopic("never passed on", 22)];
    fake.push({ message: seen });
    await bot.heard("seen in a topic");

    for (const { message_id, message_thread_id: topic } of [seen, unseen]) {
      const parts = await send({ chat: group, reply_to: message_id, text: "word ".repeat(1000) });
      assert.deepEqual([parts[0].topic, parts[1].topic], [topic, topic]);
    }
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
}
