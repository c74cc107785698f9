// The companion's alarms, sleep and heartbeat, on the host's timers.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, test } from "node:test";
import { Bot, calling, companion, world } from "../support/bot.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { frames, newest, textOf } from "../support/requests.js";

const HOUR = 3_600_000;
const start = (t, config, more) =>
  Bot.start(t, { persona: companion(config), worlds: { probe: world("plain") }, ...more });
const timers = async (bot) => (await bot.get("timers")).timers;
/** For how long nothing will have happened when a heartbeat's timer is due. */
const quietFor = ({ at, payload }) => at - JSON.parse(payload).quiet_since;
const news = (bot, text) => bot.act("probe", { op: "push", text, trigger: "flush" });

// Most of their time goes on waiting for the clock.
describe("the companion", { concurrency: true }, () => {
  test("is woken by its alarm once, and not by one that it cancelled", async (t) => {
    const bot = await start(t);
    const calls = [
      ["alarm_set", { note: "cancelled", in_minutes: 60 }],
      ["alarm_cancel", { id: "a1" }],
      ["alarm_set", { note: "泡茶", in_minutes: 0.02 }],
      ["end_turn", {}],
    ];

    await bot.turn("remind me", { calls });

    assert.match(textOf(await bot.requestAt(1), "user"), /alarm a2 .* ringing.*"泡茶"/);
    await until("no timer to be left", async () => (await timers(bot)).length === 0);
    assert.equal((await bot.events()).filter((event) => event.type === "persona.alarm").length, 1);
  });

  test("reads an alarm's time in its own zone", async (t) => {
    const bot = await start(t, {}, { timezone: "Europe/Berlin" });

    await bot.use("alarm_set", { note: "winter", at: "2090-01-15 09:00" });
    await bot.use("alarm_set", { note: "summer", at: "2090-07-15 09:00" });

    const times = (await timers(bot)).map((timer) => new Date(timer.at).toISOString());
    assert.deepEqual(times, ["2090-01-15T08:00:00.000Z", "2090-07-15T07:00:00.000Z"]);
    assert.match(await bot.use("alarm_list"), /^a1 .*09:00.*winter"\na2 .*09:00.*summer"$/);
  });

  test("hears a daily alarm that came due in downtime, late, and keeps it for the next day", async (t) => {
    const sqlite = need(t, "sqlite3");
    if (!sqlite) return;
    const bot = await start(t);
    await bot.use("alarm_set", { note: "water the plants", in_minutes: 23 * 60, daily: true });
    const dueBy = (await timers(bot))[0].at - 24 * HOUR;

    await bot.kill();
    execFileSync(sqlite, [bot.path("bots/main/data/bot.sqlite"), `UPDATE timers SET at = ${dueBy}`]);
    await bot.start();

    assert.match(textOf(await bot.requestAt(0), "user"), /ringing.*water the plants[^]*a1 reaches you .* late/);
    const next = await until("the next ring", async () => (await timers(bot)).find((timer) => timer.at > dueBy));
    assert.equal(Math.round((next.at - dueBy) / HOUR), 24);
  });

  test("sleeps through events and a restart, until its wake word brings the backlog", async (t) => {
    const bot = await start(t);
    await bot.turn("good night", calling("sleep", { minutes: 60, wake_word: "Feuer" }));

    await news(bot, "before the restart");
    await bot.restart("SIGKILL");
    await news(bot, "smoke");
    await news(bot, "FEUER!");

    const woken = await bot.requestAt(1);
    assert.match(newest(woken), /cause: wake word/);
    assert.match(frames(woken)[0], /^\[3 new events\]\n\[probe\] before the restart\n/);
    assert.equal((await bot.status()).gate, null);
  });

  const wakers = {
    "time up": { minutes: 0.02, wake: () => {} },
    alarm: { minutes: 60, wake: (bot) => bot.use("alarm_set", { note: "up!", in_minutes: 0.005 }) },
    operator: { minutes: 60, wake: (bot) => bot.tell("wake up") },
  };
  for (const [cause, { minutes, wake }] of Object.entries(wakers)) {
    test(`is told that its sleep ended by "${cause}"`, async (t) => {
      const bot = await start(t);
      await bot.turn("good night", calling("sleep", { minutes }));

      await wake(bot);

      assert.match(newest(await bot.requestAt(1)), new RegExp(`cause: ${cause}`));
      assert.equal((await bot.status()).gate, null);
    });
  }

  test("has no heartbeat until it is switched on, and an event puts the beat off", async (t) => {
    const bot = await start(t);
    assert.deepEqual(await timers(bot), []);

    bot.configure({ persona: companion({ heartbeat_minutes: 60 }) });
    const first = await until("the heartbeat's timer", async () => (await timers(bot))[0]);
    assert.equal(quietFor(first), HOUR);

    await bot.turnWith(await news(bot, "something"));
    assert.ok((await timers(bot))[0].at > first.at);
  });

  test("beats less and less often, and beats do not pile up in the context", async (t) => {
    const bot = await start(t, { heartbeat_minutes: 0.01 });
    assert.equal((await bot.api("GET", "/bots")).bots[0].error ?? "", "");

    const third = await bot.requestAt(2);

    assert.equal(textOf(third).match(/Heartbeat:/g).length, 1);
    const [timer] = await timers(bot);
    assert.ok(quietFor(timer) >= 600 + 1200 + 2400, JSON.stringify(timer));
  });
});
