// The OneBot World in the real host, against a fake on loopback.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { calling } from "../support/bot.js";
import { until } from "../support/host.js";
import { newest, results } from "../support/requests.js";
import { forward, reverse, upgrading } from "./onebot-connection.js";
import { content } from "./onebot-content.js";
import { behavesLikeAChatWorld } from "./support/chat-suite.js";
import { PICTURE } from "./support/file-host.js";
import { FakeOneBot, picture, segment } from "./support/onebot-fake.js";

const [group, person] = ["20001", "30001"];

async function drafting(t) {
  const { qq, bot } = await FakeOneBot.withBot(t);
  await bot.remount((bot.config = { ...bot.config, conversations: "shared" }));
  const draft = (text, more) => calling("onebot_draft", { group, text, ...more });
  const numbers = (request) => results(request, "onebot_draft").map((text) => Number(/\d+/.exec(text)));
  const confirm = (place) => (request) => calling("onebot_confirm", { draft: numbers(request).at(place) });
  const last = (request, tool) => results(request, tool).at(-1);

  await t.test("drafting is a barrier: a confirmation in the same response does not run", async () => {
    const both = { calls: [...draft("hasty").calls, ["onebot_confirm", { draft: 1 }]] };
    const request = await bot.turn("go", both, (request) => {
      assert.deepEqual(qq.sent, []);
      return confirm(-1)(request);
    });

    assert.match(last(request, "onebot_draft"), /^Draft 1 .* not sent yet\. Nothing new/);
    const [skipped, confirmed] = results(request, "onebot_confirm");
    assert.match(skipped, /not executed/i);
    assert.match(confirmed, /QQ accepted 1 message \(id 1\)/);
  });

  await t.test("it pulls in what that chat wrote meanwhile, once, and a new draft replaces the old", async () => {
    await bot.remount({ groups: qq.groups });
    await bot.badge(/Chats/, /20002/);
    const whileThinking = async () => {
      qq.post({ group, person, text: "never mind, I meant tea" });
      qq.post({ group, person, message: [picture(qq, PICTURE)] });
      await bot.heard("log:");
      return draft("coffee");
    };
    const before = bot.requests.length;
    const request = await bot.turn("go", whileThinking, draft("tea"), confirm(-2), confirm(-1), confirm(-1));

    assert.match(newest(bot.requests[before + 1]), /2 new, shown next[^]*I meant tea[^]*log:/);
    assert.equal(JSON.stringify(request).match(/I meant tea/g).length, 1);
    assert.equal((await bot.heard("I meant tea")).delivery, "delivered");
    const outcomes = results(request, "onebot_confirm").slice(-3);
    assert.match(outcomes.join("\n"), /no open draft.*\n.*accepted.*\n.*no open draft/);
    assert.deepEqual(
      qq.sent.map(({ text }) => text),
      ["hasty", "tea"],
    );
  });

  await t.test("another chat's messages keep waiting, and so do all when the operator drafts", async () => {
    const elsewhere = async () => {
      qq.post({ group: qq.groups[1], person, text: "other business" });
      await bot.heard("other business");
      return draft("only here");
    };
    assert.match(last(await bot.turn("go", elsewhere, confirm(-1)), "onebot_draft"), /Nothing new/);
    await qq.speak(bot, { group: qq.groups[1] }, "by hand");
    assert.equal((await bot.heard("other business")).delivery, "pending");
  });

  await t.test("an unconfirmed draft ends with its turn, and the model hears so only when it next wakes", async () => {
    const sent = qq.sent.length;
    const number = numbers(await bot.turn("go", draft("second thoughts"))).at(-1);
    const before = bot.requests.length;
    const notice = await until("the notice", async () => (await bot.stored("", "unsent"))[0]);
    assert.equal(notice.delivery, "pending");

    const request = await bot.turn("again", confirm(-1));
    assert.match(newest(bot.requests[before]), new RegExp(`draft ${number} to "${group}" was not confirmed`));
    assert.match(last(request, "onebot_confirm"), /no open draft/);
    assert.deepEqual([qq.sent.length, bot.requests.length], [sent, before + 2]);
    assert.deepEqual(await bot.stored("second thoughts", "sent"), []);
  });

  await t.test("the model cannot confirm the operator's draft", async () => {
    const { text } = await bot.call("onebot", "onebot_draft", { group, text: "not yours" });
    const request = await bot.turn("go", calling("onebot_confirm", { draft: /\d+/.exec(text)[0] }));
    assert.match(last(request, "onebot_confirm"), /no open draft/);
  });

  await t.test("in a group's own conversation it pulls in that chat too, and a lapse is told there", async () => {
    await bot.remount({ conversations: "separate" });
    const whileThinking = async () => {
      qq.post({ group, person, text: "make it two" });
      await bot.heard("make it two");
      return draft("one cup");
    };
    bot.answer(whileThinking, draft("two cups"), confirm(-1), draft("with milk"));
    qq.post({ group, person, text: "a cup please", mention: true });
    await bot.answered("a cup please");

    assert.match(results(bot.requests.at(-1), "onebot_draft")[0], /1 new, shown next/);
    assert.equal(qq.sent.at(-1).text, "two cups");
    const isTheGroups = ({ conversation }) => conversation === `onebot:group.${group}`;
    await until("the notice", async () => (await bot.stored("", "unsent")).some(isTheGroups));
  });
}

async function messages(t) {
  const { qq, bot } = await FakeOneBot.withBot(t);

  await t.test("a reply, mentions and a picture go out as segments, and the picture is stored", async () => {
    const { cursor } = await bot.post("chat", {
      text: "pass it on",
      attachments: [{ name: "own.gif", mime: "image/gif", data: Buffer.from("GIF89a").toString("base64") }],
    });
    await bot.turnWith(cursor);
    const [handle] = /log:\w+/.exec((await bot.events({ fromCursor: cursor, toCursor: cursor }))[0].text);
    await qq.speak(bot, { group }, "[CQ:at,qq=all] see", { reply_to: 1, mention: [person], pictures: [{ handle }] });

    assert.deepEqual(qq.sent.at(-1).message, [
      segment("reply", { id: "1" }),
      segment("at", { qq: person }),
      segment("text", { text: " " }),
      segment("text", { text: "[CQ:at,qq=all] see" }),
      segment("image", { file: `base64://${Buffer.from("GIF89a").toString("base64")}` }),
    ]);
    assert.ok((await bot.stored("see", "sent"))[0].text.includes(handle));
  });

  await t.test("a file that cannot be fetched is named, and the rest of its message arrives", async () => {
    const large = Buffer.alloc(2 << 20);
    const card = JSON.stringify({ prompt: "[分享]", meta: { news: { title: "标题", desc: "摘要" } } });
    const files = [picture(qq, large, { file_size: "2097152" }), picture(qq, large), picture(qq, PICTURE)];
    const local = segment("file", { file: "notes.pdf", url: "C:\\QQ\\notes.pdf" });
    qq.post({ person, message: [...files, local, segment("json", { data: card })] });

    const { text } = await bot.answered('card "标题 摘要"');
    assert.deepEqual([text.match(/picture not fetched/g).length, text.match(/log:/g).length], [2, 1]);
    assert.match(text, /file "notes.pdf" not fetched "the server gave no URL"/);
    for (const why of [/2097152 bytes, and the limit is 1 MiB/, /longer than 1048576/]) await bot.trouble(why);
  });

  await content(t, qq, bot);

  await t.test("malformed frames are reported, a redelivery is heard once, and the connection goes on", async () => {
    const { socket } = qq;
    for (const frame of ["{not json", "[]", "{}", `{"a":${"[".repeat(10_000)}`, Buffer.from([0xff])])
      socket.send(frame);
    qq.emit({ post_type: "message", message_type: "private", user_id: Number(person), message: 5 });
    qq.emit(qq.post({ person, text: "said once" }));
    qq.post({ person, text: "still here" });

    await bot.answered("still here");
    for (const why of [/malformed frame/, /no event or answer/, /no usable `message`/]) await bot.trouble(why);
    assert.equal((await bot.stored("said once")).length, 1);
    assert.equal(qq.socket, socket);
    await bot.assertSound();
  });
}

describe("onebot", { concurrency: true }, () => {
  test("as a chat World", async (t) => {
    const { qq, bot } = await FakeOneBot.withBot(t);
    await behavesLikeAChatWorld(t, bot, qq);
  });
  test("drafts", drafting);
  test("messages", messages);
  test("the forward WebSocket", forward);
  test("the reverse WebSocket", reverse);
  test("after an upgrade the server connects again, and nothing is repeated", upgrading);
});
