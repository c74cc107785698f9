// A script's interpreter is compiled once for all plugins, and `plugin dev` has Python's toolchain ready for a save.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { guest, listed } from "../conformance/guests.js";
import { works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { digestOf } from "../support/versions.js";
import { Author, saved } from "./author.js";

test("an interpreter's compiled code", async (t) => {
  const host = new Host(t);
  // Not the cache that the other tests share.
  fs.unlinkSync(host.path("cache"));
  fs.mkdirSync(host.path("cache"));
  const [world, ticker] = [guest("js-world"), guest("js-ticker")];
  const check = (wasm) => works(host, ["plugin", "check", saved(t, "plugin.wasm", wasm)]);
  const stat = (name) => fs.statSync(host.path("cache", name));
  const entries = () => new Map(fs.readdirSync(host.path("cache")).map((name) => [name, stat(name).mtimeMs]));
  await check(world);
  const first = entries();
  const libraries = [...first.keys()].filter((name) => !name.startsWith(digestOf(world)));
  libraries.sort((one, other) => stat(one).size - stat(other).size);

  await t.test("serves the next plugin too", async () => {
    assert.match(await check(ticker), /ticker_send/);

    const written = [...entries()].filter(([name, time]) => first.get(name) !== time);
    assert.notEqual(libraries.length, 0);
    assert.deepEqual(
      written.map(([name]) => name.split("-")[0]),
      [digestOf(ticker)],
    );
  });

  await t.test("is built again where it is damaged", async () => {
    fs.truncateSync(host.path("cache", libraries[0]), 1000);

    assert.match(await check(ticker), /ticker_send/);
    assert.ok(stat(libraries[0]).size > 1000);
  });

  await t.test("stays in the cache while a plugin needs it", async () => {
    host.write("plugins/ticker.wasm", ticker);
    for (const name of entries().keys()) fs.utimesSync(host.path("cache", name), 0, 0);

    await host.start();
    await listed(host, ticker);
    await until("unused code to go", () => ![...entries().keys()].some((name) => name.startsWith(digestOf(world))));

    for (const name of libraries) assert.equal(stat(name).mtimeMs, 0);
  });
});

test("`plugin dev` begins a Python build before the save, keeps it through a fault, and leaves nothing", async (t) => {
  const author = new Author(t, await Host.start(t));
  const temporary = (author.env.TMPDIR = author.path("temporary"));
  fs.mkdirSync(temporary);
  const drafts = () => fs.readdirSync(temporary).filter((name) => fs.existsSync(`${temporary}/${name}/output`));
  const greeting = () => author.works(["insula", "world", "call", "live", "greet", '{"name": "世界"}']);
  await author.works(["insula", "plugin", "new", "live", "--lang", "python"]);
  const dev = author.develop(t, "live");

  await dev.prints(/Mounted live/);
  const [draft] = await until("the next build to begin", () => drafts().length === 1 && drafts());

  author.edit("live/plugin.py", "import insula", "import insula, words");
  await dev.prints(/No module named 'words'[^]*goes on serving/);
  assert.equal(await greeting(), "Hello, 世界!\n");
  assert.deepEqual(drafts(), [draft]);

  fs.writeFileSync(author.path("live/greeting.txt"), "Welcome");
  fs.writeFileSync(author.path("live/words.py"), 'GREETING = open("greeting.txt").read()');
  author.edit("live/plugin.py", "Hello", "{words.GREETING}");
  await dev.prints(/Upgraded live/);
  assert.equal(await greeting(), "Welcome, 世界!\n");
  assert.ok(!drafts().includes(draft));

  assert.deepEqual(await dev.stop(), [0, null]);
  await until("the toolchain to be cleared away", () => fs.readdirSync(temporary).length === 0);

  const { pid } = author.develop(t, "live", { detached: true });
  await until("a build to begin", () => drafts().some((name) => fs.existsSync(`${temporary}/${name}/sdk/module`)));
  process.kill(-pid, "SIGHUP");
  await until("a closed terminal to leave nothing", () => fs.readdirSync(temporary).length === 0);
});
