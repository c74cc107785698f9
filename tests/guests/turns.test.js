// A turn's rounds, as plugins shape, watch and cut into them.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, probePersona, world } from "../support/bot.js";
import { assertPaired, frames, results, texts } from "../support/requests.js";

const echo = (value) => ({ op: "echo", value });
const start = (t, kind = "plain", config = {}) => Bot.start(t, { worlds: { probe: world(kind, config) } });

test("a barrier holds back the calls after it, and a tool can end the turn", async (t) => {
  const bot = await start(t, "trusted");
  const calls = [
    ["act_barrier", echo("look first")],
    ["act", echo("too soon")],
  ];

  const last = await bot.turn("begin", { calls }, calling("act_ends"));

  assert.equal(bot.requests.length, 2);
  assert.deepEqual(results(last, "act_barrier"), ['"look first"']);
  assert.match(results(last, "act")[0], /^\[not executed/);
  await bot.noted("probe", /TurnEnded.*Completed.*"act_ends"/);
});

test("a session can make its final text the reply", async (t) => {
  const bot = await Bot.start(t, { persona: probePersona({ reply: true }) });

  await bot.turn("hello", { text: "Grüß dich" });

  const { text, tags, delivery } = (await bot.events()).at(-1);
  assert.deepEqual({ text, tags, delivery }, { text: "Grüß dich", tags: ["speak"], delivery: "store-only" });
});

test("a preempting event cancels a model call whose text only a watcher has seen", async (t) => {
  const bot = await start(t, "trusted", { tap: "watching" });
  bot.answer((_, stream) => {
    stream.text("half a thought");
    return stream.closed;
  });
  await bot.tell("begin");
  await bot.noted("probe", /^tap .*half a thought/);

  await bot.act("probe", { op: "push", text: "wait!", trigger: "preempt" });

  const second = await bot.requestAt(1);
  assert.deepEqual(frames(second), ["[1 new events]\n[probe] wait!"]);
  assert.doesNotMatch(JSON.stringify(second), /half a thought/);
});

test("once an acting tap has had text, only an interrupt cancels the call, and the text is kept", async (t) => {
  const bot = await start(t, "trusted", { tap: "acting" });
  let speaking;
  bot.answer((_, stream) => {
    speaking = stream;
    stream.text("Said aloud");
    return stream.closed;
  });
  await bot.tell("begin");
  await bot.noted("probe", /^tap .*Said aloud/);

  await bot.act("probe", { op: "push", text: "wait!", trigger: "preempt" });
  speaking.text(", and more");
  await bot.noted("probe", /^tap .*and more/);
  await bot.act("probe", { op: "push", text: "stop!", trigger: "interrupt" });

  const second = await bot.requestAt(1);
  assert.equal(texts(second, "assistant")[0], "Said aloud, and more");
  assert.deepEqual(frames(second), ["[2 new events]\n[probe] wait!\n[probe] stop!"]);
});

test("an interrupt signals an interruptible tool and skips the calls after it", async (t) => {
  const bot = await start(t);
  const calls = [
    ["act_interruptible", { op: "cancelled" }],
    ["act", echo("too late")],
  ];
  bot.answer({ calls });
  await bot.tell("begin");
  await bot.noted("probe", /^call act_interruptible/);

  await bot.act("probe", { op: "push", text: "stop!", trigger: "interrupt" });

  const second = await bot.requestAt(1);
  assert.match(results(second, "act_interruptible")[0], /Cancelled/);
  assert.match(results(second, "act")[0], /^\[not executed: an urgent event/);
  assert.deepEqual(frames(second), ["[1 new events]\n[probe] stop!"]);
});

test("with an acting tap a call runs mid-stream, and its result outlasts a broken stream", async (t) => {
  const bot = await start(t, "trusted", { tap: "acting" });

  const last = await bot.turn("begin", async (_, stream) => {
    stream.call("act_interruptible", echo("early"));
    stream.call("act_ends", '{"op": "ec');
    await bot.noted("probe", /^call act_interruptible main/);
    stream.cut();
  });

  assertPaired(last);
  assert.deepEqual(results(last, "act_interruptible"), ['"early"']);
  const calls = (await bot.notes("probe")).filter((line) => /^call .* main$/.test(line));
  assert.deepEqual(calls, ["call act_interruptible main"]);
});

test("a failed model call is tried again with what came meanwhile, and plugins learn of it", async (t) => {
  const bot = await start(t);

  const last = await bot.turn("begin", async () => {
    await bot.act("probe", { op: "push", text: "meanwhile", trigger: "flush" });
    return { status: 503, error: { message: "busy" } };
  });

  assert.equal(bot.requests.length, 2);
  assert.deepEqual(frames(last), ["[1 new events]\n[probe] meanwhile"]);
  const { facts, failures } = await bot.act("probe", { op: "model" });
  assert.match(facts, /name: "scripted"/);
  assert.equal(failures, 1);
  await bot.noted("persona", /Recovered.*failures: 1/);
});

test("a hook that fails is logged, and the turn goes on", async (t) => {
  const bot = await Bot.start(t, { persona: probePersona({ on: { delivery: { op: "fail", text: "out of ink" } } }) });

  assert.deepEqual(texts(await bot.turn("hello"), "user"), ["[terminal] hello"]);
  assert.match(bot.output, /out of ink/);
});

test("the tool log keeps each call's owner, arguments and outcome", async (t) => {
  const bot = await start(t);
  const calls = [
    ["act", echo("好")],
    ["mind", { op: "fail", text: "no luck" }],
    ["act", "[not an object]"],
  ];

  await bot.turn("begin", { calls }, { text: "Done." });

  const log = await bot.rows("tool-log");
  assert.deepEqual(
    log.map((row) => [row.owner, row.arguments, row.outcome]),
    [
      ["probe", '{"op":"echo","value":"好"}', "ok"],
      ["persona", '{"op":"fail","text":"no luck"}', "failed"],
      ["probe", "[not an object]", "not-executed"],
      ["terminal", '{"text":"Done."}', "ok"],
    ],
  );
});
