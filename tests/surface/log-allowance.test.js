import assert from "node:assert/strict";
import { test } from "node:test";
import { Bot, world } from "../support/bot.js";

test("a plugin cannot fill the log, and its chatter costs it no warning", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("plain") } });

  await bot.act("probe", { op: "repeat", times: 150, step: { op: "print", text: "话".repeat(4000) } });
  await bot.act("probe", { op: "log", text: "This matters" });

  const { logBytes } = await bot.get("storage");
  assert.ok(logBytes > 1 << 20 && logBytes < 1.1 * (1 << 20), `the log has ${logBytes} bytes`);
  const { lines } = await bot.api("GET", "/logs?level=warn&mount=probe");
  assert.deepEqual(
    lines.map(({ message }) => message),
    ["it logged 1 MiB at one level within an hour; more at that level is dropped", "This matters"],
  );
});
