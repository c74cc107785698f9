// Upgrades and rollbacks that are cut short leave the code, settings, secrets and state of one version.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { Bot } from "../support/bot.js";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { probe } from "../support/plugins.js";
import { digestOf, mountWhen } from "../support/versions.js";

const SETTINGS = "bots/main/bot.toml";
const VERSIONS = "bots/main/data/versions/probe";
/** Each needs a secret that the one before lacks, so none takes over unasked. */
const [FIRST, SECOND, THIRD] = ["", "two = { required = true }", "three = { required = true }"].map((more) =>
  probe(`[secrets]\nkey = {}\nlogin = {}\n${more}`, "probe"),
);
const starting = (mark, last) => ({
  on: { start: [{ op: "write", state: { kept: mark } }, { op: "log", text: mark }, last] },
});

test("a change of version that is cut short", async (t) => {
  const bot = await Bot.start(t, { files: { "plugins/probe.wasm": FIRST } });
  const offer = (wasm) => {
    bot.write("plugins/probe.wasm", wasm);
    return mountWhen(bot, "probe", "the update", ({ update }) => update?.digest?.endsWith(digestOf(wasm)));
  };
  const facts = async () => {
    const { digest, config, state } = await bot.get("worlds/probe");
    const kept = await bot.act("probe", { op: "get", key: "kept" });
    const secrets = bot.read("secrets.env").trim().split("\n").sort();
    return { digest, config, state, kept, secrets, rollback: await bot.get("worlds/probe/rollback") };
  };
  await bot.mount("probe", { config: { word: "first" }, secrets: { key: "first-key", login: "first-login" } });
  await offer(SECOND);
  await bot.mount("probe", { config: { word: "second" }, secrets: { key: "second-key", two: "second-only" } });
  await bot.act("probe", { op: "write", state: { kept: "second" } });
  await offer(THIRD);
  const before = await facts();
  const secrets = { key: "third-key", login: "third-login", three: "third-only" };
  const upgrade = (config) =>
    bot.request("PUT", "/bots/main/worlds/probe", { plugin: "probe", approve: true, config, secrets });
  const logged = (mark) => until("the new version to start", () => bot.output.includes(mark), 120_000);

  await t.test("by a kill while the new version starts", async () => {
    const cutOff = assert.rejects(upgrade(starting("hanging now", { op: "hang" })));
    await logged("hanging now");
    await bot.kill();
    await cutOff;
    await bot.start();
    assert.deepEqual(await facts(), before);
  });

  await t.test("by a kill between the swap of code and the saving of settings", async () => {
    const cutOff = assert.rejects(upgrade(starting("hanging here", { op: "hang" })));
    await logged("hanging here");
    await bot.kill();
    await cutOff;
    // That moment is too short to hit, so these are the writes that lead up to it.
    bot.write("secrets.env", bot.read("secrets.env").replace("__probe.key=first-key", "__probe.key=second-key"));
    bot.write(`${VERSIONS}/previous-config.json`, JSON.stringify(before.config));
    bot.write(`${VERSIONS}/previous.wasm`, SECOND);
    bot.write(`${VERSIONS}/serving.wasm`, THIRD);
    await bot.start();
    assert.deepEqual(await facts(), before);
  });

  await t.test("by settings that cannot be saved", async () => {
    const settings = bot.read(SETTINGS);
    const answer = upgrade(starting("spoiling now", { op: "ask", text: "Go on?" }));
    const { questions } = await bot.statusWhen("the new version to wait", ({ questions }) => questions.length > 0);
    bot.write(SETTINGS, "[unfinished");
    await bot.post(`questions/${questions[0].id}`, { text: "Yes" });
    assert.match((await answer).body.detail, /mend the settings first/);
    bot.write(SETTINGS, settings);
    await bot.problem();
    assert.deepEqual(await facts(), before);
  });

  await t.test("keeps a secret that was set after the kill", async () => {
    const cutOff = assert.rejects(upgrade(starting("hanging again", { op: "hang" })));
    await logged("hanging again");
    await bot.kill();
    await cutOff;
    bot.write("secrets.env", bot.read("secrets.env").replace("main.probe.key=third-key", "main.probe.key=by-hand"));
    await bot.start();
    const expected = before.secrets.map((line) => line.replace("second-key", "by-hand"));
    assert.deepEqual((await facts()).secrets, expected);
  });

  await t.test("a secret that is deleted while no host runs leaves no copy", async () => {
    await bot.stop();
    assert.match(bot.read("secrets.env"), /__probe\.login/);
    await works(bot, ["secret", "remove", "main.probe.login"]);
    assert.doesNotMatch(bot.read("secrets.env"), /login/);
    await bot.start();
  });

  await t.test("leaves the way back to the version before", async () => {
    assert.deepEqual((await bot.post("worlds/probe/rollback")).config, { word: "first" });
    assert.equal(bot.read("secrets.env"), "main.probe.key=first-key\n");
    assert.deepEqual(fs.readdirSync(bot.path("bots/main/data/unfinished")), []);
  });

  await t.test("by a refusal after the upgrade, which keeps its own settings and secrets", async () => {
    await bot.mount("other", { plugin: "plain", toolPrefix: "taken_" });
    const request = { plugin: "probe", approve: true, config: { word: "third" }, secrets, toolPrefix: "taken_" };
    assert.match((await bot.request("PUT", "/bots/main/worlds/probe", request)).body.detail, /taken_/);
    await bot.restart("SIGKILL");
    const now = await facts();
    assert.ok(now.digest.endsWith(digestOf(THIRD)));
    assert.deepEqual([now.state, now.config], ["running", { word: "third" }]);
    assert.ok(now.secrets.includes("main.probe.three=third-only"));
  });
});
