// The part of discord.test.js that is about the gateway and its sessions.

import assert from "node:assert/strict";
import { until } from "../support/host.js";
import { FakeDiscord, THREAD } from "./support/discord-fake.js";
import { slowPicture } from "./support/file-host.js";
import { mountOwnBuild } from "./support/own-build.js";

const [HEARTBEAT, IDENTIFY, RESUME] = [1, 2, 6];
const [group, otherGroup, person] = ["2001", "2002", "3001"];

/** Also starts the waits over, which earlier faults have lengthened. */
export async function reconnect(bot) {
  await bot.press("reconnect");
  await bot.lamp("online");
}

export async function assertHeardOnce(bot, ...texts) {
  for (const text of texts) await bot.heard(text);
  for (const text of texts) assert.equal((await bot.stored(text)).length, 1, text);
}

export async function connection(t) {
  const { discord, bot } = await FakeDiscord.withBot(t);
  const { gateway } = discord;
  const next = (op, before = gateway.received(op).length) => until(`op ${op}`, () => gateway.received(op)[before]);

  await t.test("a request to reconnect is met by resuming at the session's address, and is no fault", async () => {
    const resumed = next(RESUME);
    gateway.send({ op: 7, d: null });

    assert.equal((await resumed).path, "/resume/");
    await bot.lamp("online");
    assert.doesNotMatch(bot.output, /not connected/);
  });

  await t.test("what a resume replays is heard in order, and a redelivery once", async () => {
    const repeated = discord.post({ person, text: "replay 1" });
    await bot.answered("replay 1");
    gateway.cut();
    gateway.dispatch("MESSAGE_CREATE", repeated);
    for (const text of ["replay 2", "replay 3"]) discord.post({ person, text });

    await bot.answered("replay 3");
    const numbers = (await bot.stored("replay")).map(({ text }) => text.at(-2));
    assert.deepEqual([numbers, gateway.received(IDENTIFY).length], [["1", "2", "3"], 1]);
  });

  await t.test("a heartbeat is sent on request, and does not name a message that a crash would lose", async () => {
    const download = slowPicture();
    discord.post({ person, text: "slow picture", attachments: [discord.attachment(download.bytes)] });
    await until("the download", () => discord.files.requests.length > 0);
    const beat = next(HEARTBEAT);
    gateway.send({ op: 1, d: null });
    assert.equal((await beat).d, gateway.session.events.length - 1);

    await bot.kill();
    download.finish();
    await bot.start();
    assert.match((await bot.answered("slow picture")).text, /log:/);
    assert.equal(gateway.received(IDENTIFY).length, 1);
  });

  await t.test("it beats at the interval, and leaves a zombie connection so that the session stays", async () => {
    gateway.interval = 300;
    await reconnect(bot);
    await next(HEARTBEAT, gateway.received(HEARTBEAT).length + 2);
    const resumed = next(RESUME);
    Object.assign(gateway, { acknowledges: false, interval: 41_250 });

    await resumed;
    gateway.acknowledges = true;
    assert.match(bot.output, /gateway has stopped answering/);
    assert.ok(gateway.closes.includes(4000), `closed with ${gateway.closes}`);
    await bot.lamp("online");
    assert.equal(gateway.received(IDENTIFY).length, 1);
  });

  await t.test("after a session has expired, it fetches what the listed chats wrote meanwhile", async () => {
    await bot.stop();
    Object.assign(gateway, { session: undefined, resumeUrl: `ws://${discord.files.address}/no-gateway` });
    for (const to of [{}, { group }, { group: THREAD }, { group: otherGroup }])
      discord.post({ ...to, person, text: `missed in ${to.group ?? "private"}` });
    await bot.start();

    await assertHeardOnce(bot, "missed in private", `missed in ${group}`, `missed in ${THREAD}`, "slow picture");
    assert.ok(!discord.requests.some(({ route }) => route.includes(`${otherGroup}/messages`)));
    assert.equal(gateway.received(IDENTIFY).length, 2);
  });

  await t.test("a server error or a lost connection while it fetches loses nothing", async () => {
    await bot.stop();
    gateway.session = undefined;
    discord.post({ person, text: "hard to fetch" });
    const [failed, cut] = [[502, {}], []];
    discord.historyUpsets.push(failed, cut);
    await bot.start();

    await assertHeardOnce(bot, "hard to fetch");
    await bot.lamp("online");
    assert.deepEqual(discord.historyUpsets, []);
  });

  await t.test("a session whose own address fails is resumed at the general one", async () => {
    const resumed = next(RESUME);
    await reconnect(bot);
    assert.equal((await resumed).path, "/");
  });

  await t.test("a session that cannot be resumed gives way to a new one, which says what it cannot fetch", async () => {
    const identified = next(IDENTIFY);
    gateway.dropsResumes = true;
    gateway.cut();
    discord.post({ group, person, text: "unreadable" });
    discord.readsHistory = false;
    await bot.press("reconnect");

    await identified;
    await bot.trouble(/none of what "general".*Read Message History/);
    [gateway.dropsResumes, discord.readsHistory] = [false, true];
  });

  await t.test("it starts no session when the day's are nearly used up, and explains a missing intent", async () => {
    const identified = gateway.received(IDENTIFY).length;
    discord.sessionsLeft = 50;
    gateway.socket.close(4009, "Session timed out");
    await bot.lamp("error", /used up its sessions/);
    assert.equal(gateway.received(IDENTIFY).length, identified);

    discord.sessionsLeft = 100;
    gateway.allowsContent = false;
    await bot.press("reconnect");
    await bot.lamp("error", /Message Content intent/);
    await bot.remount({ message_content: false });
    await bot.lamp("online");
    await bot.assertSound();
  });

  await t.test("a changed `message_content` starts a new session, since a resumed one keeps its intents", async () => {
    gateway.allowsContent = true;
    const identified = next(IDENTIFY);
    await bot.remount();
    assert.ok((await identified).d.intents & (1 << 15));
  });
}

export async function upgrading(t) {
  const { discord, bot } = await FakeDiscord.withBot(t);
  const upgrade = await mountOwnBuild(bot, discord.secrets);
  const identified = discord.gateway.received(IDENTIFY).length;
  const texts = [];
  const write = () => discord.post({ group, person, text: texts[texts.push(`line ${texts.length}.`) - 1] });
  const writing = setInterval(() => texts.length < 50 && write(), 100);
  discord.gateway.socket.on("close", write);
  await upgrade().finally(() => clearInterval(writing));
  write();

  await assertHeardOnce(bot, ...texts);
  assert.deepEqual(
    [discord.gateway.received(IDENTIFY).length, discord.gateway.received(RESUME).length],
    [identified, 1],
  );
}
