import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { fails, isProblem, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { plugin } from "../support/plugins.js";
import { bare } from "../support/wire.js";

test("several bots in one process", async (t) => {
  const host = await Host.start(t, { "plugins/dice.wasm": plugin("dice") });
  await works(host, ["bot", "add", "scout"]);
  const heard = async (bot, keyword) =>
    (await host.api("GET", `/bots/${bot}/events/grep?keyword=${keyword}`)).hits.length > 0;

  await t.test("are listed, and a command must say which it means", async () => {
    assert.match(await works(host, ["bot", "list"]), /main +idle\nscout +idle/);
    await fails(host, ["status"], /several bots \(main, scout\).*--bot/);
    await fails(host, ["status", "--bot", "scuot"], /did you mean "scout"/);
    assert.equal(JSON.parse(await works(host, ["status", "--bot", "scout", "--json"])).name, "scout");
  });

  await t.test("are not added under a taken or bad name, or with what does not exist", async () => {
    await fails(host, ["bot", "add", "scout"], /already/);
    await fails(host, ["bot", "add", "../Scout"], /letter/);
    await fails(host, ["bot", "add", "third", "--provider", "nowhere"], /no provider "nowhere"/);
    await fails(host, ["bot", "add", "third", "--persona", "dice"], /a World, not a Persona/);
    assert.deepEqual(fs.readdirSync(host.path("bots")), ["main", "scout"]);
  });

  await t.test("have their own events and Memory", async () => {
    await Promise.all([host.say("apples"), host.say('/tool memory_write {"path": "a.md", "text": "pears"}', "scout")]);
    assert.deepEqual([await heard("main", "apples"), await heard("main", "pears")], [true, false]);
    assert.deepEqual([await heard("scout", "apples"), await heard("scout", "pears")], [false, true]);
    assert.equal(host.read("bots/scout/memory/a.md"), "pears");
    isProblem(await host.request("GET", "/bots/main/memory/file?path=a.md"), 404);
  });

  await t.test("have their own mounts and secrets", async () => {
    await host.mount("dice", {}, "scout");
    assert.equal(await host.world("dice"), undefined);
    for (const bot of ["main", "scout"]) await host.mount("webhook", { secrets: { token: `key-of-${bot}` } }, bot);
    const post = (bot) => bare(host, "POST", `/hooks/${bot}/webhook`, { authorization: "Bearer key-of-scout" }, "Hi");
    assert.deepEqual([(await post("main")).status, (await post("scout")).status], [401, 202]);
  });

  await t.test("are paused one at a time", async () => {
    await works(host, ["bot", "pause", "--bot", "scout"]);
    assert.match(await works(host, ["bot", "list"]), /scout +\w+, paused/);
    assert.equal((await host.say("Still awake?")).length, 1);
  });

  await t.test("are removed into removed/, and a later namesake inherits nothing", async () => {
    const { movedTo } = JSON.parse(await works(host, ["bot", "remove", "scout", "--json"]));
    assert.ok(movedTo.startsWith(host.path("removed")));
    assert.equal(fs.readFileSync(`${movedTo}/memory/a.md`, "utf8"), "pears");
    assert.equal(await works(host, ["secret", "list"]), "main.webhook.token\n");
    assert.match(await works(host, ["status"]), /^main/);
    await works(host, ["bot", "add", "scout"]);
    assert.deepEqual([await heard("scout", "pears"), (await host.status("scout")).paused], [false, false]);
  });
});
