// `plugin check` finds what would go wrong at mounting, and shows what a plugin would cost.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { guest } from "../conformance/guests.js";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { need } from "../support/needs.js";
import { manifest, patched, plugin, withManifest } from "../support/plugins.js";
import { saved } from "./author.js";

const DICE = plugin("dice");

async function finds(test, host, wasm, fault) {
  const { code, stdout, stderr } = await host.cli(["plugin", "check", saved(test, "plugin.wasm", wasm)]);
  assert.equal(code, 1, stdout + stderr);
  assert.match(stdout + stderr, fault);
}

test("a sound plugin passes with no host running, and its grants, tools and prompt size are shown", async (t) => {
  const report = await works(new Host(t), ["plugin", "check", saved(t, "ticker.wasm", guest("rust-ticker"))]);

  for (const fact of [/network:setting:url/, /ticker_send/, /[1-9]\d+ tokens/]) assert.match(report, fact);
});

test("what it says of guests and sleep is shown, with a warning if it cannot keep rooms apart", async (t) => {
  const host = new Host(t);
  const check = (wasm, keys) =>
    works(host, ["plugin", "check", saved(t, "plugin.wasm", withManifest(wasm, manifest("rooms") + keys))]);

  assert.match(await check(DICE, ""), /Guests: .* only if the operator allows.*\nSleep: it keeps its bot awake/);
  const both = await check(DICE, 'guests = "own"\nsleeps = true');
  assert.match(both, /Guests: those that it routes.*\nSleep: it may be stopped/);
  assert.match(both, /Warning: .*never asks `conversations.of-call`/);
  assert.doesNotMatch(await check(plugin("probe_world"), 'guests = "own"'), /never asks/);
});

test("a bad tool name or schema is found", async (t) => {
  if (!need(t, "clang")) return;
  const [host, tally] = [new Host(t), guest("c-tally")];

  await finds(t, host, patched(tally, "tally_add", "tally add"), /tally add/);
  await finds(t, host, patched(tally, '"type": "object"', '"type": "string"'), /tally_add.*object/);
  await finds(t, host, patched(tally, '"properties": {}', '"properties": 17'), /tally_add.*17/);
  await finds(t, host, patched(tally, '"properties": {}', '"properties": {{'), /tally_add.*JSON/);
});

test("a grant that names a setting which does not exist is found, by `build` too", async (t) => {
  const host = new Host(t);
  const asking = (grants) => `${manifest("typo")}settings = { type = "object", properties.url = {} }\n${grants}\n`;
  const [component, out] = [
    saved(t, "dice.wasm", withManifest(DICE, "").subarray(0, DICE.length)),
    host.path("out.wasm"),
  ];
  const fault = /names the setting `uri`, which does not exist; its settings are `url`/;

  await finds(t, host, withManifest(DICE, asking('grants.network = ["setting:uri"]')), fault);
  const file = saved(t, "plugin.toml", asking('grants.network = ["setting:uri"]'));
  await fails(host, ["plugin", "build", "--component", component, "--manifest", file, "--out", out], fault);
  assert.ok(!fs.existsSync(out));
});

test("other grants that could never give anything are found", async (t) => {
  const asking = (wasm, grants) => withManifest(wasm, `${manifest("empty")}${grants}\n`);
  const elsewhere = 'secrets.key.place = [{ at = "header", name = "x-key", to = ["api.example"] }]';
  const host = new Host(t);

  await finds(t, host, asking(DICE, `grants.network = ["app.example"]\n${elsewhere}`), /not in the network grant/);
  const deaf = patched(DICE, "insula:plugin/observer@", "insula:plugin/outsider@");
  await finds(t, host, asking(deaf, "grants.observe = true\ngrants.prompt = true"), /does not export `observer`/);
  await works(host, ["plugin", "check", saved(t, "only-taps.wasm", asking(deaf, "grants.observe = true"))]);
});

test("a plugin for another version of the contract is found", async (t) => {
  const host = new Host(t);

  await finds(t, host, withManifest(patched(DICE, "@1.1.0", "@9.0.0"), manifest("other")), /another WIT|9\.0\.0/);
  await finds(t, host, withManifest(DICE, manifest("newer", 2)), /API 2.*has 1/);
});

test("a plugin for a later minor version loads if it uses nothing new", async (t) => {
  const later = withManifest(patched(DICE, "@1.1.0", "@1.2.0"), manifest("later"));

  assert.match(await works(new Host(t), ["plugin", "check", saved(t, "later.wasm", later)]), /roll/);
});

test("a tool clashes with another plugin's mounted tool, but not with its own older version's", async (t) => {
  const host = await Host.start(t, { "plugins/dice.wasm": DICE });
  await host.mount("dice");

  await finds(t, host, withManifest(DICE, manifest("bones")), /roll.*dice/);
  await works(host, ["plugin", "check", saved(t, "dice.wasm", DICE)]);
});
