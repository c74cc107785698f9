import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Release } from "../compatibility/support/releases.js";
import { StoredHome } from "../compatibility/support/stored.js";
import { fails } from "../support/expect.js";
import { Host } from "../support/host.js";

const MISSING = /bot\.sqlite is missing; put it back, or `insula restore` a backup/;

test("a bot whose database has gone", async (t) => {
  const host = await Host.start(t, {
    "bots/main/bot.toml": 'provider = "offline"\n',
    "bots/main/memory/by-hand.md": "There before the first start.",
  });
  await host.say("Remember me");
  await host.stop();
  fs.renameSync(host.path("bots/main/data"), host.path("elsewhere"));
  t.afterEach(() => host.stop());

  await t.test("is told by doctor, and not exported as if it were new", async () => {
    const { code, stdout } = await host.cli(["doctor"]);
    assert.equal(code, 1);
    assert.match(stdout, /fault +database of main: .* is missing.*\n +To do: put it back/);
    await fails(host, ["export", host.path("out")], MISSING);
  });

  await t.test("does not start blank", async () => {
    await host.start();
    await host.problem(MISSING);
    assert.match(host.output, MISSING);
    assert.ok(!fs.existsSync(host.path("bots/main/data")));
  });

  await t.test("goes on when it is put back", async () => {
    fs.renameSync(host.path("elsewhere"), host.path("bots/main/data"));
    await host.start();
    assert.ok((await host.events()).some(({ text }) => text.includes("Remember me")));
  });

  await t.test("begins again in the way that the error names", async () => {
    fs.rmSync(host.path("bots/main/data"), { recursive: true });
    await host.start();
    const [, marker] = /move (\S+) out of the way/.exec(await host.problem(MISSING));
    await host.stop();
    fs.rmSync(marker);
    await host.start();
    assert.equal((await host.say("Hello")).length, 1);
  });
});

test("a database that went before the upgrade from 0.1.0 is missed too", async (t) => {
  const host = StoredHome.unpack(t, new Release("0.1.0"));
  for (const name of ["", "-wal", "-shm"]) fs.rmSync(host.path(`bots/main/data/bot.sqlite${name}`), { force: true });
  assert.match((await host.cli(["doctor"])).stdout, /fault +database of main: .* is missing/);
  assert.ok(fs.existsSync(host.path("bots/main/data/memory.git")));
  assert.ok(!fs.existsSync(host.path("bots/main/data/bot.sqlite")));
});
