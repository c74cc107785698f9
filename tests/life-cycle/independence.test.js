// What one bot waits for holds up neither the host nor another bot.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import test from "node:test";
import { Bot, calling, companion, probePersona, world } from "../support/bot.js";
import { isProblem, works } from "../support/expect.js";
import { BINARY, Host, until } from "../support/host.js";
import { manifest, plugin, withManifest } from "../support/plugins.js";
import { privateShell } from "../support/small-disk.js";
import { digestOf, mountWhen, newerPersona, serving } from "../support/versions.js";
import { keeper } from "./keeper.js";

/** Each of these would wait for ever behind the bot `main`, and so fail the test by its time limit. */
const LIMIT = { timeout: 600_000 };

async function useTheRest(host) {
  await host.api("PUT", "/secrets/ANY_KEY", { value: "some-value" });
  await host.api("PUT", "/bots/second", {});
  await host.api("PUT", "/bots/second/settings", { budget: { dailyTokens: 1_000_000 } });
  await host.api("PUT", "/providers/other", { settings: { kind: "offline" } });
  await host.api("PUT", "/bots/second/provider", { name: "other" });
  assert.equal((await host.say("hello", "second")).length, 1);
  host.write("bots/second/prompts/persona/core.md", "Edited by hand.");
  await until("an edit by hand to apply", async () => (await host.prefix("second")).includes("Edited by hand."));
  assert.match(await host.api("GET", "/metrics"), /insula_bot_up\{bot="second"\} 1/);
  await works(host, ["status", "--bot", "second"]);
  assert.match((await host.cli(["doctor"])).stdout, /second/);
  await host.api("DELETE", "/bots/second");
}

/** Begins a turn that lasts until the function that it gives is called. */
async function midTurn(bot) {
  let resolve;
  const [answer, index] = [new Promise((given) => (resolve = given)), bot.requests.length];
  bot.answer(() => answer);
  await bot.tell("take your time");
  await bot.requestAt(index);
  return () => resolve({ text: "Done." });
}

test("a Persona's change that waits for the turn", LIMIT, async (t) => {
  const bot = await Bot.start(t, {
    files: { "plugins/first.wasm": keeper("first") },
    worlds: { probe: world("trusted") },
  });
  const waits = () =>
    mountWhen(bot, "persona", "the change to wait", ({ update }) => /turn under way/.test(update?.reason));

  await t.test("holds up nothing when a newer file is copied in", async () => {
    const finish = await midTurn(bot);
    bot.write("plugins/probe-persona.wasm", newerPersona());
    await waits();
    assert.match(await works(bot, ["status"]), /^Persona .*\nUpdate +.*turn under way/m);
    await useTheRest(bot);
    assert.deepEqual((await bot.post("worlds/probe/grants", { id: "history", revoked: true })).revoked, ["history"]);
    await bot.api("PUT", "/bots/main/settings", { budget: { dailyTokens: 1_000_000 } });
    finish();
    await serving(bot, "persona", newerPersona());
  });

  await t.test("lets the Persona that still runs lose a grant and a tool, for good", async () => {
    await bot.mount("persona", { plugin: "first", secrets: { token: "a-token" } });
    const finish = await midTurn(bot);
    bot.configure({ persona: companion() });
    await waits();
    await bot.post("worlds/persona/grants", { id: "secret:token:read", revoked: true });
    assert.match(await bot.refusal("persona", { op: "reveal", name: "token" }), /Denied/);
    await bot.api("PUT", "/bots/main/worlds/persona/tools/mind/policy", { policy: "deny" });
    finish();
    await bot.statusWhen("the swap", ({ persona }) => persona === "companion");
    const { revoked, tools } = await bot.mount("persona", { plugin: "first" });
    assert.deepEqual([revoked, tools.find(({ name }) => name === "mind").policy], [["secret:token:read"], "deny"]);
  });

  await t.test("holds up nothing when the API asked for it", async () => {
    const finish = await midTurn(bot);
    const swap = bot.mount("persona", { plugin: "companion" });
    await useTheRest(bot);
    await bot.api("PUT", "/bots/main/worlds/probe/tools/act/policy", { policy: "deny" });
    assert.equal((await bot.status()).persona, "first");
    finish();
    assert.equal((await swap).plugin, "companion");
  });
});

test("a bot whose start hangs is listed as starting, and holds up nothing", LIMIT, async (t) => {
  const bot = await Bot.prepare(t, { persona: probePersona({ on: { start: { op: "hang" } } }, { hook_seconds: 600 }) });
  bot.impatient = true;
  await bot.start();
  await useTheRest(bot);
  assert.equal((await bot.api("GET", "/bots")).bots[0].starting, true);
  isProblem(await bot.request("GET", "/bots/main"), 503, /still starting/);
  assert.equal((await fetch(`${bot.url}/healthz`)).status, 503);
});

test("a bot whose disk fills up in a turn holds up nothing", LIMIT, async (t) => {
  const shell = privateShell(t);
  if (!shell) return;
  const bot = await Bot.prepare(t, { worlds: { probe: world("plain") } });
  // Only this bot's data is on the small disk.
  const mount = 'mkdir "$1/bots/main/data" && mount --no-mtab -t tmpfs -o size=8m tmpfs "$1/bots/main/data"';
  const words = [
    ...shell.slice(1),
    `${mount} && exec "$2" --home "$1" run --listen 127.0.0.1:0`,
    "sh",
    bot.home,
    BINARY,
  ];
  await bot.adopt(spawn(shell[0], words, { env: { ...bot.env, PATH: process.env.PATH } }));
  const ballast = `/proc/${bot.pid}/root${bot.path("bots/main/data/ballast")}`;
  bot.answer(() => {
    assert.throws(() => fs.writeFileSync(ballast, Buffer.alloc(9 << 20)), { code: "ENOSPC" });
    return calling("act", { op: "echo", value: "x".repeat(500_000) });
  });
  await bot.tell("fill it");
  await bot.statusWhen("the alarm", ({ alarms }) => alarms.some(({ kind }) => kind === "store"));
  const restart = bot.request("POST", "/bots/main/worlds/persona/restart");
  await useTheRest(bot);
  fs.rmSync(ballast);
  assert.equal((await restart).status, 200);
});

test("a secret and a write to Memory reload no bot that they are not about", async (t) => {
  const start = [
    { op: "log", text: "trying to start" },
    { op: "fail", text: "no start today" },
  ];
  const bot = await Bot.start(t, { persona: companion(), worlds: { probe: world("plain", { on: { start } }) } });
  // A World that failed is tried at each reload of its bot.
  const tries = () => bot.output.match(/trying to start/g).length;
  const renews = async (text) => {
    bot.write("bots/main/memory/CONSTITUTION.md", text);
    await until("the prefix to follow", async () => (await bot.prefix()).includes(text));
  };
  await renews("The first rule.");
  await renews("The second rule.");
  const before = tries();
  await bot.api("PUT", "/secrets/ANY_KEY", { value: "some-value" });
  await bot.api("PUT", "/bots/second", {});
  await renews("The third rule.");
  assert.equal(tries(), before);
  await bot.api("PUT", "/secrets/main.probe.token", { value: "some-value" });
  await until("its own secret to reload it", () => tries() > before);
});

/** The host's children that compile. */
function compilers(host) {
  const read = (file) => {
    try {
      return fs.readFileSync(file, "utf8");
    } catch {
      return "";
    }
  };
  const tasks = fs.readdirSync(`/proc/${host.pid}/task`);
  const children = tasks.flatMap((task) => read(`/proc/${host.pid}/task/${task}/children`).split(" ").filter(Boolean));
  return children.filter((pid) => read(`/proc/${pid}/cmdline`).includes("--compile-plugin")).map(Number);
}

test(
  "a compile is told, delays only its own bot, and can end early",
  { ...LIMIT, skip: process.platform !== "linux" },
  async (t) => {
    const host = await Host.start(t);
    await host.stop();
    // No other run has compiled these bytes. Their entry in the shared cache goes with the test.
    const wasm = withManifest(plugin("probe_world"), `${manifest("fresh")}# ${host.home}\n`, { uncompiled: true });
    host.write("plugins/fresh.wasm", wasm);
    host.write("bots/waiter/bot.toml", 'provider = "offline"\n[worlds.fresh]\n');
    host.impatient = true;
    const started = host.start();
    const compiler = await until("the compiler", () => compilers(host)[0]);
    process.kill(compiler, "SIGSTOP");
    try {
      await started;
      assert.match(host.output, /compiling the plugin fresh\.wasm/);
      isProblem(await host.request("GET", "/bots/waiter"), 503, /fresh\.wasm is being compiled/);
      await until("the other bot", async () => (await host.request("GET", "/bots/main")).status === 200);
      assert.equal((await host.say("hello")).length, 1);
    } finally {
      process.kill(compiler, "SIGKILL");
    }
    await until("the host to be up", async () => (await fetch(`${host.url}/healthz`)).status === 200, 120_000);
    const { state, digest } = await host.world("fresh", "waiter");
    for (const name of fs.readdirSync(host.path("cache")))
      if (name.startsWith(digest)) fs.rmSync(host.path("cache", name));
    assert.equal(state, "running");
    assert.match(host.output, /the compiler ended early/);
  },
);

test(
  "a request that waits for the compiler does not undo an unmount",
  { ...LIMIT, skip: process.platform !== "linux" },
  async (t) => {
    const bot = await Bot.start(t, { worlds: { probe: world("plain", {}, { file: "plain.wasm" }) } });
    const wasm = withManifest(plugin("probe_world"), `${manifest("plain")}# ${bot.home}\n`, { uncompiled: true });
    bot.uncache(digestOf(wasm));
    bot.write("plugins/plain.wasm", wasm);
    const compiler = await until("the compiler", () => compilers(bot)[0]);
    process.kill(compiler, "SIGSTOP");
    const mounting = bot.request("PUT", "/bots/main/worlds/probe", { plugin: "plain", approve: true });
    try {
      // Nothing shows that the request is parked, so slower changes go through the queue before the unmount.
      await bot.api("POST", "/bots/main/worlds/terminal/restart");
      await bot.api("POST", "/bots/main/worlds/terminal/restart");
      await bot.api("DELETE", "/bots/main/worlds/probe");
    } finally {
      process.kill(compiler, "SIGCONT");
    }
    isProblem(await mounting, 409, /has changed since/);
    assert.equal((await bot.request("GET", "/bots/main/worlds/probe")).status, 404);
  },
);
