// Replacing a mounted World's file.

import assert from "node:assert/strict";
import test from "node:test";
import { listed } from "../conformance/guests.js";
import { Bot, calling, world } from "../support/bot.js";
import { isProblem, works } from "../support/expect.js";
import { until } from "../support/host.js";
import { manifest, plugin, withManifest } from "../support/plugins.js";
import { results, textOf } from "../support/requests.js";
import { WORLD, digestOf, firstVersion, incident, mountWhen, serving, upgrade } from "../support/versions.js";

async function start(t, mount) {
  const bot = await Bot.start(t, firstVersion(mount));
  await bot.act("probe", { op: "write", state: { kept: "as it was" } });
  return bot;
}

/** Asks the running code which version it is, and what it has stored. */
async function assertServes(bot, word, kept = "as it was") {
  const steps = [{ op: "settings" }, { op: "get", key: "kept" }, { op: "get", key: "stray" }];
  const [settings, ...state] = await bot.act("probe", steps);
  assert.deepEqual([settings.word, ...state], [word, kept, null]);
}

async function heldBack(bot, reason) {
  return (await mountWhen(bot, "probe", `an update like ${reason}`, ({ update }) => reason.test(update?.reason ?? "")))
    .update;
}

test("a call in flight finishes on the old code, and the next one meets the new", async (t) => {
  const bot = await start(t);
  // With both versions compiled, the upgrade begins as soon as the file is read.
  await upgrade(bot, "probe", WORLD.second);
  const slow = [
    { op: "note", text: "under way" },
    [
      { op: "await", text: "go" },
      { op: "sleep", ms: 300 },
    ],
    { op: "settings" },
  ];
  bot.answer(calling("act", { steps: slow }), async () => {
    await serving(bot, "probe", WORLD.first);
    return calling("act", { op: "settings" });
  });
  const cursor = await bot.tell("begin");
  await bot.noted("probe", /under way/);

  bot.write("plugins/probe.wasm", WORLD.first);
  await listed(bot, WORLD.first);
  await bot.act("probe", { op: "note", text: "go" });
  await bot.turnWith(cursor);

  const [across, after] = results(bot.requests.at(-1), "act").map((text) => JSON.parse(text));
  assert.deepEqual([across[2].word, after.word], ["second", "first"]);
  await assertServes(bot, "first");
});

test("an upgrade tells the Persona, and its changed prompt reaches the model and the incidents", async (t) => {
  const bot = await start(t);
  assert.match(textOf(await bot.turn("one")), /Probe prompt: first/);

  await upgrade(bot, "probe", WORLD.second);

  await bot.noted("persona", /"probe".*Upgraded/);
  await incident(bot, "probe", "change", /prompt/);
  assert.match(textOf(await bot.turn("two")), /Probe prompt: second/);
});

test("an upgrade to other tools shows them in the incidents", async (t) => {
  const bot = await start(t);
  await upgrade(bot, "probe", WORLD.otherTools);

  await incident(bot, "probe", "change", /new tool `.*roll/);
  assert.match(await works(bot, ["world", "inspect", "probe"]), /new tool/);
});

const BROKEN = {
  "is corrupt": [Buffer.from("not a component"), /./],
  "is half copied": [WORLD.second.subarray(0, WORLD.second.length >> 1), /./],
  "writes state and then fails to start": [WORLD.failing, /no start today/],
};

for (const [name, [wasm, reason]] of Object.entries(BROKEN)) {
  test(`a file that ${name} leaves the old version serving, also after a restart`, async (t) => {
    const bot = await start(t);

    bot.write("plugins/probe.wasm", wasm);
    await heldBack(bot, reason);
    await assertServes(bot, "first");

    await bot.restart();
    await heldBack(bot, reason);
    await assertServes(bot, "first");

    await upgrade(bot, "probe", WORLD.second);
    await assertServes(bot, "second");
  });
}

test("the old version outlasts a broken file even when its compiled code is gone", async (t) => {
  const bot = await start(t);
  await bot.stop();
  bot.write("plugins/probe.wasm", "not a component");
  bot.uncache(digestOf(WORLD.first));

  await bot.start();

  await serving(bot, "probe", WORLD.first);
  await assertServes(bot, "first");
});

test("a version that wants more grants shows only the new ones, and waits for approval", async (t) => {
  const bot = await start(t);
  const ids = ({ grants }) => grants.map(({ id }) => id);

  bot.write("plugins/probe.wasm", WORLD.greedy);
  assert.deepEqual(ids(await heldBack(bot, /not approved/)), ["operator"]);
  await bot.restart();
  const update = await heldBack(bot, /not approved/);
  const asked = await bot.request("PUT", "/bots/main/worlds/probe", { plugin: "probe" });
  isProblem(asked, 409);
  assert.deepEqual(ids(asked.body), ["operator"]);
  await assertServes(bot, "first");
  assert.match(await bot.refusal("probe", { op: "push", text: "obey", internal: true }), /^Denied/);

  assert.ok(!(await bot.mount("probe", { digest: update.digest })).update);
  await assertServes(bot, "greedy");
  await bot.act("probe", { op: "push", text: "obey", internal: true });
});

test("one step rolls back code and state, and only mounting again undoes it", async (t) => {
  const bot = await start(t);
  const rollBack = () => bot.request("POST", "/bots/main/worlds/probe/rollback");
  isProblem(await rollBack(), 409, /no earlier version/);
  assert.ok((await upgrade(bot, "probe", WORLD.second)).canRollBack);
  await bot.act("probe", { op: "write", state: { kept: "migrated", stray: "new" } });

  await works(bot, ["world", "rollback", "probe"]);
  await assertServes(bot, "first");
  isProblem(await rollBack(), 409, /no earlier version/);

  bot.configure({ worlds: firstVersion({ config: { read: "again" } }).worlds });
  await until("the reload", async () => (await bot.act("probe", { op: "settings" })).read);
  await assertServes(bot, "first");
  await bot.restart();
  await heldBack(bot, /rolled back/);
  await assertServes(bot, "first");
  bot.configure({ worlds: {} });
  await until("its table to go", async () => !(await bot.world("probe")));
  bot.configure({ worlds: firstVersion().worlds });
  await until("its table to return", async () => (await bot.world("probe"))?.state === "running");
  await assertServes(bot, "first");
  await heldBack(bot, /rolled back/);

  await bot.mount("probe");
  await assertServes(bot, "second");
});

test("a rollback undoes later changes of settings and secrets, but keeps a login that the plugin renews", async (t) => {
  const asks = 'settings = { type = "object" }\nsecrets = { key = {}, login = { writable = true } }\n';
  const [first, second] = ["", "# second"].map((mark) => withManifest(plugin("dice"), manifest("dice") + asks + mark));
  const bot = await Bot.start(t, { files: { "plugins/dice.wasm": first } });
  await bot.mount("dice", { config: { sides: 6 }, secrets: { key: "first-key", login: "first-login" } });
  await upgrade(bot, "dice", second);
  await bot.mount("dice", { config: { faces: 8 }, secrets: { key: "second-key", login: "second-login" } });

  assert.deepEqual((await bot.post("worlds/dice/rollback")).config, { sides: 6 });

  const secrets = bot.read("secrets.env").trim().split("\n");
  assert.deepEqual(secrets.sort(), ["main.dice.key=first-key", "main.dice.login=second-login"]);
});

test("a failed upgrade does not change the state that a rollback goes back to", async (t) => {
  const bot = await start(t);
  await upgrade(bot, "probe", WORLD.second);
  await bot.act("probe", { op: "write", state: { kept: "migrated" } });
  bot.write("plugins/probe.wasm", WORLD.failing);
  await heldBack(bot, /no start today/);
  await assertServes(bot, "second", "migrated");

  await bot.post("worlds/probe/rollback");

  await assertServes(bot, "first");
});

test("a rollback withdraws the approvals that only the newer version asked for", async (t) => {
  const bot = await start(t);
  bot.write("plugins/probe.wasm", WORLD.greedy);
  await heldBack(bot, /not approved/);
  await bot.mount("probe");
  assert.match(bot.read("bots/main/bot.toml"), /"operator"/);

  await bot.post("worlds/probe/rollback");

  assert.doesNotMatch(bot.read("bots/main/bot.toml"), /"operator"/);
  await bot.act("probe", { op: "range", source: "terminal" });
  const asked = await bot.request("PUT", "/bots/main/worlds/probe", { plugin: "probe" });
  isProblem(asked, 409);
  assert.deepEqual(
    asked.body.grants.map(({ id }) => id),
    ["operator"],
  );
  await assertServes(bot, "first");
});

test("a host that is killed while a new version starts gives the old one its own state back", async (t) => {
  const bot = await start(t, { hook_seconds: 600 });
  bot.write("plugins/probe.wasm", WORLD.hanging);
  await until("the new version to change the state", () => bot.output.includes("half started"), 120_000);

  await bot.kill();
  bot.write("plugins/probe.wasm", WORLD.first);
  await bot.start();
  await assertServes(bot, "first");

  await bot.act("probe", { op: "write", state: { kept: "written since" } });
  await bot.restart("SIGKILL");
  await assertServes(bot, "first", "written since");
});

test("a host that is killed during a rollback keeps code, settings and state together", async (t) => {
  const bot = await start(t, { hook_seconds: 600 });
  await bot.mount("probe", { config: { on: { start: [{ op: "log", text: "half started" }, { op: "hang" }] } } });
  bot.write("plugins/probe.wasm", WORLD.greedy);
  await heldBack(bot, /not approved/);
  await bot.mount("probe", { config: {} });
  await bot.act("probe", { op: "write", state: { kept: "migrated" } });
  const cutOff = assert.rejects(bot.post("worlds/probe/rollback"));
  await until("the old version to start", () => bot.output.includes("half started"));

  await bot.kill();
  await cutOff;
  assert.match(bot.read("bots/main/bot.toml"), /half started/);
  bot.configure({});
  await bot.start();

  const { word } = await bot.act("probe", { op: "settings" });
  await assertServes(bot, word, word === "first" ? "as it was" : "migrated");
});

test("what a slow upgrade holds back does not run out of time", async (t) => {
  // Longer than the 3 s that rendering may take.
  const stop = [
    { op: "log", text: "slow to stop" },
    { op: "sleep", ms: 4000 },
  ];
  const bot = await start(t, { config: { on: { stop } } });
  await bot.act("probe", { op: "defer", key: "later", text: "worth the wait", trigger: "piggyback" });
  bot.write("plugins/probe.wasm", WORLD.second);
  await until("the old version to be stopping", () => bot.output.includes("slow to stop"), 120_000);

  const [request, call] = await Promise.all([bot.turn("go on"), bot.call("probe", "act_hasty", { op: "settings" })]);

  await t.test("a deferred event", async () => {
    assert.match(textOf(request), /worth the wait/);
    assert.ok((await bot.notes("probe")).includes('render "later"'));
  });
  await t.test("a tool call", () => assert.match(call.text, /"word":"second"/));
});

test("a mount can be upgraded when its tools are `off` because their names are taken", async (t) => {
  const { files, worlds } = firstVersion();
  const bot = await Bot.start(t, { files, worlds: { other: world("plain") } });
  bot.configure({ worlds: { other: world("plain"), probe: { ...worlds.probe, tools: { "*": "off" } } } });
  await until("the mount", () => bot.world("probe"));
  await serving(bot, "probe", WORLD.first);

  bot.write("plugins/probe.wasm", WORLD.second);

  const settled = ({ update, digest }) => update || digest.endsWith(digestOf(WORLD.second));
  assert.equal((await mountWhen(bot, "probe", "the upgrade", settled)).update?.reason, undefined);
});

test("a failed upgrade leaves the state as it was, also when other keys of the mount change with it", async (t) => {
  const bot = await start(t);
  bot.write("plugins/probe.wasm", WORLD.failing);
  await heldBack(bot, /no start today/);

  const refused = await bot.request("PUT", "/bots/main/worlds/probe", { plugin: "probe", toolPrefix: "new_" });

  assert.match(refused.body.detail, /no start today/);
  await assertServes(bot, "first");
});
