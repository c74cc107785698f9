// Requests are stored as differences from one another. Each must come back as the model received it.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, probePersona, world } from "../support/bot.js";
import { textOf } from "../support/requests.js";

const echo = (value) => calling("act", { op: "echo", value });

test("a stored request is the one that the model received", async (t) => {
  const bot = await Bot.start(t, { persona: probePersona(), worlds: { probe: world("plain") } });
  const fork = () => bot.act("persona", { op: "fork", text: "A side task.", tools: ["act"] });
  const attempts = async () => (await bot.get("usage/attempts?limit=1000")).attempts;

  /** Compares every request from this index on, read by its id and, in the main session, by its round. */
  async function compare(from = 0) {
    // The ledger lists attempts as they end, and the model as they begin.
    const rows = (await attempts()).sort((a, b) => a.ts - b.ts);
    assert.equal(rows.length, bot.requests.length);
    assert.ok(from < rows.length, "there is nothing to compare");
    for (const [index, { request, round, role }] of [...rows.entries()].slice(from)) {
      assert.deepEqual((await bot.get(`requests/${request}`)).body, bot.requests[index], `request ${index}`);
      if (role !== "side") assert.equal((await bot.get(`rounds/${round}`)).id, request);
    }
  }

  await t.test("over several rounds and turns, and with one more World", async () => {
    await bot.turn("first", { text: "Looking. 看看 😀", ...echo(1) }, echo(2));
    await bot.mountWebhook();
    await bot.turn("second", echo(3));
    await compare();
  });

  await t.test("in a fork, and in the main session while the fork runs", async () => {
    bot.answer(echo(4), async () => (await bot.turn("meanwhile"), echo(5)));
    await fork();
    await bot.turn("after the fork");
    await compare();
  });

  await t.test("after a handoff", async () => {
    const before = bot.requests.at(-1);
    await bot.post("handoff");
    await bot.statusWhen("the handoff", (status) => status.lastTruncateAt);
    const after = await bot.turn("after the handoff", echo(6));
    assert.notDeepEqual(after.messages.slice(0, before.messages.length), before.messages);
    await compare();
  });

  await t.test("after a restart", async () => {
    await bot.restart();
    assert.match(textOf(await bot.turn("after the restart", echo(7))), /after the handoff/);
    await compare();
  });

  await t.test("after the stored ones were cleared, also in a fork that was running", async () => {
    let cleared;
    bot.answer(async () => {
      cleared = bot.requests.length;
      assert.equal((await bot.api("DELETE", "/bots/main/storage/requests")).deleted, cleared);
      return echo(8);
    });
    await fork();
    await bot.turn("after clearing", echo(9));
    await compare(cleared);
    const [{ request }] = await attempts();
    assert.equal((await bot.request("GET", `/bots/main/requests/${request}`)).status, 404);
  });
});
