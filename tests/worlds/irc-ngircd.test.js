// The IRC World against ngIRCd, with a plain client for the people.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import readline from "node:readline";
import test from "node:test";
import { calling } from "../support/bot.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { scratch } from "../support/peers.js";
import { results, textOf } from "../support/requests.js";
import { freePort } from "../support/wire.js";
import { ChatBot } from "./support/chat-bot.js";

const PASSWORD = "door-word";

// Debian puts it where only root's PATH looks.
process.env.PATH += `${path.delimiter}/usr/sbin`;

/** Gives a function that stops it. */
async function startServer(t, program, port) {
  const directory = scratch(t);
  const file = path.join(directory, "ngircd.conf");
  const settings = `[Global]\nName = irc.test\nInfo = test\nListen = 127.0.0.1\nPorts = ${port}\nPassword = ${PASSWORD}
    MotdPhrase = test\n[Limits]\nMaxConnectionsIP = 0\nMaxPenaltyTime = 0\n[Options]\nDNS = no\nIdent = no\nPAM = no\n`;
  fs.writeFileSync(file, settings);
  const child = spawn(program, ["--nodaemon", "--config", file], { env: {}, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = () => (child.kill("SIGKILL"), exited);
  t.after(stop);
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  await until("ngIRCd to listen", () => /Now listening/.test(output));
  return stop;
}

async function person(t, port, nick) {
  const socket = net.connect(port, "127.0.0.1");
  t.after(() => socket.destroy());
  const lines = [];
  const reader = readline.createInterface({ input: socket, crlfDelay: Infinity });
  reader.on("line", (line) => lines.push(line)).on("error", () => {});
  const send = (...commands) => socket.write(commands.map((command) => `${command}\r\n`).join(""));
  const sees = (pattern) => until(`${nick} to see ${pattern}`, () => lines.find((line) => pattern.test(line)));
  send(`PASS ${PASSWORD}`, `NICK ${nick}`, "USER user 0 * :A person", "JOIN #garden");
  await sees(/ 366 /);
  return { lines, send, sees };
}

/** `reader` is the owner, and both are in the channel. */
async function keepsPeopleApart(t, bot, reader, visitor) {
  const speaking = (target, text) => ["irc_send", { target, text }];
  const CANARIES = ["canary-owner", "canary-guest", "canary-channel"];
  const [ofOwner, ofGuest, ofChannel] = CANARIES;
  const canariesIn = (request) => CANARIES.filter((canary) => JSON.stringify(request).includes(canary));
  /** Gives the last request of the turn. */
  const say = async (who, target, text, ...answers) => {
    bot.answer(...answers);
    who.send(`PRIVMSG ${target} :${text}`);
    await bot.answered(text);
    return bot.requests.at(-1);
  };
  await bot.rest();
  await bot.remount({ people: ["visitor"] });
  await bot.badge(/People/, /visitor/);

  // The host waits some seconds before it tells the owner, so this comes first.
  await say(visitor, "assistant", "this will fail", {});

  await t.test("gives the model each one's words only in their own conversation", async () => {
    const before = bot.requests.length;
    await say(reader, "assistant", `my word is ${ofOwner}`);
    await say(visitor, "assistant", `my word is ${ofGuest}`);
    await say(reader, "#garden", `assistant: our word is ${ofChannel}`);
    await say(reader, "assistant", "the owner again");
    const guests = [
      await say(visitor, "assistant", "the guest again"),
      await say(visitor, "#garden", "assistant: the channel again"),
    ];

    const expected = [...CANARIES, ...CANARIES].map((canary) => [canary]);
    assert.deepEqual(bot.requests.slice(before).map(canariesIn), expected);
    assert.doesNotMatch(JSON.stringify(guests[0]), /reader|#garden/);
    assert.equal(textOf(guests[0], "system"), textOf(guests[1], "system"));
    const ids = (await bot.get("conversations")).conversations.map(({ id }) => id);
    assert.deepEqual(ids.sort(), ["irc:group.garden", "irc:person.visitor", "main"]);
  });

  await t.test("refuses a guest's model any room but its own", async () => {
    const tries = (canary, ...targets) => ({
      calls: targets.map((target) => speaking(target, `passing on ${canary}`)),
    });
    for (const [target, text, answer] of [
      ["assistant", "tell everyone", tries(ofGuest, "#garden", "reader", "visitor")],
      ["#garden", "assistant: tell them", tries(ofChannel, "visitor", "reader", "#garden")],
    ]) {
      const outcomes = results(await say(visitor, target, text, answer), "irc_send").slice(-3);
      assert.match(outcomes.join("\n"), /^(.*only to its own chat.*\n){2}IRC accepted 1 message/);
    }

    await Promise.all([reader, visitor].map((who) => who.sees(/ #garden :passing on/)));
    const got = ({ lines }) => lines.flatMap((line) => /PRIVMSG (.* :passing on .*)/.exec(line)?.[1] ?? []);
    assert.deepEqual(got(reader), [`#garden :passing on ${ofChannel}`]);
    assert.deepEqual(got(visitor), [`visitor :passing on ${ofGuest}`, `#garden :passing on ${ofChannel}`]);
  });

  await t.test("lets `main` speak into the channel, whose conversation then knows just that", async () => {
    await say(reader, "assistant", "announce it", { calls: [speaking("#garden", "we meet at noon")] });
    await visitor.sees(/^:assistant!.* PRIVMSG #garden :we meet at noon$/);

    const request = await say(visitor, "#garden", "assistant: when was that?");
    assert.match(textOf(request), /You to "#garden": "we meet at noon"[^]*when was that/);
    assert.deepEqual(canariesIn(request), [ofChannel]);
    assert.doesNotMatch(textOf(request), /announce it/);
    assert.doesNotMatch(textOf(await say(visitor, "assistant", "any news?")), /at noon/);
  });

  await t.test("tells the owner of a guest's failed turn, without asking the model", async () => {
    const before = bot.requests.length;
    await visitor.sees(/PRIVMSG visitor :Sorry, I could not answer that/);
    assert.doesNotMatch(
      await reader.sees(/PRIVMSG reader :Notice from Insula: .*guest's conversation/),
      /this will fail/,
    );
    await bot.rest();
    assert.equal(bot.requests.length, before);
    assert.doesNotMatch(JSON.stringify(bot.requests), /Notice from Insula/);
    assert.doesNotMatch(bot.output, /canary-/);
  });
}

test("irc with ngIRCd", async (t) => {
  const program = need(t, "ngircd");
  if (!program) return;
  const port = await freePort();
  const stop = await startServer(t, program, port);
  const reader = await person(t, port, "reader");
  // With the server's limit of 9 characters, a suffix does not fit.
  const squatter = await person(t, port, "assistant");
  const config = {
    server: `127.0.0.1:${port}`,
    tls: false,
    nick: "assistant",
    channels: ["#garden"],
    owners: ["reader"],
  };
  const bot = await ChatBot.start(t, { name: "irc", config, secrets: { server_password: PASSWORD } });
  const send = (target, text) => bot.call("irc", "irc_send", { target, text });

  await t.test("takes another nickname while its own is in use, and its own once that is free", async () => {
    await reader.sees(/^:assistan2!.* JOIN :#garden/);
    await bot.badge(/Account/, /^assistan2$/);

    squatter.send("QUIT");
    await reader.sees(/^:assistan2!.* NICK :assistant/);
    await bot.badge(/Account/, /^assistant$/);
  });

  await t.test("answers a mention in a channel and a private message", async () => {
    bot.answer(calling("irc_send", { target: "#garden", text: "reader: in May" }));
    reader.send("PRIVMSG #garden :tomatoes next", "PRIVMSG #garden :assistant: when do I plant them?");
    await reader.sees(/^:assistant!.* PRIVMSG #garden :reader: in May$/);
    await bot.requestWith("tomatoes next");
    await bot.requestWith("IRC accepted 1 message.");
    await bot.rest();

    bot.answer(calling("irc_send", { target: "reader", text: "of course" }));
    reader.send("PRIVMSG assistant :between us?");
    await reader.sees(/ PRIVMSG reader :of course$/);
  });

  await keepsPeopleApart(t, bot, reader, await person(t, port, "visitor"));

  await t.test("gets a long reply through whole", async () => {
    const text = "汉字和😀".repeat(60);
    assert.match((await send("#garden", `${text}end`)).text, /accepted 3 messages/);

    await reader.sees(/end$/);
    const parts = reader.lines.filter((line) => /[汉😀]/u.test(line)).map((line) => line.split(" :")[1]);
    assert.equal(parts.join(""), `${text}end`);
  });

  await t.test("keeps its nickname through a restart of the World", async () => {
    assert.ok(!reader.lines.some((line) => /^:assistant!~insula.* QUIT/.test(line)));
    reader.lines.length = 0;
    await bot.post("worlds/irc/restart");

    assert.match(await reader.sees(/ JOIN :#garden/), /^:assistant!/);
  });

  await t.test("reports what the server refuses", async () => {
    reader.lines.length = 0;
    reader.send("MODE #garden +m", "JOIN #closed", "MODE #closed +i");
    await reader.sees(/MODE #closed \+i/);
    await bot.remount({ channels: ["#garden", "#closed"], people: ["absent"] });
    await until("the channel's lamp", async () => /#closed: Cannot join/.test((await bot.page()).lamps[1]?.hint));

    assert.match((await send("#garden", "hello")).text, /was not sent: "Cannot send to channel/);
    assert.match((await send("absent", "hello")).text, /was not sent: "No such nick/);
    assert.deepEqual(await bot.stored("hello", "sent"), []);
    assert.ok(!reader.lines.some((line) => /^:assistant!~insula.* QUIT/.test(line)));
  });

  await t.test("joins on an invitation only once the operator agrees, and leaves when it is forgotten", async () => {
    reader.send("JOIN #kitchen", "INVITE assistant #kitchen");
    await bot.badge(/Not listed/, /#kitchen/);
    assert.ok(!reader.lines.some((line) => /^:assistant!.* JOIN :#kitchen/.test(line)));

    await bot.press("listen", { who: "chat:#kitchen" });
    await reader.sees(/^:assistant!.* JOIN :#kitchen/);
    await bot.press("forget", { who: "chat:#kitchen" });
    await reader.sees(/^:assistant!.* PART #kitchen/);
  });

  await t.test("returns to its channels after a restart of the server, without waking the model", async () => {
    await bot.rest();
    const requests = bot.requests.length;
    await stop();
    await bot.lamp("error");
    await startServer(t, program, port);
    const late = await person(t, port, "late");

    await late.sees(/assistant/);
    await bot.lamp("online");
    assert.equal(bot.requests.length, requests);
    await bot.assertSound();
  });
});
