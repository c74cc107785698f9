// A bot's mounts change one command at a time, and the rest of the bot does not wait for that.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, world } from "../support/bot.js";
import { until } from "../support/host.js";

/** What would wait behind a start that hangs fails the test by this limit, well before the start's own. */
const LIMIT = { timeout: 300_000 };
const LONG_HOOKS = { hookSeconds: 3000 };

/** Asks for a mount whose start runs this op. Resolves once that has begun, with the way to hang up. */
async function beginMount(bot, id, op) {
  const caller = new AbortController();
  const config = { on: { start: [{ op: "log", text: `${id} is starting` }, op] } };
  fetch(`${bot.url}/api/v1/bots/main/worlds/${id}`, {
    method: "PUT",
    headers: { authorization: `Bearer ${bot.token}` },
    body: JSON.stringify({ plugin: "plain", config, toolPrefix: `${id}_`, limits: LONG_HOOKS }),
    signal: caller.signal,
  }).catch(() => {});
  await until(`the start of ${id}`, () => bot.output.includes(`${id} is starting`));
  return () => caller.abort();
}

test(
  "a World whose start hangs holds up neither its bot's turns and settings, nor the host's end",
  LIMIT,
  async (t) => {
    const bot = await Bot.start(t, { worlds: { probe: world("plain") } });
    await beginMount(bot, "stuck", { op: "hang" });

    assert.equal((await bot.world("probe")).state, "running");
    await bot.tell("are you there");
    await bot.requestWith("are you there");
    await bot.post("pause");
    assert.equal((await bot.status()).paused, true);
    bot.configure({ timezone: "Asia/Tokyo" });
    await bot.statusWhen("the edit by hand", ({ timezone }) => timezone === "Asia/Tokyo");
    await bot.api("PUT", "/bots/main/settings", { timezone: "Europe/Berlin" });
    assert.equal((await bot.status()).timezone, "Europe/Berlin");
    assert.equal(await bot.stop(), 0);
  },
);

test("a change that has begun is finished and saved, though its caller hangs up", LIMIT, async (t) => {
  const bot = await Bot.start(t);
  const hangUp = await beginMount(bot, "slow", { op: "sleep", ms: 1000 });
  hangUp();

  // This is taken after the mount, so it finds the World there.
  const { state } = await bot.api("PUT", "/bots/main/worlds/slow/tools/*/policy", { policy: "ask" });
  assert.equal(state, "running");
  assert.match(bot.read("bots/main/bot.toml"), /tool_prefix = "slow_"/);
});
