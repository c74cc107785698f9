// Each Persona keeps what is its own through a swap, and a swap that fails gives no permission back.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { Bot, calling, companion, probePersona } from "../support/bot.js";
import { fails, works } from "../support/expect.js";
import { until } from "../support/host.js";
import { results } from "../support/requests.js";
import { keeper } from "./keeper.js";

const FILE = "bots/main/bot.toml";
const NO_START = {
  on: {
    start: [
      { op: "log", text: "trying to start" },
      { op: "fail", text: "no start today" },
    ],
  },
};

const policyOf = async (bot, tool) => (await bot.get("worlds/persona")).tools.find(({ name }) => name === tool).policy;
const setPolicy = (bot, tool, policy) => bot.api("PUT", `/bots/main/worlds/persona/tools/${tool}/policy`, { policy });
const becomes = (bot, plugin) => bot.statusWhen(`the Persona ${plugin}`, ({ persona }) => persona === plugin);

test("settings, limits, policies and prompts leave and come back with their Persona", async (t) => {
  // As the first release left a home: a prompt, and no record of whose it is.
  const files = { "bots/main/prompts/persona/core.md": "You keep a lighthouse." };
  const bot = await Bot.start(t, { files, persona: { ...companion({ context_budget: 9000 }), hook_seconds: 20 } });
  const prefixHas = (pattern) => until(`a prefix with ${pattern}`, async () => pattern.test(await bot.prefix()));
  const assertCompanionIsWhole = async () => {
    const { config, limits } = await bot.get("worlds/persona");
    assert.deepEqual([config, limits.hookSeconds], [{ context_budget: 9000 }, 20]);
    assert.equal(await policyOf(bot, "memory_write"), "deny");
    await prefixHas(/lighthouse/);
    assert.doesNotMatch(await bot.prefix(), /ledgers/);
    assert.equal(bot.read("bots/main/prompts/persona/core.md"), "You keep a lighthouse.");
  };
  await setPolicy(bot, "memory_write", "deny");

  await t.test("by a command", async () => {
    await works(bot, ["world", "mount", "persona", "--plugin", "assistant"]);
    assert.deepEqual((await bot.get("worlds/persona")).config, {});
    assert.doesNotMatch(JSON.stringify(await bot.turn("who are you?")), /lighthouse/);
    await bot.api("PUT", "/bots/main/prompts/persona/core", { text: "You keep ledgers." });

    const { stderr } = await bot.cli(["world", "mount", "persona", "--plugin", "companion"]);
    assert.match(stderr, /finds again:[^]*prompts core[^]*context_budget[^]*memory_write: deny/);
    await assertCompanionIsWhole();
  });

  await t.test("by hand, also while no host runs", async () => {
    await bot.mount("persona", { plugin: "assistant" });
    await prefixHas(/ledgers/);
    await bot.stop();
    bot.write(FILE, bot.read(FILE).replace('"assistant"', '"companion"'));
    await bot.start();
    await assertCompanionIsWhole();
  });

  await t.test("until they are forgotten", async () => {
    await fails(bot, ["world", "forget", "persona", "--plugin", "companion"], /is mounted/);
    await bot.mount("persona", { plugin: "assistant" });
    assert.match(await works(bot, ["world", "forget", "persona", "--plugin", "companion"]), /context_budget/);
    assert.deepEqual((await bot.mount("persona", { plugin: "companion" })).config, {});
    assert.ok(!fs.existsSync(bot.path("bots/main/prompts/persona/core.md")));
    assert.equal(bot.read("bots/main/prompts/persona.assistant/core.md"), "You keep ledgers.");
  });
});

test("secrets and revoked grants", async (t) => {
  const bot = await Bot.start(t, {
    files: { "plugins/first.wasm": keeper("first"), "plugins/second.wasm": keeper("second") },
  });
  const swap = (plugin, more) => bot.request("PUT", "/bots/main/worlds/persona", { plugin, approve: true, ...more });
  const reveal = { op: "reveal", name: "token" };
  await swap("first", { secrets: { token: "of-the-first" } });

  await t.test("stay apart, and come back after a new approval", async () => {
    await bot.post("worlds/persona/grants", { id: "prompt", revoked: true });
    await swap("second");
    assert.equal(await bot.act("persona", { op: "secret-is-set", name: "token" }), false);
    await works(bot, ["secret", "set", "main.persona.token"], "of-the-second");
    assert.equal(await bot.act("persona", reveal), "of-the-second");

    assert.equal((await swap("first", { approve: false })).status, 409);
    assert.deepEqual((await swap("first")).body.revoked, ["prompt"]);
    assert.equal(await bot.act("persona", reveal), "of-the-first");
  });

  await t.test("are as they were after a swap that fails", async () => {
    await bot.post("worlds/persona/grants", { id: "secret:token:read", revoked: true });
    assert.match((await swap("second", { config: NO_START, secrets: { token: "a-third" } })).body.detail, /no start/);
    assert.match(await bot.refusal("persona", reveal), /Denied/);
    await swap("second");
    assert.equal(await bot.act("persona", reveal), "of-the-second");
  });

  await t.test("a grant that the same edit by hand revokes stays away when its swap fails", async () => {
    bot.configure({ persona: probePersona(NO_START, { revoked: ["secret:token:read"] }) });
    await bot.problem(/no start today/);
    assert.match(await bot.refusal("persona", reveal), /Denied/);
  });
});

test("a swap by hand that fails keeps every denial, and is tried once", async (t) => {
  const bot = await Bot.start(t, { persona: { ...companion(), tools: { memory_write: "deny" } } });
  const tries = () => bot.output.match(/trying to start/g).length;
  const failing = probePersona(NO_START, { tools: { memory_read: "deny" } });
  bot.configure({ persona: failing });
  await bot.problem(/no start today/);
  assert.deepEqual([await policyOf(bot, "memory_write"), await policyOf(bot, "memory_read")], ["deny", "deny"]);
  const request = await bot.turn("write", calling("memory_write", { path: "x.md", text: "x" }));
  assert.match(results(request, "memory_write").at(-1), /the operator has forbidden/);
  assert.ok(!fs.existsSync(bot.path("bots/main/memory/x.md")));

  bot.write("bots/main/memory/by-hand.md", "a note");
  bot.configure({ worlds: { missing: {} } });
  await until("the reload", () => bot.world("missing"));
  await setPolicy(bot, "memory_grep", "off");
  assert.match(bot.read(FILE), /no start today/);
  await bot.problem(/no start today/);
  assert.equal(tries(), 1);

  bot.configure({ persona: probePersona() });
  await becomes(bot, "probe-persona");
  await bot.problem();
});
