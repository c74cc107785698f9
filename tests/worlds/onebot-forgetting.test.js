// A guest is forgotten while the bot's picture for them is on its way.

import assert from "node:assert/strict";
import { test } from "node:test";
import { calling } from "../support/bot.js";
import { until } from "../support/host.js";
import { sized } from "../support/length.js";
import { results, textOf } from "../support/requests.js";
import { PICTURE } from "./support/file-host.js";
import { FakeOneBot, ME, picture, segment } from "./support/onebot-fake.js";

const [group, person] = ["20001", "30001"];
/** The long form waits the minute after which an upload goes on without its call. */
const OUTLIVES_ITS_CALL = sized(false, true);

test("an upload does not bring a forgotten guest back", async (t) => {
  const { qq, bot } = await FakeOneBot.withBot(t);
  const [send, receipts] = [qq.socket.send.bind(qq.socket), []];
  qq.socket.send = (text, done) => (/"data":\{"message_id":\d+\}/.test(text) ? receipts.push(text) : send(text, done));
  const handle = (request) => /log:\w+/.exec(textOf(request, "user", "tool"))[0];
  bot.answer(
    (request) => calling("onebot_draft", { group, pictures: [{ handle: handle(request) }] }),
    (request) => calling("onebot_confirm", { draft: /\d+/.exec(results(request, "onebot_draft")[0])[0] }),
  );
  qq.post({ group, person, message: [segment("at", { qq: String(ME) }), picture(qq, PICTURE)] });
  await until("the upload", () => receipts.length > 0);
  if (OUTLIVES_ITS_CALL) await until("the call's end", () => /is slow/.test(textOf(bot.requests.at(-1))), 120_000);

  await bot.api("DELETE", `/bots/main/conversations/onebot:group.${group}`);
  send(receipts[0]);
  qq.post({ person, text: "the owner, afterwards" });
  await bot.answered("afterwards");
  const { conversations } = await bot.get("conversations");
  assert.deepEqual([conversations.map(({ id }) => id), await bot.stored("", "sent")], [["main"], []]);
});
