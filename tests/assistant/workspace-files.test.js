// The World `workspace` on files as other editors and systems leave them.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { calling } from "../support/bot.js";
import { until } from "../support/host.js";
import { textOf } from "../support/requests.js";
import { Assistant } from "./support/assistant.js";

const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==",
  "base64",
);

test("the workspace's files", async (t) => {
  const bot = await Assistant.inWorkspace(t, { level: "workspace-write" }, { provider: { multimodal: true } });
  if (!bot) return;
  const put = (files) => {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(bot.file(name)), { recursive: true });
      fs.writeFileSync(bot.file(name), content);
    }
  };
  const use = async (tool, args) => (await bot.call("workspace", `workspace_${tool}`, args)).text;

  await t.test("are searched in any script, encoding and size, or named as skipped", async () => {
    put({
      "s/a.txt": "\uFEFFПривет, мир\n",
      "s/b.txt": utf16("one\r\nПРИВЕТ\r\n"),
      "s/c.txt": utf16("Привет").swap16(),
      "s/d.log": `${`${"filler ".repeat(14)}.\n`.repeat(180_000)}Привет\n`,
      "s/e.js": `${"x".repeat(65_530)}Привет${"y".repeat(200_000)}`,
      "s/f.png": PNG,
      "s/g.txt": Buffer.from("cff0e8e2e5f2", "hex"),
      "s/node_modules/h.txt": "привет",
    });

    assert.deepEqual((await use("search", { pattern: "привет", path: "s" })).replace(/([xy])\1+/g, "$1").split("\n"), [
      "s/a.txt:1: Привет, мир",
      "s/b.txt:2: ПРИВЕТ",
      "s/c.txt:1: Привет",
      "s/d.log:180001: Привет",
      "s/e.js:1: …xПриветy…",
      '[Skipped: "s/f.png" (not text), "s/g.txt" (lines that are not UTF-8).]',
    ]);
    assert.equal(
      await use("search", { pattern: String.raw`^привет\S \w+$`, path: "s/a.txt" }),
      "s/a.txt:1: Привет, мир",
    );
    assert.equal(await use("search", { pattern: "Привет", path: "s/b.txt" }), "Nothing.");
    assert.equal(await use("search", { pattern: "привет", path: "s/node_modules" }), "s/node_modules/h.txt:1: привет");
  });

  await t.test("are listed in order, to a depth, without what is in bulk folders", async () => {
    put({ "l/b/deep/x": "", "l/a": "1", "l/target/y": "", "l/z": "" });
    fs.symlinkSync("b", bot.file("l/c"));
    const listed = await use("list", { path: "l" });
    assert.equal(listed, "l/a (1 bytes)\nl/b/\nl/b/deep/\nl/c (a link)\nl/target/\nl/z (0 bytes)");
  });

  await t.test("keep their line ends, byte-order mark and encoding through an edit", async () => {
    for (const form of [Buffer.from, (text) => Buffer.from(`\uFEFF${text}`), utf16, (text) => utf16(text).swap16()]) {
      put({ "e.txt": form("один\r\ntwo\nthree\r\nfour\n") });
      assert.equal(await use("read", { path: "e.txt" }), "1\tодин\n2\ttwo\n3\tthree\n4\tfour");
      await use("edit", { path: "e.txt", old: "один\ntwo\nthree", new: "один\nnew\ntwo\n3" });
      assert.deepEqual(fs.readFileSync(bot.file("e.txt")), form("один\r\nnew\r\ntwo\n3\r\nfour\n"));
    }
  });

  await t.test("are pictures by their content", async () => {
    put({ "photo.jpg": PNG, "notes.png": "GIF is a format" });
    assert.equal(await use("read", { path: "notes.png" }), "1\tGIF is a format");
    const request = await bot.turn("Look.", calling("workspace_read", { path: "photo.jpg" }), { text: "A dot." });
    assert.match(JSON.stringify(request), /data:image\/png;base64/);
  });

  await t.test("give the model AGENTS.md as it is now", async () => {
    put({ "AGENTS.md": `\uFEFFRun make check.\r\n{{folder}}\r\n${"x".repeat(40_000)}` });
    await until("the prompt", async () => JSON.stringify(await bot.prefix()).includes("Run make check."));
    const system = textOf(await bot.turn("Begin.", { text: "Done." }), "system");
    assert.match(system, /AGENTS\.md says.*\n> Run make check\.\n> \{\{folder}}\n> x+\n\[It goes on/);
  });
});
