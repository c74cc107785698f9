// What the host keeps for a mount, and how mounts begin, end and live side by side.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import test from "node:test";
import { Bot, calling, world } from "../support/bot.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { frames, results, toolNames } from "../support/requests.js";

const HOUR_MS = 3_600_000;
const two = (kind) => ({ probe: world(kind), other: world("plain", {}, { tool_prefix: "other_" }) });
const textsOf = (events) => events.map((event) => event.text);

test("state belongs to one mount, and outlasts a kill", async (t) => {
  const bot = await Bot.start(t, { worlds: two("plain") });
  const get = (key) => ({ op: "get", key });
  await bot.act("probe", [
    { op: "write", state: { 名前: "島", gone: "soon" } },
    { op: "push", text: "item 7", storeOnly: true, state: { offset: "7", gone: null } },
  ]);

  await bot.restart("SIGKILL");

  assert.deepEqual(await bot.act("probe", ["名前", "offset", "gone"].map(get)), ["島", "7", null]);
  assert.equal(await bot.act("other", get("offset")), null);
});

test("timers that came due while the host was down fire in order, except a cancelled one", async (t) => {
  const sqlite = need(t, "sqlite3");
  if (!sqlite) return;
  const bot = await Bot.start(t, { worlds: { probe: world("plain") } });
  const timer = (id, hours) => ({ op: "timer", id, ms: hours * HOUR_MS, text: id, trigger: "flush" });
  const steps = [timer("second", 3), timer("first", 2), timer("never", 1), { op: "cancel-timer", id: "never" }];
  assert.deepEqual((await bot.act("probe", [...steps, { op: "timers" }])).at(-1), ["first", "second"]);

  await bot.kill();
  const fourHoursPass = `UPDATE timers SET at = at - ${4 * HOUR_MS}`;
  execFileSync(sqlite, [bot.path("bots/main/data/bot.sqlite"), fourHoursPass]);
  await bot.start();

  const lines = frames(await bot.requestWith("[probe] second")).flatMap((frame) => frame.split("\n").slice(1));
  assert.deepEqual(lines, ["[probe] first", "[probe] second"]);
  assert.deepEqual(await bot.act("probe", { op: "timers" }), []);
});

test("a World with the history grant can query every World's events", async (t) => {
  const bot = await Bot.start(t, { worlds: two("trusted") });
  const stored = (text, sender) => ({ op: "push", text, sender, storeOnly: true });
  const [rain, sure] = await bot.act("other", [
    stored("今天下雨", "li"),
    stored("100% SURE", "bo"),
    stored("bye", "li"),
  ]);
  const query = (step) => bot.act("probe", step);

  assert.deepEqual(textsOf(await query({ op: "range", source: "other", sender: "li" })), ["今天下雨", "bye"]);
  assert.deepEqual(textsOf(await query({ op: "get-event", cursor: sure })), ["100% SURE"]);
  assert.deepEqual(textsOf(await query({ op: "around", cursor: rain })), ["今天下雨", "100% SURE"]);
  assert.deepEqual(await query(["雨", "% sure", "_"].map((text) => ({ op: "grep", text }))), [[rain], [sure], []]);
});

test("a World's own model use is in the report, and does not count toward the cap", async (t) => {
  const bot = await Bot.start(t, { budget: { daily_tokens: 100_000 }, worlds: { probe: world("plain") } });

  await bot.act("probe", { op: "report-usage", model: "speech", input: 500_000, output: 7, cost: "0.25" });

  const { promptTokens, completionTokens, cost } = (await bot.get("usage")).totals;
  assert.deepEqual([promptTokens, completionTokens, Number(cost)], [500_000, 7, 0.25]);
  assert.ok(await bot.turn("still allowed?"));
});

test("unmounting and shutdown report what a World left live outside, and a stop that failed", async (t) => {
  const bot = await Bot.start(t, {
    worlds: {
      probe: world("plain", { outside: "the broadcast" }),
      stuck: world("plain", { on: { stop: { op: "fail", text: "the line is stuck" } } }, { tool_prefix: "stuck_" }),
      last: world("plain", { outside: "the phone call" }, { tool_prefix: "last_" }),
    },
  });

  const [{ label, status }] = (await bot.api("DELETE", "/bots/main/worlds/probe")).checks;
  assert.deepEqual([label, status], ["the broadcast", "still-live"]);

  await bot.stop();
  await until("both reports", () => /the phone call/.test(bot.output) && /the line is stuck/.test(bot.output));
});

test("a World shows seven lamps at most, in the viewer's language", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("plain") } });

  const { body } = await bot.request("GET", "/bots/main/worlds/probe/page", undefined, { "accept-language": "zh-CN" });

  const labels = body.lamps.map((lamp) => lamp.label);
  assert.deepEqual(labels, ["zh 0", "zh 1", "zh 2", "zh 3", "zh 4", "zh 5", "zh 6"]);
});

test("Worlds that fail, crash or hang at their start stop nothing else", async (t) => {
  const starting = (start, tool_prefix, more) => world("plain", { on: { start } }, { tool_prefix, ...more });
  const bot = await Bot.start(t, {
    worlds: {
      failing: starting({ op: "fail", text: "no account" }, "a_"),
      crashing: starting({ op: "panic", text: "bad luck" }, "b_"),
      hanging: starting({ op: "hang" }, "c_", { hook_seconds: 1 }),
      probe: world("plain"),
    },
  });

  const last = await bot.turn("hello", calling("act", { op: "echo", value: "fine" }));

  assert.deepEqual(results(last, "act"), ['"fine"']);
  assert.doesNotMatch(toolNames(last).join(" "), /\b[abc]_act/);
  for (const [id, cause] of Object.entries({ failing: /no account/, crashing: /bad luck/, hanging: /1 ?s/ })) {
    const { state, error } = await bot.world(id);
    assert.equal(state, "failed");
    assert.match(error, cause);
  }
});

test("a tool name that is taken is refused with its owner named, and a prefix resolves that", async (t) => {
  const bot = await Bot.start(t, { worlds: { first: world("plain", { word: "one" }) } });

  const clash = await bot.request("PUT", "/bots/main/worlds/second", { plugin: "plain" });
  assert.equal(clash.status, 409);
  assert.match(clash.body.detail, /act.*first/);
  assert.equal(await bot.world("second"), undefined);

  await bot.mount("second", { plugin: "plain", toolPrefix: "second_", config: { word: "two" } });
  const last = await bot.turn("which?", { calls: ["act", "second_act"].map((name) => [name, { op: "settings" }]) });
  assert.deepEqual([...results(last, "act"), ...results(last, "second_act")], ['{"word":"one"}', '{"word":"two"}']);
});
