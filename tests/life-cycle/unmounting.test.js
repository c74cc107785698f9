// What goes and what stays when a World is unmounted, and that no other plugin inherits it.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, world } from "../support/bot.js";
import { isProblem, works } from "../support/expect.js";
import { until } from "../support/host.js";
import { ChatBot } from "../worlds/support/chat-bot.js";
import { FakeTelegram } from "../worlds/support/fake-telegram.js";

test("a chat World says whom it would hear again, and can start afresh", async (t) => {
  const fake = await FakeTelegram.start(t);
  const bot = await ChatBot.start(t, fake.mount);
  const stranger = fake.people[1];
  const mount = () => bot.cli(["world", "mount", "telegram", "--config", JSON.stringify(fake.mount.config)]);
  fake.post({ person: stranger, text: "let me in" });
  await bot.badge(/Not listed/, new RegExp(stranger));
  await bot.press("listen", { who: `person:${stranger}` });
  await bot.api("PUT", "/bots/main/prompts/telegram/world", { text: "Be brief." });

  const said = await works(bot, ["world", "unmount", "telegram"]);
  assert.match(said, new RegExp(`Gone: .*policies.*the secret token[^]*Kept[^]*listens to .*${stranger}[^]*world`));
  assert.deepEqual((await bot.api("GET", "/secrets")).secrets, []);
  assert.match(
    (await mount()).stderr,
    new RegExp(`listens to .*${stranger}[^]*prompts notice-picture, world[^]*asks for`),
  );

  await works(bot, ["world", "forget", "telegram"]);
  assert.doesNotMatch((await mount()).stderr, /finds again/);
  await bot.remount({}, fake.mount.secrets);
  fake.post({ person: stranger, text: "me again" });
  await bot.badge(/Not listed/, new RegExp(stranger));
  assert.ok((await bot.get("prompts")).prompts.every(({ overridden }) => overridden === null));
  isProblem(await bot.request("DELETE", "/bots/main/worlds/telegram/kept/telegram"), 409, /is mounted/);
  isProblem(await bot.request("DELETE", "/bots/main/worlds/other/kept/..%2F.."), 400, /cannot be an id/);
});

test("a World", async (t) => {
  const bot = await Bot.start(t);
  const listed = (id, plugin) => until(`${id} as ${plugin}`, async () => (await bot.world(id))?.plugin === plugin);
  const configure = async (worlds) => {
    await bot.stop();
    bot.configure({ worlds });
    await bot.start();
  };
  const failing = world("plain", { on: { start: { op: "fail", text: "no start today" } } });
  const ways = {
    "is unmounted after it failed to start": async () => {
      await configure({ probe: failing });
      assert.equal((await bot.world("probe")).state, "failed");
      await bot.api("DELETE", "/bots/main/worlds/probe");
    },
    "has its table deleted while no host runs": () => configure({}),
  };
  for (const [way, remove] of Object.entries(ways)) {
    await t.test(`that ${way} leaves a new mount no timer, question or hidden flag`, async () => {
      await bot.mount("probe", { plugin: "plain" });
      await bot.act("probe", [
        { op: "timer", id: "stale", ms: 3_600_000 },
        { op: "post-question", text: "still there?" },
      ]);
      await bot.post("worlds/probe/hide");
      await remove();
      assert.equal((await bot.mount("probe", { plugin: "plain" })).visible, true);
      assert.deepEqual((await bot.status()).questions, []);
      assert.deepEqual(await bot.act("probe", { op: "timers" }), []);
      await bot.api("DELETE", "/bots/main/worlds/probe");
    });
  }

  const slips = {
    "its table": [{}, undefined],
    "its approval": [{ probe: world("trusted", {}, { approved: [] }) }, "failed"],
  };
  for (const [what, [worlds, state]] of Object.entries(slips)) {
    await t.test(
      `that is without ${what} for a while comes back with its timers and questions, and hidden`,
      async () => {
        await bot.mount("probe", { plugin: "trusted" });
        await bot.act("probe", [
          { op: "timer", id: "later", ms: 3_600_000 },
          { op: "post-question", text: "still there?" },
        ]);
        await bot.post("worlds/probe/hide");
        bot.configure({ worlds });
        await until("it to stop", async () => (await bot.world("probe"))?.state === state);
        bot.configure({ worlds: { probe: world("trusted") } });
        await until("it to run", async () => (await bot.world("probe"))?.state === "running");

        const { visible } = await bot.get("worlds/probe");
        const [timers, { questions }] = [await bot.act("probe", { op: "timers" }), await bot.status()];
        await bot.api("DELETE", "/bots/main/worlds/probe");
        assert.deepEqual([visible, timers.length, questions.length], [false, 1, 1]);
      },
    );
  }

  await t.test("keeps the secret that waits for it through a table with a misspelt plugin", async () => {
    await works(bot, ["secret", "set", "main.hooks.token"], "set-beforehand");
    bot.configure({ worlds: { hooks: { plugin: "webhok" } } });
    await listed("hooks", "webhok");
    bot.configure({ worlds: {} });
    await listed("hooks", undefined);
    assert.deepEqual((await bot.mount("hooks", { plugin: "webhook" })).secretsSet, ["token"]);
    await bot.api("DELETE", "/bots/main/worlds/hooks");
  });

  await t.test("that is forgotten loses a secret which the first release left under its id", async () => {
    await works(bot, ["secret", "set", "main.old.token"], "left-behind");
    assert.match(await works(bot, ["world", "forget", "old", "--plugin", "webhook"]), /Deleted[^]*secrets token/);
    assert.doesNotMatch(bot.read("secrets.env"), /left-behind/);
  });

  await t.test("that has never started keeps its prompts when another plugin is forgotten", async () => {
    bot.write("bots/main/prompts/waiting/world.md", "Mine.");
    bot.configure({ worlds: { waiting: { plugin: "webhook" } } });
    await listed("waiting", "webhook");
    await works(bot, ["world", "forget", "waiting", "--plugin", "telegram"]);
    assert.equal(bot.read("bots/main/prompts/waiting/world.md"), "Mine.");
    await bot.api("DELETE", "/bots/main/worlds/waiting");
  });

  const edits = {
    "after its table was deleted": async () => {
      bot.configure({ worlds: {} });
      await listed("inbox", undefined);
      bot.configure({ worlds: { inbox: world("trusted") } });
    },
    "in the same edit": () => bot.configure({ worlds: { inbox: world("trusted") } }),
    "while no host runs": () => configure({ inbox: world("trusted") }),
  };
  const { grants } = await bot.mount("inbox", { plugin: "webhook", secrets: { token: "for-the-webhook" } });
  const approved = grants.map(({ id }) => id);
  await bot.api("PUT", "/bots/main/prompts/inbox/world", { text: "Only for hooks." });
  for (const [when, edit] of Object.entries(edits)) {
    await t.test(`keeps its secrets and prompts from a plugin that takes its id by hand ${when}`, async () => {
      await edit();
      await listed("inbox", "trusted");
      assert.equal(await bot.act("inbox", { op: "secret-is-set", name: "token" }), false);
      assert.doesNotMatch(JSON.stringify(await bot.get("prompts")), /Only for hooks/);

      bot.configure({ worlds: { inbox: { plugin: "webhook", approved } } });
      await listed("inbox", "webhook");
      const request = { method: "POST", headers: { authorization: "Bearer for-the-webhook" }, body: when };
      assert.equal((await fetch(`${bot.url}/hooks/main/inbox`, request)).status, 202);
      assert.match(JSON.stringify(await bot.get("prompts")), /Only for hooks/);
    });
  }
});
