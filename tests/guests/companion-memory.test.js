// The companion's Memory: its tools, its constitution, its bounds and its history.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import test from "node:test";
import { Bot, calling, companion } from "../support/bot.js";
import { fails, works } from "../support/expect.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { png } from "../support/pictures.js";
import { results, textOf } from "../support/requests.js";

const MEMORY = "bots/main/memory";
const start = (t, more) => Bot.start(t, { persona: companion(), ...more });
const paths = async (bot) => (await bot.get("memory")).files.map((file) => file.path);

async function refused(bot, tool, args) {
  const { text, failed } = await bot.call("persona", tool, args);
  assert.ok(failed, `${tool} ${JSON.stringify(args)} gave ${text}`);
  return text;
}

test("the model keeps plain files with the Memory tools", async (t) => {
  const bot = await start(t);
  const changes = [
    ["memory_write", { path: "inbox.md", text: "李 likes tea" }],
    ["memory_append", { path: "inbox.md", text: "Born in May" }],
    ["memory_edit", { path: "inbox.md", old: "tea", new: "Kaffee ☕" }],
    ["memory_move", { path: "inbox.md", to: "people/李.md" }],
    ["memory_write", { path: "scrap.md", text: "Kaffee" }],
    ["memory_delete", { path: "scrap.md" }],
  ];
  const questions = [
    ["memory_read", { path: "people/李.md" }],
    ["memory_list", {}],
    ["memory_glob", { pattern: "people/*.md" }],
    ["memory_grep", { pattern: "kaf+ee" }],
  ];

  const last = await bot.turn("remember", { calls: changes }, { calls: questions }, calling("end_turn"));

  assert.equal(bot.requests.length, 3);
  assert.equal(bot.read(`${MEMORY}/people/李.md`).trimEnd(), "李 likes Kaffee ☕\nBorn in May");
  const [read, list, glob, grep] = questions.map(([tool]) => results(last, tool)[0]);
  assert.equal(read.trimEnd(), "李 likes Kaffee ☕\nBorn in May");
  assert.match(list, /^CONSTITUTION\.md .*\npeople\/李\.md .*$/);
  assert.match(glob, /^people\/李\.md .*$/);
  assert.match(grep, /^people\/李\.md:1:.*Kaffee ☕$/);
});

test("an edit or a move that could lose text is refused", async (t) => {
  const bot = await start(t, { files: { [`${MEMORY}/a.md`]: "x x", [`${MEMORY}/b.md`]: "b" } });

  await refused(bot, "memory_edit", { path: "a.md", old: "x", new: "y" });
  await refused(bot, "memory_edit", { path: "a.md", old: "z", new: "y" });
  await refused(bot, "memory_move", { path: "a.md", to: "b.md" });

  assert.deepEqual([bot.read(`${MEMORY}/a.md`), bot.read(`${MEMORY}/b.md`)], ["x x", "b"]);
});

test("a picture from the chat can be saved, and seen again in a later session", async (t) => {
  const bot = await start(t, { provider: { multimodal: true } });
  const data = png(2, 2).toString("base64");
  bot.answer((request) => {
    const [handle] = /log:\S+/.exec(textOf(request, "user"));
    return calling("memory_save_attachment", { handle, path: "cat.png" });
  });
  await bot.turnWith((await bot.post("chat", { text: "my cat", attachments: [{ mime: "image/png", data }] })).cursor);
  assert.equal(fs.readFileSync(bot.path(MEMORY, "cat.png"), "base64"), data);

  await bot.post("clear");
  const last = await bot.turn("show me", calling("memory_read", { path: "cat.png" }));

  assert.doesNotMatch(textOf(last), /my cat/);
  assert.ok(JSON.stringify(last).includes(`data:image/png;base64,${data}`));
});

test("the constitution is in the prompt, and edits by the bot or by hand apply without a restart", async (t) => {
  const bot = await start(t);
  const first = bot.read(`${MEMORY}/CONSTITUTION.md`).trim();

  await bot.turn("be terse", calling("memory_append", { path: "CONSTITUTION.md", text: "I am terse." }));
  assert.ok(textOf(bot.requests[0], "system").includes(first));
  assert.match(textOf(await bot.turn("well?"), "system"), /I am terse\./);

  bot.write(`${MEMORY}/CONSTITUTION.md`, "我是一只猫。");
  await until("the new prefix", async () => JSON.stringify(await bot.get("prefix")).includes("猫"));
  assert.match(textOf(await bot.turn("and now?"), "system"), /我是一只猫。/);
});

test("a long constitution is cut only for a small window, and a lamp says so", async (t) => {
  const bot = await start(t, { provider: { context_window: 20_000 } });
  const lamps = async () => (await bot.get("worlds/persona")).lamps.map(({ hint }) => hint).join();
  await bot.api("PUT", "/bots/main/memory/file?path=CONSTITUTION.md", `${"Be kind. ".repeat(1200)}Never name the cat.`);
  assert.doesNotMatch(textOf(await bot.turn("one"), "system"), /the cat/);
  await until("the lamp", async () => /first 10000 of its 10819 .* larger window/.test(await lamps()));

  bot.write("insula.toml", bot.read("insula.toml").replace("20000", "64000"));

  await until("the whole text", async () => (await bot.prefix()).includes("Never name the cat."));
  assert.equal(await lamps(), "");
});

test("the bot cannot delete, move or empty its constitution under any spelling", async (t) => {
  const bot = await start(t);
  const before = bot.read(`${MEMORY}/CONSTITUTION.md`);

  for (const path of ["CONSTITUTION.md", "./CONSTITUTION.md", " CONSTITUTION.md/", ".\\CONSTITUTION.md"]) {
    await refused(bot, "memory_delete", { path });
    await refused(bot, "memory_move", { path, to: "old.md" });
    await refused(bot, "memory_write", { path, text: " " });
  }

  assert.equal(bot.read(`${MEMORY}/CONSTITUTION.md`), before);
});

test("no path leads into a repository, or out of Memory through dots or a link", async (t) => {
  const bot = await start(t, { files: { "outside/diary.md": "hush", [`${MEMORY}/.git/config`]: "hush" } });
  await bot.use("memory_write", { path: "note.md", text: "mine" });
  fs.symlinkSync(bot.path("outside"), bot.path(MEMORY, "folder"));
  fs.symlinkSync(bot.path("outside/diary.md"), bot.path(MEMORY, "link.md"));
  fs.symlinkSync(".git", bot.path(MEMORY, "inner"));
  const dotted = [".git/config", "../data/bot.sqlite", "../../../outside/diary.md"];

  for (const path of [...dotted, bot.path("outside/diary.md"), "folder/diary.md", "link.md", "inner/config"]) {
    await refused(bot, "memory_read", { path });
    await refused(bot, "memory_write", { path, text: "overwritten" });
    await refused(bot, "memory_delete", { path });
    await refused(bot, "memory_move", { path: "note.md", to: path });
  }

  assert.doesNotMatch(await bot.use("memory_grep", { pattern: "h.sh" }), /hush/);
  assert.deepEqual(await paths(bot), ["CONSTITUTION.md", "note.md"]);
  assert.deepEqual([bot.read("outside/diary.md"), bot.read(`${MEMORY}/.git/config`)], ["hush", "hush"]);
});

test("the history is exported as a repository that git accepts, with edits by hand as commits of their own", async (t) => {
  const program = need(t, "git");
  if (!program) return;
  const bot = await start(t);
  const git = (...words) =>
    execFileSync(program, ["--git-dir", bot.path("exported"), ...words], {
      encoding: "utf8",
      env: bot.env,
    });

  // Git sorts the folder `a` between these two files.
  for (const path of ["a.md", "a0.md", "a/笔记.md"]) await bot.use("memory_write", { path, text: "by the bot" });
  bot.write(`${MEMORY}/a/笔记.md`, "by hand");
  await bot.use("memory_delete", { path: "a/笔记.md" });

  await works(bot, ["memory", "export", bot.path("exported")]);
  await fails(bot, ["memory", "export", bot.path("exported")], /not an empty directory/);

  git("fsck", "--strict", "--full");
  const [{ id }] = (await bot.get("memory/history")).versions;
  assert.equal(git("log", "-1", "--format=%b").trim(), `Version: ${id}`);
  assert.equal(git("ls-tree", "-r", "--name-only", "HEAD"), "CONSTITUTION.md\na.md\na0.md\n");
  const subjects = git("log", "-3", "--format=%s").trim().split("\n");
  assert.deepEqual(subjects, ["Delete a/笔记.md", "Keep changes made outside the bot", "Write a/笔记.md"]);
  assert.deepEqual([git("show", "HEAD~1:a/笔记.md"), git("show", "HEAD~2:a/笔记.md")], ["by hand", "by the bot"]);
});

test("restoring brings back a file or all of Memory, and can itself be undone", async (t) => {
  const bot = await start(t);
  const latest = async () => (await bot.get("memory/history")).versions[0].id;
  await bot.use("memory_write", { path: "plan.md", text: "first" });
  const version = await latest();
  await bot.use("memory_write", { path: "plan.md", text: "second" });
  await bot.use("memory_write", { path: "CONSTITUTION.md", text: "I am a pirate." });
  bot.write(`${MEMORY}/mine.md`, "by hand");

  await bot.post("memory/restore", { version, path: "plan.md" });
  assert.equal(await bot.use("memory_read", { path: "plan.md" }), "first");
  assert.match(textOf(await bot.turn("who?"), "system"), /pirate/);
  const beforeAll = await latest();

  await bot.post("memory/restore", { version });
  assert.deepEqual(await paths(bot), ["CONSTITUTION.md", "plan.md"]);
  assert.doesNotMatch(textOf(await bot.turn("who now?"), "system"), /pirate/);

  await bot.post("memory/restore", { version: beforeAll });
  assert.equal(bot.read(`${MEMORY}/mine.md`), "by hand");
});
