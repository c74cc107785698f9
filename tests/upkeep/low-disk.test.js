import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { companion } from "../support/bot.js";
import { until } from "../support/host.js";
import { privateShell, SmallDiskBot } from "../support/small-disk.js";

test("a disk that is nearly full raises an alarm while the bot still works, until there is room", async (t) => {
  const shell = privateShell(t);
  if (!shell) return;
  const bot = await SmallDiskBot.prepare(t, { persona: companion() });
  await bot.startIn(shell);
  const alarms = async () => (await bot.status()).alarms;
  assert.deepEqual(await alarms(), []);

  const { bavail, blocks, bsize } = fs.statfsSync(bot.path());
  fs.writeFileSync(bot.path("ballast"), Buffer.alloc((bavail - Math.floor(blocks / 11)) * bsize));
  const alarm = await until("the alarm", async () => (await alarms())[0]);
  assert.equal(alarm.kind, "disk");
  assert.match(alarm.message, /nearly full; make room/);
  bot.answer({ text: "Yes." });
  assert.deepEqual(await bot.say("Still there?"), ["Yes."]);

  bot.makeRoom();
  await until("the alarm to end", async () => (await alarms()).length === 0);
});
