// A Persona is upgraded or swapped between batches, while its Worlds run on.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, world } from "../support/bot.js";
import { isProblem, works } from "../support/expect.js";
import { results, textOf, toolNames } from "../support/requests.js";
import { newerPersona, serving } from "../support/versions.js";

async function start(t) {
  const bot = await Bot.start(t, { worlds: { probe: world("plain") } });
  await bot.act("probe", { op: "note", text: "never stopped" });
  await bot.act("persona", { op: "memory-write", path: "notes.md", text: "likes tea" });
  await bot.turn("the first words");
  return bot;
}

/** Begins a turn whose model waits for `finish`, and then asks the Persona for its settings. */
async function midTurn(bot) {
  let release;
  const [released, index] = [new Promise((resolve) => (release = resolve)), bot.requests.length];
  bot.answer(() => released.then(() => calling("mind", { op: "settings" })));
  await bot.tell("take your time");
  await bot.requestAt(index);
  return async () => {
    release();
    return JSON.parse(results(await bot.requestAt(index + 1), "mind").at(-1));
  };
}

async function assertAllKept(bot) {
  const request = await bot.turn("the last words");
  assert.match(textOf(request), /the first words[^]*the last words/);
  assert.match(JSON.stringify(await bot.get("memory/file?path=notes.md")), /likes tea/);
  assert.ok((await bot.notes("probe")).includes("never stopped"));
  return request;
}

/** A call that outlasts any change which did not wait for the batch. */
async function useWorld(bot) {
  assert.equal(
    (
      await bot.act("probe", [
        { op: "sleep", ms: 700 },
        { op: "echo", value: "here" },
      ])
    )[1],
    "here",
  );
}

test("a Persona's new file takes over after the batch, and can be rolled back", async (t) => {
  const [bot, newer] = [await start(t), newerPersona()];
  const word = async () => (await bot.act("persona", { op: "settings" })).word;
  bot.write("plugins/probe-persona.wasm", newer);
  await serving(bot, "persona", newer);
  assert.equal(await word(), "second");

  const finish = await midTurn(bot);
  const rollback = bot.post("worlds/persona/rollback");
  await useWorld(bot);
  assert.equal((await finish()).word, "second");
  await rollback;
  assert.equal(await word(), undefined);

  const finishAgain = await midTurn(bot);
  const upgraded = bot.mount("persona", { plugin: "probe-persona" });
  await useWorld(bot);
  assert.equal((await finishAgain()).word, undefined);
  await upgraded;
  assert.equal(await word(), "second");
  await assertAllKept(bot);
});

test("another Persona takes over after the batch, and is there after a restart", async (t) => {
  const bot = await start(t);
  const finish = await midTurn(bot);

  const swap = works(bot, ["world", "mount", "persona", "--plugin", "companion"]);
  await useWorld(bot);
  assert.deepEqual(await finish(), {});
  await swap;

  const request = await assertAllKept(bot);
  assert.doesNotMatch(textOf(request), /You are a probe/);
  assert.ok(!toolNames(request).includes("mind"));
  await bot.restart();
  assert.equal((await bot.status()).persona, "companion");
});

test("a Persona that fails to start leaves the old one in its place", async (t) => {
  const bot = await start(t);
  await bot.mount("persona", { plugin: "companion" });

  const config = { on: { start: { op: "fail", text: "no start today" } } };
  const answer = await bot.request("PUT", "/bots/main/worlds/persona", {
    plugin: "probe-persona",
    approve: true,
    config,
  });

  assert.ok(answer.status >= 400);
  isProblem(answer, answer.status, /no start today/);
  assert.equal((await bot.status()).persona, "companion");
  assert.doesNotMatch(textOf(await assertAllKept(bot)), /You are a probe/);
});
