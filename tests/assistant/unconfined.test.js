// A system without Landlock, made with a seccomp filter around the host.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { works } from "../support/expect.js";
import { BINARY, until } from "../support/host.js";
import { need } from "../support/needs.js";
import { textOf } from "../support/requests.js";
import { Assistant, running } from "./support/assistant.js";

const LAUNCHER = fileURLToPath(new URL("support/without-landlock.py", import.meta.url));

test("without Landlock every command asks, and is said to be unconfined", async (t) => {
  const python = need(t, "python3");
  if (!python) return;
  const bot = await Assistant.prepare(t);
  const words = [LAUNCHER, BINARY, "--home", bot.home, "run", "--listen", "127.0.0.1:0"];
  const host = spawn(python, words, { env: bot.env });
  const exited = once(host, "exit");
  try {
    for (const stream of [host.stdout, host.stderr]) stream.on("data", (text) => (bot.output += text));
    [, bot.url, bot.token] = await until("the host to start", () => {
      assert.equal(host.exitCode, null, bot.output);
      return /(http:\S+)\/#token=(\S+)\n/.exec(bot.output);
    });
    await bot.mountWorkspace("workspace", { level: "full", network: true });
    assert.equal(await bot.isConfining(), false);

    bot.answer(running("touch refused"), running("touch allowed"), { text: "Done." });
    const cursor = await bot.tell("Make two files");
    for (const allow of [false, true]) {
      const { id } = await bot.waiting("approvals");
      assert.match(await works(bot, ["approval", "list"]), /UNCONFINED/);
      await bot.post(`approvals/${id}`, { allow });
    }
    await bot.ended(cursor);

    assert.deepEqual([bot.content("refused"), bot.content("allowed")], [undefined, ""]);
    assert.match(textOf(bot.requests.at(-1), "system"), /unconfined, and the operator must approve each/);
  } finally {
    host.kill("SIGKILL");
    await exited;
  }
});
