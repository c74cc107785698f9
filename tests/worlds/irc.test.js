// The IRC World against a fake server with TLS and SASL: what all chat Worlds do, logging in, and sampling.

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
  const [group] = fake.groups;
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
