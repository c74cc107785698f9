// Calls that overlap, wait for each other, or are given up on.

import assert from "node:assert/strict";
import { calling } from "../../support/bot.js";
import { until } from "../../support/host.js";
import { results, texts, toolNames } from "../../support/requests.js";

/** Longer than the deadline of `think`. */
const OUTLAST_MS = 2200;

async function stopTurn(bot, cursor) {
  await bot.post("stop");
  assert.equal((await bot.turnWith(cursor)).lastTurn.outcome, "stopped");
}

export const concurrency = {
  async "the long-lived task pushes an event while a tool runs"({ bot }) {
    const waits = await bot.expectNote("waiting seen");
    const running = bot.answers("wait", { name: "seen" });
    await waits();

    await bot.answers("signal", { name: "go" });

    await bot.turnWith((await bot.event("from the background")).cursor);
    await bot.answers("signal", { name: "seen" });
    assert.equal(await running, "ok");
  },

  async "a tool's event is delivered before that tool returns"({ bot }) {
    const running = bot.answers("push", { text: "halfway", until: "delivered" });

    await bot.turnWith((await bot.event("halfway")).cursor);

    await bot.answers("signal", { name: "delivered" });
    assert.equal(await running, "ok");
  },

  async "a background task outlives the call that began it"({ bot }) {
    await bot.answers("later", { text: "afterwards" });

    await bot.answers("signal", { name: "later" });

    await bot.turnWith((await bot.event("afterwards")).cursor);
  },

  async "many calls wait at once, and each gets its own answer"({ bot }) {
    const names = Array.from({ length: 40 }, (_, index) => `call ${index}`);
    const callers = names.map((name, index) =>
      Promise.all([
        bot.answers("wait", { name }),
        bot.answers("nap", { ms: index % 7 }).then(() => bot.answers("signal", { name: names.at(index - 1) })),
        bot.answers("echo", { text: name }),
      ]),
    );

    assert.deepEqual(
      await Promise.all(callers),
      names.map((name) => ["ok", "ok", name]),
    );
  },

  async "a sleep lasts as long as was asked"({ bot }) {
    const start = performance.now();

    await bot.answers("nap", { ms: 300 });

    assert.ok(performance.now() - start >= 299);
  },

  async "a tool waits for cognition whose fork calls that World's own tools, past its deadline"({ bot }) {
    const first = bot.requests.length;

    const last = await bot.turn(
      "begin",
      calling("think", { brief: "Which way? 世界" }),
      calling("nap", { ms: OUTLAST_MS }),
      calling("echo", { text: "a map" }),
      { text: "North. 🌍" },
    );

    const [, opening, , closing] = bot.requests.slice(first);
    assert.deepEqual(texts(opening), ["Which way? 世界"]);
    assert.deepEqual(toolNames(opening).sort(), ["echo", "nap"]);
    assert.deepEqual([results(closing, "nap"), results(closing, "echo")], [["ok"], ["a map"]]);
    assert.equal(results(last, "think").at(-1), "North. 🌍");
  },

  async "stopping the turn cancels a sleeping tool, which cleans up"({ bot }) {
    const [stalls, cleansUp] = [await bot.expectNote("stalling"), await bot.expectNote("stall cancelled")];
    bot.answer(calling("stall"));
    const cursor = await bot.tell("begin");
    await stalls();

    await stopTurn(bot, cursor);

    await cleansUp();
  },

  async "a deadline cancels its own call and no other"({ bot }) {
    const [waits, cleansUp] = [await bot.expectNote("waiting late"), await bot.expectNote("stall cancelled")];
    const bystander = bot.answers("wait", { name: "late" });
    await waits();

    assert.match(await bot.refuses("hasty"), /deadline of 0.5 s/);

    await cleansUp();
    await bot.answers("signal", { name: "late" });
    assert.equal(await bystander, "ok");
  },

  async "stopping the turn cancels the cognition that its tool waits for"({ bot }) {
    bot.answer(calling("think", { brief: "Ponder." }), (_, stream) => stream.closed);
    const cursor = await bot.tell("begin");
    await bot.requestWith("Ponder.");

    await stopTurn(bot, cursor);

    await bot.statusWhen("the fork to end", (status) => status.forks.length === 0);
    assert.match(results(await bot.turn("and now?"), "think").at(-1), /^\[failed/);
  },

  async "stopping the turn ends the request that its tool waits for"({ bot, server }) {
    const request = () => server.requests.find(({ url }) => url === "/silent");
    bot.answer(calling("fetch", { url: `${server.url}/silent` }));
    const cursor = await bot.tell("begin");
    await until("the request", request);

    await stopTurn(bot, cursor);

    await until("the request to close", () => request().closed);
  },
};
