// The command line with no terminal: `bot add`, `send --wait` and a piped `chat`.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import test from "node:test";
import { promisify } from "node:util";
import { calling } from "../support/bot.js";
import { fails, works } from "../support/expect.js";
import { BINARY, until } from "../support/host.js";
import { Assistant, assistant } from "./support/assistant.js";

test("from a script", async (t) => {
  const bot = await Assistant.start(t);
  const SEND = ["send", "--wait", "Go"];

  await t.test("`send --wait` prints the reply alone, and a question aside", async () => {
    bot.answer({ text: "One moment.", ...calling("ask", { question: "Sure?" }) }, { text: "**Done**\x1b[2J" });
    const sent = promisify(execFile)(BINARY, ["--home", bot.home, ...SEND], { env: bot.env });
    let aside = "";
    sent.child.stderr.on("data", (text) => (aside += text));
    const [, id] = await until("the question", () => /asks: Sure\?\n.*question answer (\S+)/.exec(aside));
    await works(bot, ["question", "answer", id, "yes"]);

    assert.equal((await sent).stdout, "**Done**\ufffd[2J\n");
  });

  await t.test("a piped `chat` prints plain text", async () => {
    bot.answer({ text: "# One\n**two**" });

    assert.deepEqual(await bot.cli(["chat"], "Hello\n"), { code: 0, stdout: "main: # One\n  **two**\n", stderr: "" });
  });

  await t.test("`send --wait` fails with its turn, and not with the one before", async () => {
    bot.answer({ status: 401, error: { message: "no such key" } });
    await fails(bot, SEND, /the turn failed: .*no such key/);

    bot.answer({ text: "Back." });
    assert.equal(await works(bot, SEND), "Back.\n");
  });

  await t.test("`send --wait` fails when the turn is stopped or capped, or the bot paused", async () => {
    bot.answer((_, stream) => bot.post("stop").then(() => stream.closed));
    await fails(bot, SEND, /the turn was stopped/);

    await bot.mount("persona", assistant({ max_steps: 1 }));
    bot.answer(calling("ask", { question: "" }));
    await fails(bot, SEND, /limit of steps/);

    await bot.post("pause");
    await fails(bot, SEND, /the line waits as event \d+, but the bot is paused/);
  });

  await t.test("`bot add` sets up an assistant on a folder, and nothing on a bad one", async () => {
    const add = (folder) => [
      "bot",
      "add",
      "coder",
      "--persona",
      "assistant",
      "--provider",
      "mock",
      "--workspace",
      folder,
    ];
    await fails(bot, add(bot.file("absent")), /cannot be opened/);
    await fails(bot, add(bot.home), /overlaps Insula's home/);
    await works(bot, add(bot.folder));
    fs.writeFileSync(bot.file("a.txt"), "found");
    bot.answer(calling("workspace_read", { path: "a.txt" }), { text: "It says found." });

    assert.equal(await works(bot, ["--bot", "coder", ...SEND]), "It says found.\n");
    assert.deepEqual(bot.lastResults, ["1\tfound"]);
  });
});
