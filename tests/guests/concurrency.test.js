// Calls that overlap, wait for each other, or are given up on.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, probePersona, world } from "../support/bot.js";
import { frames, results, texts, toolNames } from "../support/requests.js";
import { ROOMY_SECONDS } from "../support/time.js";

const echo = (value) => ({ op: "echo", value });
const note = (text) => ({ op: "note", text });
const awaiting = (text) => ({ op: "await", text });
const DEADLINES = { hook_seconds: ROOMY_SECONDS, tool_seconds: ROOMY_SECONDS };

/** The model's answer, once a call to the mount that begins with this request has passed its deadline. */
const pastDeadline = (bot, mount, answer) => async () => {
  await bot.attempt(mount, [{ op: "cancelled" }, note("outlasted")]);
  await bot.noted(mount, /^outlasted$/);
  return answer;
};

test("a background task waits, and goes on, while the World's tools are called", async (t) => {
  const run = [awaiting("go"), { op: "push", text: "from the background", trigger: "flush" }, { op: "hang" }];
  const bot = await Bot.start(t, { worlds: { probe: world("plain", { on: { run } }) } });

  await bot.turn("begin", calling("act", note("go")));

  assert.deepEqual(frames(await bot.requestWith("background")), ["[1 new events]\n[probe] from the background"]);
  assert.equal(await bot.act("probe", echo("still here")), "still here");
});

test("two calls to one World run at the same time", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("plain") } });

  const first = bot.act("probe", [note("first"), awaiting("second"), echo(1)]);
  const second = bot.act("probe", [note("second"), awaiting("first"), echo(2)]);

  assert.deepEqual([(await first).at(-1), (await second).at(-1)], [1, 2]);
});

test("a handoff can wait for a fork that calls the Persona's own tool, past the hook's deadline", async (t) => {
  const handoff = { op: "fork", text: "Sum it up.", tools: ["mind"] };
  const bot = await Bot.start(t, { persona: probePersona({ on: { handoff } }, DEADLINES) });
  await bot.turn("old news");

  const looking = calling("mind", { steps: [{ op: "sleep", ms: 1 }, echo("looked up")] });
  bot.answer(pastDeadline(bot, "persona", looking), { text: "The summary." });
  await bot.post("handoff");
  await bot.statusWhen("the handoff", (status) => status.lastTruncateAt);

  assert.deepEqual(results(bot.requests[2], "mind"), ['[null,"looked up"]']);
  assert.deepEqual(texts(await bot.turn("fresh news"), "user"), ["The summary.", "[terminal] fresh news"]);
});

test("a tool can wait for cognition whose fork calls that World's own tool, past its deadline", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("trusted", {}, DEADLINES) } });

  const last = await bot.turn(
    "begin",
    calling("act_interruptible", { op: "think", text: "Which way?", tools: ["act"] }),
    pastDeadline(bot, "probe", calling("act", { steps: [{ op: "sleep", ms: 1 }, echo("a map")] })),
    { text: "North." },
  );

  assert.deepEqual(texts(bot.requests[1]), ["Which way?"]);
  assert.deepEqual(toolNames(bot.requests[1]), ["act"]);
  assert.deepEqual(results(bot.requests[2], "act"), ['[null,"a map"]']);
  assert.deepEqual(results(last, "act_interruptible"), ['"North."']);
  await bot.noted("persona", /^think \("probe", 1\)/);
});

test("a tool that passes its deadline is signalled, and the model is told", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("plain") } });

  const last = await bot.turn("begin", calling("act_hasty", { steps: [{ op: "cancelled" }, note("gave up")] }));

  assert.match(results(last, "act_hasty")[0], /deadline of 0.5 s/);
  await bot.noted("probe", /^gave up$/);
});

test("stopping a turn cancels the cognition that its tool waits for", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("trusted") } });
  bot.answer(calling("act_interruptible", { op: "think", text: "Ponder." }), (_, stream) => stream.closed);
  const cursor = await bot.tell("begin");
  await bot.requestWith("Ponder.");

  await bot.post("stop");

  assert.equal((await bot.turnWith(cursor)).lastTurn.outcome, "stopped");
  await bot.statusWhen("the fork to end", (status) => status.forks.length === 0);
  assert.match(results(await bot.turn("and now?"), "act_interruptible")[0], /^\[failed/);
});

test("calls to a World that is not concurrent queue", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("serial") } });
  const slowly = () => bot.act("probe", [note("in"), { op: "sleep", ms: 50 }, note("out")]);

  await Promise.all([slowly(), slowly(), slowly()]);

  const order = (await bot.notes("probe")).filter((line) => ["in", "out"].includes(line));
  assert.deepEqual(order, ["in", "out", "in", "out", "in", "out"]);
});

test("a World that is not concurrent can ask for cognition, and only the call back into it is refused", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("serial") } });

  const last = await bot.turn(
    "begin",
    calling("act", { op: "think", text: "Which way?", tools: ["act"] }),
    calling("act", echo("a map")),
    { text: "I had to guess." },
  );

  assert.match(results(bot.requests[2], "act")[0], /one call at a time/);
  assert.deepEqual(results(last, "act"), ['"I had to guess."']);
});
