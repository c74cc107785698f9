// What a Persona and its Worlds put before the model, and how a session is replaced.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, probePersona, world } from "../support/bot.js";
import { until } from "../support/host.js";
import { textOf, texts } from "../support/requests.js";

const recorded = async (bot) => (await bot.rows("transcript")).map((row) => row.boundary ?? row.record.item.text);

test("the session head follows the prefix in every request, and is never stored", async (t) => {
  const bot = await Bot.start(t, { persona: probePersona({ head: ["An example."] }) });

  await bot.turn("one", { text: "noted" });
  const second = await bot.turn("two");

  assert.match(texts(second)[0], /^You are a probe\./);
  assert.deepEqual(texts(second).slice(1), ["An example.", "[terminal] one", "noted", "[terminal] two"]);
  assert.doesNotMatch((await recorded(bot)).join("\n"), /An example/);
});

test("a handoff starts the session from the Persona's tail, and the transcript keeps both sides", async (t) => {
  const bot = await Bot.start(t, { persona: probePersona({ tail: ["So far."] }), worlds: { probe: world("plain") } });
  await bot.turn("before", { text: "noted" });

  assert.equal(await bot.act("persona", { op: "handoff" }), true);
  await bot.noted("probe", /HandoffEnded/);
  await bot.restart();

  assert.equal(textOf(await bot.turn("after"), "user", "assistant"), "So far.\n[terminal] after");
  const history = await recorded(bot);
  const expected = ["[terminal] before", "noted", "handoff", "So far.", "[terminal] after"];
  assert.deepEqual(history.slice(history.indexOf(expected[0])), expected);
});

test("a Persona can clear its session, and is told that a new one opens", async (t) => {
  const bot = await Bot.start(t);
  await bot.turn("before", { text: "noted" });

  await bot.act("persona", { op: "clear" });

  await bot.noted("persona", /Opening::Cleared/);
  assert.deepEqual(texts(await bot.turn("after"), "user", "assistant"), ["[terminal] after"]);
});

test("edited settings reach the running World, and its prompt follows", async (t) => {
  const bot = await Bot.start(t, { timezone: "Asia/Tokyo", worlds: { probe: world("plain", { word: "old" }) } });
  assert.match(textOf(await bot.turn("one"), "system"), /Probe prompt: old\./);

  bot.configure({ worlds: { probe: world("plain", { word: "新" }) } });

  await bot.noted("probe", /^settings/);
  await bot.noted("probe", /TurnEnded/);
  assert.deepEqual(await bot.act("probe", [{ op: "settings" }, { op: "zone" }]), [{ word: "新" }, "Asia/Tokyo"]);
  await until("the new prefix", async () => JSON.stringify(await bot.get("prefix")).includes("新"));
  assert.match(textOf(await bot.turn("two"), "system"), /Probe prompt: 新\./);
});
