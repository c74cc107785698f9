// What the commands say of slips in a bot's files, and of a bot that sleeps.

import assert from "node:assert/strict";
import { test } from "node:test";
import { works } from "../support/expect.js";
import { Host, until } from "../support/host.js";

test("a bot with files that were written by hand", async (t) => {
  const host = await Host.start(t, {
    "bots/main/bot.toml": 'provider = "offline"\ntimezone = "UTC+1"\n',
    "bots/main/prompts/persona/core.md": 'You are {{nmae | friend}}. Write {{"like": "this"}}.',
  });

  await t.test("keeps the time of the offset that is its zone", async () => {
    const zone = { timeZone: (await host.status()).timezone, timeStyle: "short" };
    assert.equal(new Date("2026-07-01T12:00:00Z").toLocaleTimeString("en-GB", zone), "13:00");
  });

  await t.test("has a misspelt placeholder named in the log and by the commands", async () => {
    await until("the warning", () => /prompt `core` has no placeholder \{\{nmae\}\}/.test(host.output));
    const warning = /nothing fills in \{\{nmae\}\} in \S+core\.md; that prompt has .*\{\{name\}\}/;
    assert.match(await works(host, ["prompt", "list"]), warning);
    assert.match(await works(host, ["doctor"]), warning);
  });

  await t.test("is shown as asleep, with the time and the word that wake it", async () => {
    await host.say('/tool sleep {"minutes": 90, "wake_word": "pip"}');
    assert.match(await works(host, ["status"]), /^Asleep +until \w{3} \d\d:\d\d, or until an event holds "pip"$/m);
  });
});
