// A system with neither Landlock nor user namespaces.

import assert from "node:assert/strict";
import test from "node:test";
import { Workbench } from "../programs/support/systems.js";
import { works } from "../support/expect.js";
import { textOf } from "../support/requests.js";
import { running } from "./support/assistant.js";

test("where nothing can confine them every command asks, and is said to be unconfined", async (t) => {
  const bot = await Workbench.on(t, { LANDLOCK_VERSION: "0", NO_NAMESPACES: "1" });
  if (!bot) return;
  await bot.remount({}, { level: "full", network: true });
  assert.equal(await bot.isConfining(), false);
  assert.match((await bot.cli(["doctor"])).stdout, /warning.*programs.*cannot be confined/);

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

  await bot.use("write", { path: "plain.txt", text: "plain" });
  const writing = bot.use("write", { path: ".git/hooks/pre-commit", text: "theirs" });
  await bot.post(`approvals/${(await bot.waiting("approvals")).id}`, { allow: false });
  await writing;
  assert.deepEqual([bot.content("plain.txt"), bot.content(".git/hooks/pre-commit")], ["plain", undefined]);

  await bot.stop();
  delete bot.env.NO_NAMESPACES;
  await bot.start();
  assert.equal(await bot.prints("echo with no new approval"), "with no new approval");
});
