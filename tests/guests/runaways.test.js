// A guest that misbehaves is ended and restarted, and takes nothing else with it.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Bot, calling, world } from "../support/bot.js";
import { until } from "../support/host.js";
import { results } from "../support/requests.js";

const IN_TOOL = { told: /deadline of 3 s/, logged: /went on after it was cancelled/, limits: { tool_seconds: 3 } };

/**
 * `told` is what the model reads, and `logged` is why the instance was ended. Each has only the limit that it breaks,
 * since a busy machine can keep a healthy call waiting.
 */
const FAULTS = {
  spins: { step: { op: "spin" }, told: /1 s without yielding/, limits: { cpu_seconds: 1 } },
  "hogs memory": { step: { op: "hog" }, told: /more than its 32 MiB/, limits: { memory_mib: 32 } },
  panics: { step: { op: "panic", text: "坏了" }, told: /坏了/ },
  blocks: { step: { op: "block", ms: 600_000 }, ...IN_TOOL },
  hangs: { step: { op: "hang" }, ...IN_TOOL },
};

function start(t, config, limits) {
  const healthy = world("plain", {}, { tool_prefix: "healthy_" });
  return Bot.start(t, { worlds: { probe: world("plain", config, limits), healthy } });
}

/** Waits, and has the healthy World answer all the while. */
function besideHealthy(bot, what, check) {
  const both = async () => {
    assert.equal(await bot.act("healthy", { op: "echo", value: "fine" }), "fine");
    return check();
  };
  return until(what, both, 90_000);
}

// Most of their time goes on waiting for deadlines.
describe("a World", { concurrency: true }, () => {
  for (const [name, { step, told, logged = told, limits }] of Object.entries(FAULTS)) {
    test(`that ${name} in a tool is ended with the cause named, and restarted`, async (t) => {
      const bot = await start(t, {}, limits);
      await bot.act("probe", [
        { op: "note", text: "first life" },
        { op: "write", state: { kept: "yes" } },
      ]);

      bot.answer(calling("act", step));
      await bot.tell("begin");
      await besideHealthy(bot, "the restart", () => logged.test(bot.output));

      assert.match(results(await bot.requestAt(1), "act")[0], told);
      await bot.noted("persona", /"probe".*Restarted/);
      assert.ok(!(await bot.notes("probe")).includes("first life"));
      assert.equal(await bot.act("probe", { op: "get", key: "kept" }), "yes");
    });
  }

  test("that hangs in a hook is restarted, and the bot goes on", async (t) => {
    const bot = await start(t, { on: { notice: { op: "hang" } } }, { hook_seconds: 1 });

    await bot.turn("one");
    await bot.turn("two");

    await besideHealthy(bot, "the restart", () => FAULTS.hangs.logged.test(bot.output));
    await bot.noted("persona", /"probe".*Restarted/);
  });

  for (const name of ["spins", "hogs memory", "panics"]) {
    test(`that ${name} again and again is parked, until the operator restarts it`, async (t) => {
      const { step, told, limits } = FAULTS[name];
      const bot = await start(t, { on: { run: [{ op: "sleep", ms: 200 }, step] } }, limits);

      await besideHealthy(bot, "it to be parked", async () => (await bot.world("probe")).state === "parked");

      assert.match((await bot.world("probe")).error, told);
      await bot.noted("persona", /"probe".*Parked/);
      const changes = (await bot.notes("persona")).flatMap((line) => /Restarted|Parked/.exec(line) ?? []);
      assert.deepEqual(changes, ["Restarted", "Parked"]);
      assert.match(results(await bot.turn("try it", calling("act")), "act")[0], /parked|no tool named/);

      bot.configure({ worlds: { ...bot.settings.worlds, probe: world("plain", {}, limits) } });
      await until("it to run again", async () => {
        await bot.post("worlds/probe/restart");
        return JSON.stringify(await bot.act("probe", { op: "settings" })) === "{}";
      });
      assert.equal((await bot.world("probe")).state, "running");
    });
  }
});

test("a Persona that crashes is restarted, and the conversation goes on", async (t) => {
  const bot = await Bot.start(t);

  await bot.turn("one", calling("mind", { op: "panic", text: "lost my mind" }));
  const last = await bot.turn("two", calling("mind", { op: "echo", value: "back" }));

  const [crashed, back] = results(last, "mind");
  assert.match(crashed, /lost my mind/);
  assert.equal(back, '"back"');
});
