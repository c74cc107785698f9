// What happens to a bot while one of its mounts is being changed.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, world } from "../support/bot.js";
import { until } from "../support/host.js";
import { probe } from "../support/plugins.js";

/** Waiting for one of these starts to end would fail the test by its time limit. */
const [SLOW, LIMIT] = [{ hook_seconds: 3600 }, { timeout: 300_000 }];
const ASKS = { on: { start: { op: "ask", text: "May I start?" } } };
const HANGS = { on: { start: [{ op: "log", text: "half started" }, { op: "hang" }] } };

/** Makes a change that starts a World, and holds that start up while `meanwhile` runs. */
async function during(bot, change, meanwhile) {
  const changing = change();
  const { id } = await until("its start", async () => (await bot.status()).questions[0]);
  meanwhile();
  await bot.post(`questions/${id}`, { text: "yes" });
  await changing;
}

test("an edit by hand of a mount's table is kept", LIMIT, async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("trusted", { word: "first" }, SLOW) } });
  const saved = () => bot.read("bots/main/bot.toml");
  const edit = (from, to) => () => bot.write("bots/main/bot.toml", saved().replace(from, to));

  await t.test("while it is mounted again", async () => {
    const config = { ...ASKS, word: "first" };
    await during(
      bot,
      () => bot.mount("probe", { plugin: "trusted", toolPrefix: "p_", config }),
      edit('"first"', '"second"'),
    );
    assert.match(saved(), /"second"/);
    assert.match(saved(), /"p_"/);
    await until("the edit to apply", async () => (await bot.act("probe", { op: "settings" })).word === "second");
  });

  await t.test("while it loses a grant", async () => {
    await during(
      bot,
      () => bot.post("worlds/probe/grants", { id: "history", revoked: true }),
      edit(/"(first|second)"/, '"third"'),
    );
    assert.match(saved(), /"third"/);
    assert.match(saved(), /revoked = \["history"\]/);
  });
});

test("a bot is removed, with all its secrets, while a World hangs at its start", LIMIT, async (t) => {
  const remount = (bot, more) =>
    bot.request("PUT", "/bots/main/worlds/probe", {
      plugin: "keyed",
      config: HANGS,
      secrets: { token: "the-new-token" },
      ...more,
    });
  const changes = {
    "for a request": (bot) => remount(bot, { toolPrefix: "p_" }),
    "for a grant": (bot) =>
      remount(bot, {}).then(() =>
        bot.request("POST", "/bots/main/worlds/probe/grants", { id: "history", revoked: true }),
      ),
    "for an edit by hand": (bot) => bot.configure({ worlds: { slow: world("plain", HANGS, SLOW) } }),
  };
  for (const [why, change] of Object.entries(changes)) {
    await t.test(why, async (t) => {
      const bot = await Bot.start(t, {
        files: {
          "plugins/keyed.wasm": probe("grants.history = true\nsecrets.token = {}", "keyed"),
          "secrets.env": "main.probe.token=the-old-token\n",
        },
        worlds: { probe: { plugin: "keyed", file: "keyed.wasm", approved: ["history", "secret:token"], ...SLOW } },
      });
      const changing = change(bot);
      await until("its start", () => bot.output.includes("half started"));
      await bot.api("DELETE", "/bots/main");
      await changing;
      assert.doesNotMatch(bot.read("secrets.env"), /^main\./m);
    });
  }
});
