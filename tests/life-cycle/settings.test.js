// A change of one setting keeps the others, and a save of what has changed since it was read is refused.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, world } from "../support/bot.js";
import { isProblem, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";

const FILE = "bots/main/bot.toml";
const STALE = /has changed since you read it/;

test("settings", async (t) => {
  const config = { word: "kept", nested: { a: 1, b: 2 } };
  const bot = await Bot.start(t, { worlds: { probe: world("plain", config, { tool_seconds: 30, connections: 3 }) } });
  const change = (body) => bot.api("PUT", "/bots/main/settings", body);
  const remount = (body) => bot.request("PUT", "/bots/main/worlds/probe", { plugin: "plain", ...body });

  await t.test("`world mount --config` changes what it names, with no need to name the plugin", async () => {
    const mount = async (...words) => {
      await works(bot, ["world", "mount", "probe", "--config", ...words]);
      return bot.act("probe", { op: "settings" });
    };
    assert.deepEqual(await mount('{"nested": {"b": 3}, "more": 1}'), { ...config, nested: { a: 1, b: 3 }, more: 1 });
    assert.deepEqual(await mount('{"nested": {"a": null}, "more": null}'), { word: "kept", nested: { b: 3 } });
    assert.deepEqual(await mount('{"only": true}', "--replace-config"), { only: true });
  });

  await t.test("settings that the plugin refuses are saved with its answer, until it takes some", async () => {
    const refused = await remount({ configPatch: { on: { settings: [{ op: "fail", text: "not these" }] } } });
    assert.match(refused.body.error, /failed to take its new settings: .*not these/);
    assert.equal((await remount({ configPatch: { on: null } })).body.error, undefined);
  });

  await t.test("a limit that is left out stays, and null resets one", async () => {
    const { limits } = (await remount({ limits: { memoryMib: 100, connections: null } })).body;
    assert.deepEqual([limits.memoryMib, limits.toolSeconds, limits.connections], [100, 30, null]);
  });

  await t.test("a bot's settings change key by key, and no default is written", async () => {
    bot.write(FILE, `${bot.read(FILE)}\n[budget]\nmonthly_cost = 50 # agreed\ncurrency = "EUR"\n`);
    await change({ budget: { dailyTokens: 1000 }, retention: { eventsDays: 7 }, batching: { maxSize: 5 } });
    const { budget, retention, batching } = await change({ budget: {}, retention: { transcriptDays: 30 } });
    assert.deepEqual(
      [budget.dailyTokens, budget.monthlyCost, budget.currency, budget.defaultCap, retention.eventsDays],
      [1000, 50, "EUR", true, 7],
    );
    assert.equal(batching.maxSize, 5);
    assert.match(bot.read(FILE), /^monthly_cost = 50 # agreed$/m);
    assert.doesNotMatch(bot.read(FILE), /default_cap|quiet_gap_ms/);

    await change({ budget: { defaultCap: false } });
    const lifted = (await change({ budget: { dailyTokens: null } })).budget;
    assert.deepEqual([lifted.dailyTokens, lifted.defaultCap], [null, false]);
    await change({ budget: { defaultCap: true } });
    assert.doesNotMatch(bot.read(FILE), /default_cap|daily_tokens/);
  });

  await t.test("a shortest wait above the longest is refused in a save, and told of in the file", async () => {
    const [fault, before] = [/shortest wait \(500 s\) is above the longest/, bot.read(FILE)];
    isProblem(await bot.request("PUT", "/bots/main/settings", { batching: { minAgeMs: 500_000 } }), 400, fault);
    bot.write(FILE, before.replace("max_size = 5", "min_age_ms = 500000"));
    await bot.problem(fault);
    bot.write(FILE, before);
    await bot.problem();
  });

  await t.test("what was read can be saved back once, and not after a change elsewhere", async () => {
    const [read, before] = [await bot.get("settings"), bot.read(FILE)];
    await change(read);
    assert.equal(bot.read(FILE), before);
    await change({ retention: { eventsDays: null } });
    isProblem(await bot.request("PUT", "/bots/main/settings", read), 409, STALE);
    assert.equal((await bot.get("settings")).retention.eventsDays, null);
  });

  await t.test("a mount's stale save is refused, also right after an edit by hand", async () => {
    const { revision } = await bot.world("probe");
    await bot.api("PUT", "/bots/main/worlds/probe/tools/act/policy", { policy: "ask" });
    const saved = await remount({ config: { word: "mine" }, revision });
    assert.equal(saved.status, 200);
    isProblem(await remount({ config: {}, revision }), 409, STALE);
    isProblem(await remount({ config: {}, revision: "none" }), 409, STALE);
    bot.write(FILE, bot.read(FILE).replace('"mine"', '"by hand"'));
    isProblem(await remount({ config: {}, revision: saved.body.revision }), 409, STALE);
    assert.deepEqual((await remount({ configPatch: { more: 1 } })).body.config, { word: "by hand", more: 1 });
  });

  await t.test("a revision outlasts the reload that follows its save", async () => {
    const { revision } = (await remount({ config: { table: { a: 1 }, more: 2, word: "last" } })).body;
    bot.write(FILE, bot.read(FILE).replace('"UTC"', '"Asia/Tokyo"'));
    await bot.statusWhen("the reload", ({ timezone }) => timezone === "Asia/Tokyo");
    assert.equal((await remount({ configPatch: { more: 3 }, revision })).status, 200);
  });

  await t.test("a provider's stale save is refused, and leaves its key alone", async () => {
    const save = (body) => bot.request("PUT", "/providers/other", body);
    const settings = { kind: "openai-chat", base_url: "http://127.0.0.1:1/v1", model: "one" };
    const added = await save({ settings, key: "the-first-key", revision: "none" });
    const { revision, settings: stored } = added.body.providers.find(({ name }) => name === "other");
    isProblem(await save({ settings, key: "the-second-key", revision: "none" }), 409, /already a provider/);
    assert.equal((await save({ settings: { ...stored, model: "two" }, revision })).status, 200);
    isProblem(await save({ settings: stored, key: "the-second-key", revision }), 409, STALE);
    assert.match(bot.read("insula.toml"), /model = "two"/);
    assert.match(bot.read("secrets.env"), /the-first-key/);
  });

  await t.test("a policy applies although the rest of the same edit is refused", async () => {
    bot.configure({ worlds: { terminal: { config: { unknown: 1 }, tools: { "*": "deny" } } } });
    await bot.problem(/worlds\.terminal/);
    const { tools } = await bot.world("terminal");
    assert.deepEqual(new Set(tools.map(({ policy }) => policy)), new Set(["deny"]));
  });
});

test("a bot follows the system's zone, `TZ` included, until it is given its own", async (t) => {
  const host = await Host.start(t, {}, { env: { TZ: "America/New_York" } });
  const zones = async () => [(await host.status()).timezone, (await host.status("second")).timezone];
  await host.api("PUT", "/bots/second", {});
  assert.deepEqual(await zones(), ["America/New_York", "America/New_York"]);
  await host.api("PUT", "/bots/main/settings", await host.api("GET", "/bots/main/settings"));
  await host.api("PUT", "/bots/second/settings", { timezone: "America/New_York" });

  await host.stop();
  host.env.TZ = ":Asia/Tokyo";
  await host.start();
  assert.deepEqual(await zones(), ["Asia/Tokyo", "America/New_York"]);
  await host.api("PUT", "/bots/second/settings", { followsSystemZone: true });
  await until("the system's zone", async () => (await zones())[1] === "Asia/Tokyo");
});
