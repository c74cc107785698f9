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
      [Buffer.from(`${from} PRIVMSG #garden :café`, "latin1"), '"#garden": "café"'],
      [Buffer.from(`${from} PRIVMSG #garden :你好`).subarray(0, -1), '"#garden": "你\ufffd"'],
    ];
    fake.tell(`:${person}!user@host PRIVMSG helper :\x01VERSION\x01`);
    fake.tell(`:${person}!user@host NOTICE helper :automatic`);
    fake.tell(":irc.test NOTICE #garden :from the server");
    for (const [line] of cases) fake.tell(line);
    await bot.heard("你");

    assert.deepEqual(
      (await bot.stored()).slice(before).map(({ text }) => text),
      cases.map(([, line]) => `"Other" in ${line}`),
    );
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
