import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { fails, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { scratch } from "../support/peers.js";
import { assertPaired, textOf } from "../support/requests.js";
import { fingerprint } from "./support.js";

const DATABASE = "bots/main/data/bot.sqlite";

test("a backup taken under load", async (t) => {
  const directory = scratch(t);
  const file = path.join(directory, "home.tar.gz");
  const model = await ScriptedModel.start(t, ({ messages }) => {
    const note = ["memory_write", { path: `note-${messages.length}.md`, text: "Noted." }];
    return messages.at(-1).content?.includes("Busy line") ? { calls: [note] } : { text: "Heard." };
  });
  const old = await Host.start(t, {
    "insula.toml": model.settings(),
    "secrets.env": "KEY=sk-kept\n",
    "bots/main/bot.toml": 'provider = "mock"\n',
  });
  fs.chmodSync(old.path("secrets.env"), 0o600);
  await old.say("The key is under the fern.");

  const accepted = [];
  let isLoaded = true;
  const load = async () => {
    while (isLoaded) {
      accepted.push((await old.api("POST", "/bots/main/chat", { text: `Busy line ${accepted.length}.` })).cursor);
      await old.call("persona", "memory_write", { path: "busy.md", text: `Version ${accepted.length}` });
    }
  };
  const loading = load();
  await until("the load to build", () => accepted.length > 5 && model.requests.length > 3);
  const owed = [...accepted];
  await works(old, ["backup", file]).finally(() => (isLoaded = false));
  await loading;

  const restored = async (t) => {
    const host = new Host(t);
    assert.match(await works(host, ["restore", file]), /Restored main into/);
    return host;
  };

  await t.test("is for its owner alone, and overwrites nothing", async () => {
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
    await fails(old, ["backup", file], /exists/);
    await fails(old, ["backup", old.path("bots/backup.tar.gz")], /lies in what is backed up/);
    await fails(old, ["backup", path.join(directory, "absent/home.tar.gz")], /there is no directory .*absent/);
    await fails(new Host(t), ["backup", path.join(directory, "empty.tar.gz")], /not a home/);
    assert.deepEqual(fs.readdirSync(directory), ["home.tar.gz"]);
  });

  await t.test("is not restored under a running host", async () => {
    await fails(old, ["restore", file, "--replace"], /already running/);
    await old.kill();
  });

  await t.test("gives a bot that goes on with its conversation", async (t) => {
    const host = await restored(t);
    assert.equal(fs.statSync(host.path("secrets.env")).mode & 0o077, 0);
    await host.start();
    assert.deepEqual([host.token, host.read("secrets.env")], [old.token, "KEY=sk-kept\n"]);
    await host.say("Where is the key?");

    const request = model.requests.at(-1);
    assertPaired(request);
    assert.match(textOf(request), /The key is under the fern\.[^]*Heard\.[^]*Where is the key\?/);
    const stored = (await host.events({ source: "terminal" })).filter(({ text }) => text.includes("Busy line"));
    assert.deepEqual(
      stored.slice(0, owed.length).map(({ cursor }) => cursor),
      owed,
    );
    assert.deepEqual(
      textOf(request).match(/Busy line \d+/g),
      stored.map((_, index) => `Busy line ${index}`),
    );
    assert.match(await works(host, ["memory", "history"]), /busy\.md/);
    const { versions } = await host.api("GET", "/bots/main/memory/history?path=busy.md");
    const read = ({ id }) => host.api("GET", `/bots/main/memory/file?path=busy.md&version=${id}`);
    const oldest = await Promise.all(versions.slice(-5).reverse().map(read));
    assert.deepEqual(oldest, ["Version 1", "Version 2", "Version 3", "Version 4", "Version 5"]);
  });

  await t.test("replaces a home only when told to, and keeps what was there", async (t) => {
    const host = new Host(t);
    host.write("bots/other/bot.toml", "# The other\n");
    await fails(host, ["restore", file], /already a home.*--replace/);
    const { bots, movedTo } = JSON.parse(await works(host, ["--json", "restore", file, "--replace"]));
    assert.deepEqual([bots, fs.readdirSync(host.path("bots"))], [["main"], ["main"]]);
    assert.equal(fs.readFileSync(path.join(movedTo, "bots/other/bot.toml"), "utf8"), "# The other\n");
  });

  await t.test("changes nothing when it is cut, damaged or from a newer version", async (t) => {
    const good = fs.readFileSync(file);
    const flipped = (at) => Buffer.from(good).fill(good[at] ^ 1, at, at + 1);
    const edited = (from, to) => {
      const archive = gunzipSync(good);
      archive.write(to, archive.indexOf(from));
      return gzipSync(archive);
    };
    const faults = [
      [good.subarray(0, good.length >> 1), /cut short/],
      [good.subarray(0, -1), /cut short/],
      [flipped(good.length - 6), /damaged/],
      [Buffer.alloc(0), /not a backup/],
      [Buffer.from("Some text, and no archive."), /not a backup/],
      [edited('"format":1', '"format":2'), /a newer Insula/],
      [edited("SQLite format 3", "Something else!"), /database is damaged/],
    ];
    const host = new Host(t);
    host.write("bots/other/bot.toml", "# The other\n");
    const before = fingerprint(host.path("bots"));
    for (const [bytes, cause] of faults) {
      fs.writeFileSync(path.join(directory, "bad.tar.gz"), bytes);
      await fails(host, ["restore", path.join(directory, "bad.tar.gz"), "--replace"], cause);
    }
    assert.deepEqual([fs.readdirSync(host.home), fingerprint(host.path("bots"))], [["bots", "cache", "lock"], before]);
  });

  const SCHEMA_VERSION_AT = 60;
  const databases = {
    "from a newer version": [(bytes) => bytes.writeUInt32BE(999, SCHEMA_VERSION_AT) && bytes, /a newer Insula/],
    "with its head overwritten": [(bytes) => bytes.fill(7, 0, 200), /damaged/],
    "cut in half": [(bytes) => bytes.subarray(0, bytes.length >> 1), /damaged/],
    "cut to nothing": [() => "", /damaged/],
  };
  for (const [how, [spoil, cause]] of Object.entries(databases)) {
    await t.test(`has a database which, ${how}, is refused untouched while other bots run`, async (t) => {
      const host = await restored(t);
      host.write(DATABASE, spoil(fs.readFileSync(host.path(DATABASE))));
      host.write("bots/other/bot.toml", 'provider = "offline"\n');
      const before = fingerprint(host.path(DATABASE));
      await host.start();
      await host.problem(cause);
      assert.equal((await host.say("Hello", "other")).length, 1);
      assert.match(await host.api("GET", "/metrics"), /^insula_bot_up\{bot="main"\} 0$/m);
      if (/damaged/.test(cause.source)) await fails(host, ["backup", host.path("new.tar.gz")], cause);
      await fails(host, ["export", "--bot", "main", host.path("out")], cause);
      const { code, stdout } = await host.cli(["doctor"]);
      assert.equal(code, 1);
      assert.match(stdout, new RegExp(`fault +database of main: .*${cause.source}.*\n +To do: .*insula restore`));
      await host.stop();
      assert.deepEqual(fingerprint(host.path(DATABASE)), before);
    });
  }
});
