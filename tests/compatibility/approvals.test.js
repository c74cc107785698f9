import assert from "node:assert/strict";
import test from "node:test";
import { Bot } from "../support/bot.js";
import { releases } from "./support/releases.js";

const CONFIG = { server: "127.0.0.1:1", tls: false, nick: "helper" };

for (const release of releases())
  test(`a World that has gained an optional secret since ${release.version}`, async (t) => {
    const { grants } = release.json("bundled.json").irc;
    const irc = (approved, tool_prefix) => ({ plugin: "irc", approved, tool_prefix, config: CONFIG });
    const unsent = grants.filter((id) => !id.startsWith("secret:sasl_password:send:"));
    const bot = await Bot.start(t, { worlds: { irc: irc(grants, "a_"), partly: irc(unsent, "b_") } });

    await t.test("runs with what was approved then", async () => {
      assert.equal((await bot.world("irc")).state, "running");
    });

    await t.test("still needs approval for where an older secret goes", async () => {
      assert.match(JSON.stringify(await bot.world("partly")), /not approved.*secret:sasl_password:send/);
    });
  });
