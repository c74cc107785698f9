// Memory's history through kills, and with many files.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { isProblem } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { sized } from "../support/length.js";
import { HAS_PROC, ticksSpent } from "../support/time.js";

const MEMORY = "/bots/main/memory";
const write = (host, path, text) => host.api("PUT", `${MEMORY}/file?path=${path}`, text);

/** Oldest first. */
async function contents(host, path) {
  const { versions } = await host.api("GET", `${MEMORY}/history?path=${path}&limit=1000`);
  const all = [];
  for (const { id } of versions) all.unshift(await host.api("GET", `${MEMORY}/file?path=${path}&version=${id}`));
  return all;
}

test("every write that was answered has its version, however often the host is killed", async (t) => {
  const host = await Host.start(t);
  const answered = { "a.md": [], "b.md": [], "c/d.md": [] };
  let count = 0;
  for (let kill = 0; kill < sized(8, 50); kill++) {
    const keepWriting = async ([path, texts]) => {
      for (;;) {
        const text = `write ${count++}`;
        await write(host, path, text);
        texts.push(text);
      }
    };
    const writers = Promise.allSettled(Object.entries(answered).map(keepWriting));
    const enough = count + 6 + kill;
    await until("some writes", () => count > enough);
    await host.kill();
    for (const { reason } of await writers) assert.ok(!(reason instanceof assert.AssertionError), reason);
    await host.start();
  }

  for (const [path, texts] of Object.entries(answered)) {
    const kept = await contents(host, path);
    assert.deepEqual(
      kept.filter((text) => texts.includes(text)),
      texts,
    );
    assert.equal(kept.at(-1), host.read(`bots/main/memory/${path}`));
  }
  assert.deepEqual(fs.readdirSync(host.path("bots/main/memory")).sort(), ["CONSTITUTION.md", "a.md", "b.md", "c"]);
});

test("Memory with 10,000 files", async (t) => {
  const host = await Host.start(t);
  const costOfWrites = () =>
    ticksSpent(host.pid, async () => {
      for (let count = 0; count < 100; count++) {
        const { failed } = await host.call("persona", "memory_write", { path: "notes/hot.md", text: `write ${count}` });
        assert.ok(!failed);
      }
    });
  await write(host, "notes/hot.md", "first");
  const withFew = HAS_PROC && (await costOfWrites());
  for (let count = 2; count < 10_000; count++)
    fs.writeFileSync(host.path(`bots/main/memory/notes/${count}.md`), `${count}`);

  await t.test("refuses one more", async () => {
    isProblem(await host.request("PUT", `${MEMORY}/file?path=more.md`, "x"), 413, /files in Memory/);
  });

  await t.test("records an edit by hand before it is overwritten", async () => {
    host.write("bots/main/memory/notes/7.md", "by hand");
    await write(host, "notes/7.md", "by the bot");
    assert.deepEqual((await contents(host, "notes/7.md")).slice(-2), ["by hand", "by the bot"]);
    assert.deepEqual(await contents(host, "notes/8.md"), ["8"]);
  });

  await t.test("costs no more for a write", { skip: !HAS_PROC && "it reads /proc" }, async () => {
    const withMany = await costOfWrites();
    t.diagnostic(`100 writes took ${withFew} ticks with 2 files, and ${withMany} with 10,000`);
    assert.ok(withMany < 2 * withFew + 20);
  });

  await t.test("takes one more once a person has made room", async () => {
    fs.rmSync(host.path("bots/main/memory/notes/9.md"));
    await write(host, "more.md", "x");
  });
});
