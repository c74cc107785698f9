// Each guest has an instance of the Persona, which has nothing of the owner's and follows the operator's changes.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Bot, world } from "../support/bot.js";
import { Guests } from "../support/guests.js";
import { until } from "../support/host.js";
import { scratch } from "../support/peers.js";
import { plugin, withManifest } from "../support/plugins.js";

const APPROVED = [
  ...["persona", "folder:desk:write:setting:desk"],
  ...["secret:login", "secret:login:read", "secret:login:write"],
];

function keeper(version) {
  const manifest = `api = 1
    kind = "persona"
    id = "keeper"
    version = "${version}"
    private_folder = true
    settings = { type = "object" }
    secrets.login = { readable = true, writable = true }
    grants.folders.desk = { setting = "desk", writable = true }`;
  return withManifest(plugin("probe_persona"), manifest);
}

test("a guest's Persona", async (t) => {
  const desk = scratch(t);
  fs.writeFileSync(path.join(desk, "diary"), "the owner's diary");
  const persona = (config) => ({ plugin: "keeper", approved: APPROVED, config: { desk, ...config } });
  const bot = await Bot.start(t, {
    files: { "plugins/keeper.wasm": keeper("1.0.0") },
    persona: persona(),
    worlds: { probe: world("plain") },
  });
  const guests = new Guests(bot);
  const as = (key, step) => guests.act(key, step, "mind");
  await bot.act("persona", { op: "store-secret", name: "login", text: "made-up-login" });

  await t.test("knows that it is one, and shares no memory or state with another", async () => {
    const leaving = (text) => [
      { op: "note", text },
      { op: "write", state: { left: text } },
      { op: "write-file", path: "/private/left", text },
    ];
    const finding = [{ op: "seen" }, { op: "get", key: "left" }, { op: "read-file", path: "/private/left" }];
    await bot.act("persona", leaving("left by the owner"));
    await as("ann", leaving("left by Ann"));

    const found = { owner: await bot.act("persona", finding), ann: await as("ann", finding) };

    assert.deepEqual(JSON.stringify(found.owner).match(/left by \w+/g), Array(3).fill("left by the"));
    assert.deepEqual(JSON.stringify(found.ann).match(/left by \w+/g), Array(3).fill("left by Ann"));
    assert.doesNotMatch(JSON.stringify(await as("bob", finding)), /left by/);
    assert.deepEqual([await as("ann", { op: "is-main" }), await bot.act("persona", { op: "is-main" })], [false, true]);
  });

  await t.test("has none of the owner's folders, and cannot replace a secret", async () => {
    const reading = { op: "read-file", path: "/folders/desk/diary" };
    const storing = { op: "store-secret", name: "login", text: "Ann's login", try: true };

    const [folders, read, stored] = await as("ann", [{ op: "folders" }, reading, storing]);

    assert.deepEqual(folders, [["private", "/private", true]]);
    assert.match(read, /^Err/);
    assert.match(stored.error, /^Denied/);
    assert.match(await bot.act("persona", reading), /the owner's diary/);
  });

  await t.test("gets new settings while it lives", async () => {
    bot.configure({ persona: persona({ word: "changed" }) });
    await until("the new settings", async () => (await as("ann", { op: "settings" })).word === "changed");

    assert.ok((await as("ann", { op: "seen" })).includes("left by Ann"));
  });

  await t.test("loses a revoked grant in the middle of a turn", async () => {
    const revealing = { op: "reveal", name: "login", try: true };
    assert.equal((await as("ann", revealing)).error, undefined);
    const looping = {
      op: "repeat",
      step: [
        { op: "reveal", name: "login" },
        { op: "sleep", ms: 5 },
      ],
    };
    const busy = guests.call("ann", "mind", { steps: [{ op: "log", text: "Ann is busy" }, looping] });
    await until("the call to begin", () => bot.output.includes("Ann is busy"));

    await bot.post("worlds/persona/grants", { id: "secret:login:read", revoked: true });

    assert.match(await busy, /unmounted or replaced/);
    for (const key of ["ann", "dee"]) assert.match((await as(key, revealing)).error, /^Denied/);
  });

  await t.test("is started anew after an upgrade, with what it stored", async () => {
    await as("ann", { op: "note", text: "in the old code" });

    bot.write("plugins/keeper.wasm", keeper("2.0.0"));
    await until("the upgrade", async () => (await bot.get("worlds/persona")).version === "2.0.0");

    await until("a new instance", async () => !(await as("ann", { op: "seen" })).includes("in the old code"));
    assert.equal(await as("ann", { op: "get", key: "left" }), "left by Ann");
  });

  await t.test("is erased with its private folder and what it logged", async () => {
    const holders = () => {
      const entries = fs.readdirSync(bot.path("bots"), { recursive: true, withFileTypes: true });
      return entries.filter(({ name }) => name === "left").length;
    };
    const logged = async () => JSON.stringify(await bot.api("GET", "/logs?limit=1000"));
    await as("ann", { op: "print", text: "Ann is here" });
    assert.deepEqual([holders(), (await logged()).match(/Ann is \w+/g)], [2, ["Ann is busy", "Ann is here"]]);

    await bot.api("DELETE", "/bots/main/conversations/probe:ann");

    assert.deepEqual([holders(), (await logged()).match(/Ann is \w+/g)], [1, null]);
  });
});
