// The IRC World against a fake server with TLS and SASL: what all chat Worlds do, and what is IRC's own.

import assert from "node:assert/strict";
import test from "node:test";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { certificate } from "../support/peers.js";
import { newest } from "../support/requests.js";
import { ChatBot } from "./support/chat-bot.js";
import { behavesLikeAChatWorld } from "./support/chat-suite.js";
import { FakeIrc } from "./support/fake-irc.js";

test("irc", async (t) => {
  const openssl = need(t, "openssl");
  if (!openssl) return;
  const { file, ...trusted } = certificate(t, openssl);
  const fake = await FakeIrc.start(t, trusted);
  const bot = await ChatBot.start(t, fake.mount, { env: { SSL_CERT_FILE: file } });
  const [[group], [person]] = [fake.groups, fake.people];
  const channels = (state, hint) =>
    until(`the channels to be ${state}`, async () => {
      const lamp = (await bot.page()).lamps[1];
      return lamp?.state === state && hint.test(lamp.hint);
    });

  await t.test("logs in with a server password and SASL over TLS", async () => {
    await channels("online", /In 1 of 1/);

    assert.equal(fake.client.account, "helper-account");
    assert.ok(fake.client.socket.encrypted);
    await until("the bot mode", () => fake.client.mode === "+B");
  });

  await t.test("gives the model a fair sample of a busy channel, and keeps all of it", async () => {
    await fake.post({ group, person: "quiet", text: "a rare word" });
    for (let line = 1; line <= 60; line++) await fake.post({ group, person: "loud", text: `noise ${line}` });
    await fake.post({ group, text: "sum it up", mention: true });
    await bot.answered("sum it up");

    const seen = newest(bot.requests.at(-1));
    assert.match(seen, /"#garden" is busy\. These are 21 of its 62 new lines\.\n.*a rare word/);
    const numbers = [...seen.matchAll(/noise (\d+)/g)].map((match) => Number(match[1]));
    assert.deepEqual(
      numbers,
      Array.from({ length: 19 }, (_, index) => 42 + index),
    );
    assert.match(seen, /noise 60"\n.*"reader" in "#garden", to you: "helper: sum it up"/);
    assert.equal((await bot.stored("noise")).length, 60);
  });

  await behavesLikeAChatWorld(t, bot, fake);

  await t.test("reads what clients send, and passes over what is not talk", async () => {
    const before = (await bot.stored()).length;
    const from = ":Other!user@host";
    const cases = [
      [`${from} PRIVMSG #GARDEN :\x02bold\x02 \x0304,12red\x03,5 \x04ff0000hex`, '"#GARDEN": "bold red,5 hex"'],
      [`${from} PRIVMSG #garden :\x01ACTION waves at HELPER\x01`, '"#garden", to you, action: "waves at HELPER"'],
      [`${from} PRIVMSG @#garden :helpers and helper_`, '"#garden": "helpers and helper_"'],
      [`${from} NOTICE #garden :helper, note`, '"#garden", notice: "helper, note"'],
      [`@time=x;account=acc ${from} PRIVMSG #garden :: a :b`, '"#garden", logged in as "acc": ": a :b"'],
      [Buffer.from(`${from} PRIVMSG #garden :café`, "latin1"), '"#garden": "caf\ufffd"'],
      [`${from} PRIVMSG #garden :helperä and éhelper`, '"#garden": "helperä and éhelper"'],
      [`${from} PRIVMSG #garden :请问helper在吗`, '"#garden", to you: "请问helper在吗"'],
      [`@bot ${from} PRIVMSG #garden :helper: beep`, '"#garden", from a bot: "helper: beep"'],
      [Buffer.from(`${from} PRIVMSG #garden :你好`).subarray(0, -1), '"#garden": "你\ufffd"'],
    ];
    fake.tell(":ChanServ!services@services.test NOTICE helper :Welcome");
    fake.tell(":irc.test NOTICE #garden :from the server");
    for (const [line] of cases) fake.tell(line);
    await bot.heard("你");

    assert.deepEqual(
      (await bot.stored()).slice(before).map(({ text }) => text),
      cases.map(([, line]) => `"Other" in ${line}`),
    );
  });

  await t.test("keeps a listed person's notice and query without waking, and a replayed line once", async () => {
    const replayed = `@time=2024-03-05T08:30:00.000Z :${person}!user@host PRIVMSG #garden :said long ago`;
    const withId = `@msgid=7 :${person}!user@host PRIVMSG #garden :has an id`;
    for (const line of [replayed, replayed, withId, replayed, replayed, withId]) fake.tell(line);
    await fake.post({ text: "after the replay" });
    await bot.answered("after the replay");
    fake.tell(`:${person}!user@host NOTICE helper :automatic`);
    fake.tell(`:${person}!user@host PRIVMSG helper :\x01VERSION\x01`);

    for (const text of ['CTCP "VERSION"', 'notice: "automatic"'])
      assert.equal(await bot.delivery((await bot.heard(text)).cursor), "pending");
    assert.ok(fake.client.capabilities.includes("server-time"));
    assert.equal((await bot.stored('sent 2024-03-05 08:30: "said long ago"')).length, 2);
    assert.equal((await bot.stored("has an id")).length, 1);
  });

  await t.test("sends Markdown as control codes, or without where they are refused, and an action", async () => {
    await bot.press("reconnect");
    await channels("online", /In 1 of 1/);
    await fake.speak(bot, { group }, "**a *b*** [c](https://example.com)&#1;\n/me waves");
    fake.modes[group] = { plain: true };
    assert.ok(!(await fake.speak(bot, { group }, "`d`")).failed);
    fake.modes = {};

    assert.deepEqual(
      fake.sent.slice(-3).map(({ text }) => text),
      ["\x02a \x1Db\x02\x1D c (https://example.com)", "\x01ACTION waves\x01", "d"],
    );
  });

  await t.test("sends a message again that the server says it has dropped for flooding", async () => {
    const before = fake.sent.length;
    fake.script("PRIVMSG", () =>
      fake.tell(":irc.test NOTICE helper :*** Message to #garden throttled due to flooding"),
    );

    assert.ok(!(await fake.speak(bot, { group }, "in a lively channel")).failed);
    assert.equal(fake.sent.length, before + 1);
  });

  await t.test("reports malformed and oversized lines, and stays connected", async () => {
    const { client } = fake;
    fake.tell(":only-a-source");
    fake.tell(`:${person}!user@host PRIVMSG helper :${"x".repeat(100_000)}`);
    fake.tell("PRIVMSG");
    fake.tell("PING :still there");
    await fake.post({ text: "behind them" });
    await bot.answered("behind them");

    await bot.trouble(/malformed line.*only-a-source/);
    await bot.trouble(/over 8703 bytes/);
    assert.deepEqual(await bot.stored("xxxx"), []);
    await until("the pong", () => fake.lines.includes("PONG :still there"));
    assert.equal(fake.client, client);
  });

  await t.test("lets no text become a command, and slows down after a burst", async () => {
    const before = fake.sent.length;
    const { failed } = await fake.speak(bot, { group }, "one\r\nQUIT :bye\r\x01DCC\0 x\x01\n\n4\n5\n6\n7");

    const sent = fake.sent.slice(before);
    assert.ok(!failed);
    assert.deepEqual(
      sent.map(({ text }) => text),
      ["one", "QUIT :bye", "DCC x", "4", "5", "6", "7"],
    );
    assert.ok(sent.at(-1).at - sent[0].at >= 1500);
    assert.ok((await fake.speak(bot, { group: "#garden,#other" }, "both")).failed);
  });

  await t.test("shows that it was kicked, and returns when invited", async () => {
    fake.client.channels.delete(group);
    fake.tell(":op!user@host KICK #garden helper :too chatty");
    await channels("error", /#garden: kicked by op: too chatty/);

    fake.tell(":op!user@host INVITE helper #Garden");
    await channels("online", /In 1 of 1/);
  });

  await t.test("leaves a channel that it was forwarded to, and tries a refused one again", async () => {
    fake.script("JOIN", () => {
      fake.tell(":irc.test 470 helper #full #overflow :Forwarding to another channel");
      fake.tell(":irc.test 480 helper #split :Cannot join channel (+j)");
    });
    await bot.remount({ channels: [group, "#full", "#split"] });

    await channels("error", /#full: .*#overflow; #split: Cannot join/);
    await channels("online", /In 3 of 3/);
    assert.ok(fake.lines.includes("PART #overflow"));
  });

  await t.test("takes a server and channels as people write them, and says in words what it cannot", async () => {
    fake.modes["#locked"] = { key: "let-me-in" };
    const server = ` ircs://${fake.peer.address}/#garden`;
    await bot.remount({
      server,
      tls: false,
      channels: ["garden, #a", "locked"],
      channel_keys: { locked: "let-me-in" },
    });
    await channels("online", /In 3 of 3/);
    assert.deepEqual([...fake.client.channels], ["#garden", "#a", "#locked"]);

    await bot.remount({ channels: ["#two words"] });
    await channels("error", /name has no spaces/);
    await bot.remount({ server: "127.0.0.1:port" });
    await bot.lamp("error", /is not a server's address/);
    await bot.remount();
    await channels("online", /In 1 of 1/);
  });

  await t.test("logs in with NickServ, and shows its answer", async () => {
    fake.secrets.nickserv_password = "nick-word";
    await bot.remount({}, fake.secrets);

    await bot.badge(/NickServ/, /now identified/);
    await channels("online", /In 1 of 1/);
  });

  await t.test("does not claim a message that a busy server dropped, or that came before its JOIN", async () => {
    fake.script("PRIVMSG", () => fake.tell(":irc.test 263 helper PRIVMSG :Please wait a while"));
    assert.match((await fake.speak(bot, { group }, "too soon")).text, /was not sent.*wait a while/);

    fake.script("JOIN", () => {});
    await bot.remount({ channels: [group, "#slow"] });
    await channels("loading", /In 1 of 2/);
    fake.refuseNext("No outside messages");
    assert.match((await fake.speak(bot, { group: "#slow" }, "hello")).text, /was not sent.*No outside messages/);
  });

  await t.test("does not claim a message that the connection's end left unconfirmed", async () => {
    fake.script("PRIVMSG", () => fake.client.socket.destroy());
    const outcome = await fake.speak(bot, { group }, "into the void");

    assert.ok(outcome.failed);
    assert.match(outcome.text, /may or may not have arrived/);
  });

  await t.test("stays out when it cannot log in as asked, and says why", async () => {
    const refused = async (changes, secrets, reason) => {
      await bot.remount(changes, secrets);
      await bot.lamp("error", reason);
      assert.match((await fake.speak(bot, { group }, "hello")).text, /was not sent.*no connection/);
    };
    await refused({}, { sasl_password: "wrong" }, /SASL login was refused: SASL authentication failed/);
    await refused({}, { ...fake.secrets, server_password: "wrong" }, /refuses the bot: Password incorrect/);
    await refused({ account: "" }, fake.secrets, /needs both/);
    fake.capabilities = "sasl=EXTERNAL";
    await refused({}, {}, /does not offer SASL PLAIN/);

    fake.capabilities = "sasl";
    await bot.press("reconnect");
    await bot.lamp("online");
  });

  await t.test("sends nothing to a server whose certificate is not trusted", async () => {
    const impostor = await FakeIrc.start(t, certificate(t, openssl));
    await bot.remount({ server: impostor.peer.address });

    await bot.lamp("error", /certificate/);
    assert.deepEqual(impostor.lines, []);
    await bot.assertSound();
  });

  await t.test("tells the model the right tool for a second network", async () => {
    await bot.mount("other", { plugin: "irc", toolPrefix: "other_", config: bot.config, secrets: fake.secrets });
    await bot.turn("Look again.");

    assert.deepEqual((await bot.prefix()).match(/`\w*irc_send`/g).sort(), ["`irc_send`", "`other_irc_send`"]);
  });
});
