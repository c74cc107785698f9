// A World that keeps failing raises an alarm, and is not given up on.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, world } from "../support/bot.js";
import { mountWhen } from "../support/versions.js";

test("a parked World raises an alarm, and runs again by itself once its trouble has passed", async (t) => {
  const failing = (prefix) =>
    world("plain", { on: { run: { op: "fail", text: "no luck" } } }, { file: "plain.wasm", tool_prefix: prefix });
  const bot = await Bot.start(t, { worlds: { one: failing("one_"), two: failing("two_") } });
  const alarm = ({ alarms }) => alarms.find(({ kind }) => kind === "parked")?.message ?? "";
  await bot.statusWhen("an alarm for both", (status) => /`one`.*no luck.*`two`/.test(alarm(status)));

  await bot.api("DELETE", "/bots/main/worlds/two");
  await bot.statusWhen("an alarm for one", (status) => /^`one`[^`]*$/.test(alarm(status)));
  assert.equal((await bot.mount("one", { plugin: "plain", config: {} })).state, "parked");
  await mountWhen(bot, "one", "it to run again", ({ state }) => state === "running");

  await bot.post("worlds/one/restart");
  await bot.statusWhen("the alarm to end", (status) => !alarm(status));
});
