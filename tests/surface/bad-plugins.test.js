import assert from "node:assert/strict";
import { test } from "node:test";
import { isProblem, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { manifest, patched, plugin, withManifest } from "../support/plugins.js";

const DICE = plugin("dice");

/** What each file is, its name, its bytes, and what the reason must say. */
const FILES = [
  ["a web page saved as .wasm", "page", "<html>Not found</html>", /not a WebAssembly file/],
  ["a truncated file", "cut", DICE.subarray(0, DICE.length >> 1), /cut short/],
  [
    "a file with a damaged middle",
    "damaged",
    withManifest(DICE, manifest("damaged")).fill(0xff, 60_000, 60_016),
    /corrupt|does not compile/,
  ],
  [
    "a plugin for another WIT",
    "other",
    withManifest(patched(DICE, "@1.1.0", "@9.0.0"), manifest("other")),
    /another WIT|does not provide/,
  ],
  [
    "a manifest with an unknown grant",
    "typo",
    withManifest(DICE, `${manifest("typo")}grants.histroy = true`),
    /histroy/,
  ],
];

test("a file that is no usable plugin", async (t) => {
  const host = await Host.start(t);
  const settings = host.read("bots/main/bot.toml");

  for (const [what, id, bytes, reason] of FILES) {
    await t.test(`is listed and refused with the reason: ${what}`, async () => {
      host.write(`plugins/${id}.wasm`, bytes);
      const refusal = await host.request("PUT", `/bots/main/worlds/${id}`, { plugin: id, approve: true });
      isProblem(refusal, 400, reason);
      assert.ok(refusal.body.detail.includes(`${id}.wasm`));
      const { plugins } = await host.api("GET", "/plugins");
      assert.match(plugins.find(({ file }) => file === `${id}.wasm`).error, reason);
    });
  }

  await t.test("is named in the log and by `plugin list`, and leaves the bot as it was", async () => {
    await until("the log to name it", () => /cut\.wasm.*cut short/.test(host.output));
    assert.match(await works(host, ["plugin", "list"]), /cut\.wasm.*cut short/);
    assert.equal(host.read("bots/main/bot.toml"), settings);
    assert.equal((await host.say("Still there?")).length, 1);
  });

  await t.test("can be mounted once its copying has finished", async () => {
    host.write("plugins/cut.wasm", DICE);
    assert.equal((await host.mount("dice")).state, "running");
  });

  await t.test("does not disturb the World that it overwrote, even at the next start", async () => {
    host.write("plugins/cut.wasm", "ruined");
    assert.match((await host.api("POST", "/bots/main/worlds/dice/restart")).update.reason, /not a WebAssembly file/);
    assert.match((await host.call("dice", "roll")).text, /Rolled/);
    await host.stop();
    await host.start();
    assert.match((await host.world("dice")).update.reason, /cut\.wasm.*not a WebAssembly file/);
    assert.match((await host.call("dice", "roll")).text, /Rolled/);
    assert.equal((await host.say("And now?")).length, 1);
  });
});
