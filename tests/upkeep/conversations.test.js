// What is held on a guest: where it lies, and how it is exported, backed up and erased.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { becomes, isProblem, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { need } from "../support/needs.js";
import { scratch } from "../support/peers.js";
import { holding } from "./support.js";

const BOT = "/bots/main";
const TOKEN = "a-token-for-the-hook";
const DAY_MS = 86_400_000;
const PICTURE = Buffer.from([0xff, 0xfe, 0, 1]);

const id = (key) => `webhook:${key}`;
const directory = (key) => `bots/main/conversations/${createHash("sha256").update(id(key)).digest("hex").slice(0, 32)}`;

/** A message that says `keep WORD` has the word saved in Memory and in an alarm. */
function script({ messages }) {
  const word = /keep (\p{Script=Han}+)/u.exec(JSON.stringify(messages.at(-1).content))?.[1];
  const usage = { prompt_tokens: 100, completion_tokens: 10 };
  if (!word) return { text: "Heard.", usage };
  const calls = [
    ["memory_write", { path: "note.md", text: word }],
    ["alarm_set", { note: word, in_minutes: 600 }],
  ];
  return { calls, usage };
}

test("what is held on a guest", async (t) => {
  const model = await ScriptedModel.start(t, script);
  const host = await Host.start(t, {
    "insula.toml": `[logs]\nlevel = "debug"\n${model.settings()}`,
    "bots/main/bot.toml": 'provider = "mock"\n[conversations]\nsleep_after_seconds = 0\nbot_sleeps = false\n',
  });
  await host.mount("webhook", { secrets: { token: TOKEN } });

  const route = (key, rest = "") => `${BOT}/conversations/${id(key)}${rest}`;
  const memory = (key, rest = "", query = "") => `${BOT}/memory${rest}?conversation=${id(key)}${query}`;
  const note = (key) => memory(key, "/file", "&path=note.md");
  const listed = async () => (await host.api("GET", `${BOT}/conversations`)).conversations.map(({ id }) => id).sort();
  const row = (key) => host.api("GET", route(key));
  const isAwake = async (key) => (await row(key)).awake;
  const places = (text) =>
    fs.readdirSync(host.home, { withFileTypes: true }).flatMap((entry) => {
      if (entry.isDirectory()) return holding(host.path(entry.name), text).map((name) => `${entry.name}/${name}`);
      return entry.isFile() && host.read(entry.name).includes(text) ? [entry.name] : [];
    });
  const link = (key, into) => host.api("PUT", route(key, "/link"), { into });
  const hook = async (message) => {
    const body = JSON.stringify(message);
    const headers = { authorization: `Bearer ${TOKEN}` };
    assert.equal((await fetch(`${host.url}/hooks/main/webhook`, { method: "POST", headers, body })).status, 202);
  };
  const post = (key, text) => hook({ text, conversation: key, trigger: "flush" });
  const tell = async (key, text) => {
    const asked = model.requests.length;
    await post(key, text);
    await until(`${key} to answer and sleep`, async () => model.requests.length > asked && !(await isAwake(key)));
  };

  await t.test("is in a directory of its own, once there is something", async () => {
    await tell("silent", "Hello");
    assert.equal(fs.existsSync(host.path("bots/main/conversations")), false);
    await tell("orion", "keep 猎户座");
    await tell("lyra", "keep 天琴座");
    assert.equal(host.read(`${directory("orion")}/memory/note.md`).trim(), "猎户座");
    assert.deepEqual(holding(host.path("bots/main/memory"), "猎户座"), []);
  });

  await t.test("is edited and restored without waking the guest", async () => {
    await host.api("PUT", note("orion"), "参宿四");
    const { versions } = await host.api("GET", memory("orion", "/history"));
    await host.api("POST", memory("orion", "/restore"), { version: versions[1].id });
    assert.equal((await host.api("GET", note("orion"))).trim(), "猎户座");
    assert.equal(await isAwake("orion"), false);
    isProblem(await host.request("PUT", memory("orion", "/file", "&path=Shared/x.md"), "x"), 403, /read-only/);
    isProblem(await host.request("PUT", note("nobody"), "x"), 404, /no conversation/);
  });

  await t.test("is exported with the linked conversations, and with nobody else's", async () => {
    await tell("orion-phone", "From the phone: 参宿七");
    await link("orion-phone", id("orion"));
    fs.writeFileSync(host.path(directory("orion"), "memory/picture.bin"), PICTURE);
    host.write(`${directory("orion")}/private/companion/deep/file.txt`, "参宿一");
    fs.symlinkSync(host.path("token"), host.path(directory("orion"), "private/companion/link"));
    const exported = await host.api("GET", route("orion-phone", "/export"));

    const [phone, orion] = exported.conversations;
    assert.deepEqual([exported.conversations.length, phone.linkedTo, orion.id], [2, id("orion"), id("orion")]);
    assert.match(JSON.stringify(phone.events), /参宿七/);
    for (const part of ["events", "transcript", "toolLog", "requests", "memory", "memoryHistory"]) {
      assert.match(JSON.stringify(orion[part]), /猎户座/, part);
    }
    assert.match(JSON.stringify([orion.state, orion.timers]), /猎户座/);
    assert.match(JSON.stringify(orion.memoryHistory), /参宿四/);
    assert.deepEqual(orion.memory.at(-1), { path: "picture.bin", base64: PICTURE.toString("base64") });
    assert.deepEqual(orion.privateFiles, [{ path: "companion/deep/file.txt", text: "参宿一" }]);
    assert.equal(orion.usage.length, 2);
    assert.ok(exported.log.some(({ conversation }) => conversation === id("orion")));
    assert.doesNotMatch(JSON.stringify(exported), /天琴座|lyra/);
  });

  await t.test("is exported past the end of a page, and with its attachments", async () => {
    const lines = Array.from({ length: 250 }, (_, index) => ({ text: `Line ${index}`, trigger: "piggyback" }));
    await hook(lines);
    const attachments = [{ name: "a.bin", mime: "application/octet-stream", data: PICTURE.toString("base64") }];
    await host.api("POST", `${BOT}/chat`, { text: "A file", attachments });
    const [main] = (await host.api("GET", `${BOT}/conversations/main/export`)).conversations;
    const texts = main.events.filter(({ source }) => source === "webhook").map(({ text }) => text);
    assert.deepEqual(
      texts,
      lines.map(({ text }) => text),
    );
    assert.deepEqual(
      main.attachments.map(({ base64 }) => base64),
      [attachments[0].data],
    );
    await host.turnWith(main.events.findLast(({ source }) => source === "webhook").cursor);
  });

  await t.test("is in a backup, where a link stays a link", async (t) => {
    const [file, copy] = [path.join(scratch(t), "backup.tar.gz"), new Host(t)];
    await works(host, ["backup", file]);
    await works(copy, ["restore", file]);
    assert.equal(copy.read(`${directory("orion")}/memory/note.md`).trim(), "猎户座");
    assert.ok(fs.lstatSync(copy.path(directory("orion"), "private/companion/link")).isSymbolicLink());
  });

  await t.test("is gone from the home when the person is forgotten, but for the sums", async () => {
    const traces = ["猎户座", "参宿", "orion"];
    const totals = async () => (await host.api("GET", `${BOT}/usage`)).totals;
    const spent = await totals();
    assert.ok(places(id("orion")).some((name) => name.startsWith("logs")));
    isProblem(await host.request("DELETE", `${BOT}/conversations/main`), 400, /cannot be forgotten; clear/);
    await host.api("DELETE", route("orion"));
    isProblem(await host.request("DELETE", route("orion")), 404);
    assert.deepEqual([await listed(), await totals()], [["main", id("lyra"), id("silent")], spent]);

    assert.equal(await host.stop(), 0);
    assert.deepEqual(traces.flatMap(places), []);
    assert.equal(fs.existsSync(host.path(directory("orion"))), false);
    assert.ok(places(id("lyra")).some((name) => name.startsWith("logs")));
    await host.start();
    await tell("orion", "Do you know me?");
    assert.doesNotMatch(JSON.stringify(model.requests.at(-1)), /猎户座|note\.md/);
    assert.equal((await host.api("GET", note("lyra"))).trim(), "天琴座");
  });

  await t.test("is gone after the next start if forgetting was cut short", async () => {
    await tell("cygnus", "keep 天鹅座");
    const created = new Date((await row("lyra")).created).getTime();
    fs.mkdirSync(host.path("logs/erasing.tmp"));
    isProblem(await host.request("DELETE", route("cygnus")), 503, /tried again/);
    await host.kill();
    fs.rmdirSync(host.path("logs/erasing.tmp"));
    // As if the kill had come before the files went, and before the store had got to another guest.
    host.write(`${directory("cygnus")}/memory/note.md`, "天鹅座");
    const noted = JSON.parse(host.read("bots/main/data/erasing/guests.json"));
    const guests = [...noted, { id: id("lyra"), name: "", created }].map((one) => ({ ...one, files_are_gone: false }));
    host.write("bots/main/data/erasing/guests.json", JSON.stringify(guests));

    await host.start();
    assert.equal((await host.api("GET", note("lyra"))).trim(), "天琴座");
    assert.equal(await host.stop(), 0);
    assert.deepEqual(["天鹅座", "cygnus"].flatMap(places), []);
    await host.start();
  });

  await t.test("is theirs to keep if they came back while only log lines were left to erase", async () => {
    await tell("aquila", "keep 天鹰座");
    fs.mkdirSync(host.path("logs/erasing.tmp"));
    isProblem(await host.request("DELETE", route("aquila")), 503, /tried again/);
    await tell("aquila", "keep 牛郎星");
    assert.equal(await host.stop(), 0);
    fs.rmdirSync(host.path("logs/erasing.tmp"));

    await host.start();
    assert.equal((await host.api("GET", note("aquila"))).trim(), "牛郎星");
    assert.equal(fs.existsSync(host.path("bots/main/data/erasing")), false);
    await host.api("DELETE", route("aquila"));
  });

  await t.test(
    "renews the prefix of a guest who is awake when it is edited, as do the constitution and `guests`",
    async () => {
      const next = async () => {
        const asked = model.requests.length;
        await post("vela", "Hello");
        await until("the turn", async () => model.requests.length > asked && (await row("vela")).activity === "idle");
        return JSON.stringify(model.requests.at(-1));
      };
      const sleepAfter = (sleepAfterSeconds) =>
        host.api("PUT", `${BOT}/settings`, { conversations: { sleepAfterSeconds } });
      isProblem(await host.request("PUT", `${BOT}/settings`, { conversations: { turnsAtOnce: 0 } }), 400, /1 to 256/);
      await sleepAfter(600);
      await host.mount("history");
      assert.doesNotMatch(await next(), /history_/);
      // The host goes by this file's time, so it misses the second edit until something else renews the prefix.
      const constitute = (text) => {
        fs.writeFileSync(host.path("draft"), text);
        fs.utimesSync(host.path("draft"), 1, 1);
        fs.renameSync(host.path("draft"), host.path("bots/main/memory/CONSTITUTION.md"));
      };
      constitute("船帆座");
      await until("the constitution", async () => /船帆座/.test(await next()));
      constitute("船底座");
      assert.match(await next(), /船帆座/);
      await host.api("PUT", note("vela"), "x");
      assert.match(await next(), /船底座/);

      await host.mount("history", { guests: true });
      await host.mount("history");
      assert.match(host.read("bots/main/bot.toml"), /^guests = true$/m);
      assert.match(await next(), /history_/);
      await host.mount("history", { guests: null });
      assert.doesNotMatch(await next(), /history_/);
      await sleepAfter(0);
      await until("it to sleep", async () => !(await isAwake("vela")));
    },
  );

  await t.test("goes with `conversations_days`, unless the person is the owner or active elsewhere", async (t) => {
    const sqlite = need(t, "sqlite3");
    if (!sqlite) return;
    for (const key of ["old-phone", "my-phone"]) await tell(key, "Hello");
    await link("old-phone", id("orion"));
    await link("my-phone", "main");
    await host.api("PUT", note("orion"), "was 仙女座");
    await host.api("PUT", note("orion"), "is now");
    await host.stop();
    const old = Date.now() - 31 * DAY_MS;
    const sql = `UPDATE conversations SET active = ${old} WHERE id != '${id("orion")}';
      UPDATE memory_versions SET ts = ${old};`;
    execFileSync(sqlite, ["-bail", host.path("bots/main/data/bot.sqlite"), sql]);
    await host.start();
    const all = await listed();
    assert.ok(all.includes(id("lyra")), "by default they stay");

    await host.api("PUT", `${BOT}/settings`, { retention: { conversationsDays: 30, memoryDays: 30 } });
    await becomes(listed, ["main", id("my-phone"), id("old-phone"), id("orion")]);
    assert.equal(await host.api("GET", note("orion")), "is now");
    assert.equal(await host.stop(), 0);
    assert.deepEqual(["天琴座", "lyra", "仙女座"].flatMap(places), []);
  });
});
