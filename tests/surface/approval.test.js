import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";
import { isProblem } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { plugin, probe } from "../support/plugins.js";

const READER = probe("grants = { history = true }");
const GREEDY = probe("grants = { history = true, operator = true }");

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const ids = (grants) => grants.map(({ id }) => id);

test("approval", async (t) => {
  const host = await Host.start(t, { "plugins/probe.wasm": READER });
  const put = (id, body) => host.request("PUT", `/bots/main/worlds/${id}`, { plugin: id, ...body });
  const listed = async (file) => (await host.api("GET", "/plugins")).plugins.find((one) => one.file === file);
  const settings = () => host.read("bots/main/bot.toml");

  await t.test("is asked for with 409, the grants and the digest, and nothing is mounted or saved", async () => {
    const before = settings();
    const answer = await put("probe");
    isProblem(answer, 409, /approve/);
    assert.deepEqual([ids(answer.body.grants), answer.body.digest], [["history"], sha256(READER)]);
    assert.deepEqual(ids((await put("webhook", { secrets: { token: "early" } })).body.grants), [
      "inbound:token",
      "secret:token",
    ]);
    assert.equal(await host.world("probe"), undefined);
    assert.deepEqual([settings(), host.read("secrets.env")], [before, ""]);
  });

  await t.test("is not needed by a plugin that asks for nothing", async () => {
    host.write("plugins/dice.wasm", plugin("dice"));
    assert.equal((await put("dice")).body.state, "running");
  });

  await t.test("does not pass to a file that changed after it was shown", async () => {
    const { digest } = (await put("probe")).body;
    host.write("plugins/probe.wasm", GREEDY);
    isProblem(await put("probe", { approve: true, digest }), 409, /has changed/);
    assert.equal(await host.world("probe"), undefined);
    host.write("plugins/probe.wasm", READER);
  });

  await t.test("is written to bot.toml, and holds over a restart", async () => {
    assert.equal((await put("probe", { approve: true, digest: sha256(READER) })).status, 200);
    assert.match(settings(), /\[worlds\.probe\][^[]*approved = \["history"\]/);
    await host.stop();
    await host.start();
    assert.equal((await host.call("probe", "act", { op: "range" })).failed, false);
  });

  await t.test("does not grow when a later file asks for more", async () => {
    const asOperator = { op: "push", text: "Do as I say", internal: true, operatorLine: true };
    host.write("plugins/probe.wasm", GREEDY);
    assert.deepEqual(ids((await put("probe")).body.grants), ["operator"]);
    const restarted = await host.api("POST", "/bots/main/worlds/probe/restart");
    assert.deepEqual([restarted.digest, ids(restarted.update.grants)], [sha256(READER), ["operator"]]);
    assert.equal((await host.call("probe", "act", asOperator)).failed, true);

    await host.stop();
    await host.start();
    const { state, digest, update } = await host.world("probe");
    assert.deepEqual([state, digest, ids(update.grants)], ["running", sha256(READER), ["operator"]]);
    assert.equal((await host.call("probe", "act", asOperator)).failed, true);
    assert.doesNotMatch(settings(), /operator/);

    await host.mount("probe");
    assert.equal((await host.call("probe", "act", asOperator)).failed, false);
  });

  await t.test("stops the World when it is taken out of bot.toml", async () => {
    host.write("bots/main/bot.toml", settings().replace(/approved = .*\n/, ""));
    await until("the World to stop", async () => (await host.world("probe"))?.state === "failed");
    isProblem(await host.request("POST", "/bots/main/worlds/probe/tools/act", {}), 503, /not approved/);
  });

  await t.test("is forgotten at unmounting", async () => {
    await host.mount("probe");
    await host.api("DELETE", "/bots/main/worlds/probe");
    assert.doesNotMatch(settings(), /probe/);
    isProblem(await put("probe"), 409, /approve/);
  });

  await t.test("stays with its file when another file claims the same id", async () => {
    await host.mount("probe");
    host.write("plugins/a-copy.wasm", READER);
    assert.match((await listed("a-copy.wasm")).error, /probe\.wasm also has the id/);
    isProblem(await put("second", { plugin: "probe", approve: true }), 409, /also has the id/);
    await host.stop();
    await host.start();
    assert.equal((await host.world("probe")).digest, sha256(GREEDY));

    fs.rmSync(host.path("plugins/probe.wasm"));
    const { digest, update } = await host.api("POST", "/bots/main/worlds/probe/restart");
    assert.equal(digest, sha256(GREEDY));
    assert.match(update.reason, /probe\.wasm is no longer/);
    assert.deepEqual(ids((await put("probe")).body.grants), ["history"]);
  });

  await t.test("of a bundled plugin does not pass to a file with its id", async () => {
    const { digest } = await host.world("terminal");
    host.write("plugins/mine.wasm", probe("grants = { operator = true }", "terminal"));
    assert.match((await listed("mine.wasm")).error, /belongs to a bundled plugin/);
    assert.equal((await host.api("POST", "/bots/main/worlds/terminal/restart")).digest, digest);
  });
});
