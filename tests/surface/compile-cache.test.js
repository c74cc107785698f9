import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Host } from "../support/host.js";
import { plugin } from "../support/plugins.js";
import { digestOf } from "../support/versions.js";

test("the compile cache", async (t) => {
  const host = new Host(t);
  host.uncache(digestOf(plugin("dice")));
  host.write("plugins/dice.wasm", plugin("dice"));
  await host.start();
  const { digest } = await host.mount("dice");
  await host.stop();
  const entries = () => fs.readdirSync(host.path("cache")).filter((name) => name.endsWith(".cwasm"));
  const entry = host.path(
    "cache",
    entries().find((name) => name.startsWith(digest)),
  );
  const rollsAfterStart = async () => {
    await host.start();
    assert.match((await host.call("dice", "roll")).text, /Rolled/);
    await host.stop();
  };

  await t.test("is used again at the next start", async () => {
    const written = () => entries().map((name) => fs.lstatSync(host.path("cache", name)).mtimeMs);
    const before = written();
    await rollsAfterStart();
    assert.deepEqual(written(), before);
  });

  const damages = {
    "has changed bytes": (bytes) => bytes.fill(0xcc, 8192, 16384),
    "is cut short": (bytes) => bytes.subarray(0, 10),
  };
  for (const [what, damage] of Object.entries(damages)) {
    await t.test(`builds an entry again that ${what}`, async () => {
      const damaged = damage(fs.readFileSync(entry));
      fs.writeFileSync(entry, damaged);
      await rollsAfterStart();
      assert.ok(!fs.readFileSync(entry).equals(damaged));
    });
  }
});
