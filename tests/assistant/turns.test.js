// How the Persona `assistant` takes a turn.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { calling } from "../support/bot.js";
import { until } from "../support/host.js";
import { plugin } from "../support/plugins.js";
import { assertPaired, frames, newest, results, textOf, toolNames } from "../support/requests.js";
import { Assistant, assistant, running } from "./support/assistant.js";

const LOOK = calling("workspace_list");
const READ = calling("workspace_read", { path: "long.txt" });

test("the assistant", async (t) => {
  const files = { "plugins/house-rules.wasm": plugin("house_rules") };
  const bot = await Assistant.inWorkspace(t, { level: "workspace-write" }, { files });
  if (!bot) return;
  fs.writeFileSync(bot.file("long.txt"), "filler words\n".repeat(1000));
  const set = (config) => bot.mount("persona", assistant(config));
  const repliesSince = async (fromCursor) =>
    (await bot.events({ fromCursor })).filter(({ type }) => type === "reply").map(({ text }) => text);

  await t.test("has hooks add text at the end, so that each request extends the last", async () => {
    await bot.mount("house-rules", { config: { rules: "Write tersely.", glossary: { LGTM: "it is approved" } } });
    const from = bot.requests.length;
    await bot.task("Hello", LOOK, { text: "Hello." });
    await bot.task("lgtm", { text: "Thanks." });

    const requests = bot.requests.slice(from);
    assert.match(newest(requests[0]), /Write tersely/);
    assert.doesNotMatch(textOf(requests[1]), /it is approved/);
    assert.equal(newest(requests[2]), '[terminal] lgtm\n[house-rules] "LGTM" means it is approved');
    requests.slice(1).forEach(({ messages, tools }, index) => {
      const before = requests[index];
      assert.deepEqual([messages.slice(0, before.messages.length), tools], [before.messages, before.tools]);
    });
    await until("its log of the call", async () => /step 1: workspace_list/.test((await bot.cli(["logs"])).stdout));
  });

  await t.test("takes as many steps as it needs, and its last text is the reply", async () => {
    const turn = await bot.task("Look", ...Array(20).fill({ text: "Looking.", ...LOOK }), { text: "Seen." });

    assert.deepEqual([turn.outcome, turn.tools.length], ["completed", 20]);
    assert.deepEqual(await repliesSince(turn.cursors[0]), ["Seen."]);
    assert.ok(!toolNames(bot.requests.at(-1)).includes("terminal_send"));
  });

  await t.test("has input join the turn at the next step", async () => {
    let joined;
    const slow = async () => {
      joined = await bot.tell("Use blue instead");
      return LOOK;
    };
    const turn = await bot.task("Paint it red", slow, { text: "Blue it is." });

    assert.ok(turn.cursors.includes(joined));
    assert.deepEqual([turn.tools, turn.finalText], [["workspace_list"], "Blue it is."]);
    assert.deepEqual(bot.requests.at(-1).messages.at(-1), { role: "user", content: "[terminal] Use blue instead" });
  });

  await t.test("runs no tool whose arguments do not parse, even one that needs none", async () => {
    const calls = ['{"path": "sr', "[]"].map((text) => ["workspace_list", text]);
    const turn = await bot.task("Look", { calls }, { text: "Sorry." });

    assert.deepEqual(turn.tools, []);
    assert.equal(
      bot.lastResults.filter((text) => /^\[not executed: the arguments are not a JSON object/.test(text)).length,
      2,
    );
  });

  await t.test("runs nothing of a stopped response, approved too late or not yet begun", async () => {
    const calls = [running("touch first", { level: "full" }), running("touch second")].flatMap(({ calls }) => calls);
    bot.answer({ calls });
    const cursor = await bot.tell("Make two files");
    const { id } = await bot.waiting("approvals");
    await bot.post("stop");
    await bot.ended(cursor);

    assert.equal((await bot.request("POST", `/bots/main/approvals/${id}`, { allow: true })).status, 404);
    await bot.task("Well?", { text: "Stopped." });
    assert.match(bot.lastResults[1], /not executed: the operator stopped the turn/);
    assert.deepEqual([bot.content("first"), bot.content("second")], [undefined, undefined]);
  });

  await t.test("keeps every finished step over a kill, and runs none again", async () => {
    const calls = [running("echo two >> steps"), running("echo three >> steps; exec sleep 600")];
    bot.answer(running("echo one >> steps"), { calls: calls.flatMap(({ calls }) => calls) }, { text: "Resumed." });
    const cursor = await bot.tell("Take three steps");
    await until("the third step", () => bot.content("steps")?.includes("three"));
    await bot.restart("SIGKILL");
    await until("the reply", async () => (await repliesSince(cursor)).includes("Resumed."));

    const [one, two, three] = results(bot.requests.at(-1), "workspace_run").slice(-3);
    assert.deepEqual([one, two], Array(2).fill("[The command exited with 0.]"));
    assert.match(three, /outcome unknown/);
    assert.equal(bot.content("steps"), "one\ntwo\nthree\n");
    assertPaired(bot.requests.at(-1));
    await bot.rest();
  });

  await t.test("says so, to both sides, when it reaches a limit of steps", async () => {
    await set({ max_steps: 2 });
    const turn = await bot.task("Look for ever", LOOK, LOOK);

    assert.equal(turn.outcome, "capped");
    assert.match((await repliesSince(turn.cursors[0])).join(), /^The turn stopped at its limit of 2 steps/);
    await bot.task("go on", { text: "Finished." });
    assert.match(newest(bot.requests.at(-1)), /limit of 2 steps[^]*go on$/);
  });

  await t.test("has a fork summarise a session that is over its budget, and goes on from that", async () => {
    await set({ context_budget: 1000 });
    const summary = { text: "The operator wants blue." };
    await bot.task("Read it", READ, { text: "Read." }, summary);
    const fork = await bot.requestWith("Summarise the session.");
    await bot.rest();
    await bot.task("Which colour?", { text: "Blue." });

    const next = bot.requests.at(-1);
    assert.deepEqual(toolNames(fork), []);
    assert.match(frames(fork)[0], /Assistant: Read\.$/);
    assert.deepEqual(frames(next), [summary.text]);
    assert.doesNotMatch(textOf(next), /filler|Paint it red/);
    assert.match(textOf(next), /Write tersely/);
    assert.match(textOf(next), /Today is \d{4}/);
    assertPaired(next);
  });

  await t.test("keeps the task in the operator's words when the window overflows in mid-turn", async () => {
    await set({});
    const overflow = { status: 400, error: { code: "context_length_exceeded", message: "maximum context length" } };
    const turn = await bot.task("Rename every file", READ, overflow, { text: "It has looked." }, { text: "Renamed." });

    assert.deepEqual([turn.outcome, turn.finalText], ["completed", "Renamed."]);
    assert.deepEqual(frames(bot.requests.at(-1)), ["It has looked."]);
    assert.match(textOf(bot.requests.at(-1), "user"), /\[terminal\] Rename every file/);
  });
});
