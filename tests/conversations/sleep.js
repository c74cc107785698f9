// Conversations, and then the whole bot, leave memory and come back.

import assert from "node:assert/strict";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { newest } from "../support/requests.js";

/** Nothing is added but the time, which the companion gives with every batch, and the message. */
function assertExtends(next, last, text) {
  assert.match(
    newest(next),
    new RegExp(String.raw`^Done\.\n\[persona\] It is [^\n]*\)\.\n\[1 new events\]\n\[webhook\] ${text}$`),
  );
  assert.deepEqual(next.messages.slice(0, last.messages.length), last.messages);
  assert.deepEqual(next.tools, last.tools);
}

export async function sleep(t, bot) {
  const isBotAsleep = async () => (await bot.api("GET", "/bots")).bots[0].asleep;
  let last;

  await t.test("reading what a sleeping conversation holds does not wake it", async () => {
    await bot.setConversations({ sleepAfterSeconds: 0, botSleeps: false });
    last = (await bot.callsIn("joy", [["memory_write", { path: "joy.md", text: "Sleeps well." }]])).requests.at(-1);
    await bot.asleep("joy");
    // From here on, one that is woken stays awake.
    await bot.setConversations({ sleepAfterSeconds: 300 });
    const reads = ["events", "events/grep?keyword=go", "transcript", "tool-log", "turns", "usage", "rounds/1"];
    for (const route of [...reads, "memory", "memory/file?path=joy.md", "memory/history"])
      await bot.in("joy", "GET", route);
    for (const route of ["conversations", "conversations/webhook:joy/export"]) await bot.get(route);
    assert.match(await works(bot, ["conversation", "show", "webhook:joy"]), /^webhook:joy +asleep$/m);
  });

  await t.test("after its sleep, its next request extends the last", async () => {
    const [next] = await bot.turnIn("joy", "Wake up");
    assertExtends(next, last, "Wake up");
    assert.equal((await bot.in("joy", "GET", "usage/attempts")).attempts.at(-1).cause, null);
  });

  await t.test("a timer wakes it", async () => {
    await bot.setConversations({ sleepAfterSeconds: 0 });
    await bot.callsIn("joy", [["act", { op: "timer", id: "up", ms: 300, text: "Time to get up.", trigger: "flush" }]]);
    const isRung = async () => (await bot.eventsOf("joy", { source: "probe" }))[0];
    await bot.settled((await until("the timer", isRung)).cursor);
  });

  await t.test("so it is when the whole bot sleeps, which no list and no report wakes", async () => {
    await bot.api("DELETE", "/bots/main/worlds/probe");
    const lasts = {
      joy: (await bot.turnIn("joy", "Good night.")).at(-1),
      main: (await bot.turnIn("main", "Good night.")).at(-1),
    };
    await bot.setConversations({ botSleeps: true });
    await until("the bot to fall asleep", isBotAsleep);
    assert.match(await works(bot, ["bot", "list"]), /^main +asleep$/m);
    assert.match(
      await bot.api("GET", "/metrics"),
      /^insula_bot_asleep\{bot="main"\} 1$[^]*^insula_bot_up\{bot="main"\} 1$/m,
    );
    assert.equal((await bot.api("GET", "/diagnostics")).bots[0].asleep, true);
    assert.match((await bot.cli(["doctor"])).stdout, /^ok +bot main: asleep$/m);

    for (const who of ["joy", "main"]) {
      await until("the bot to fall asleep", isBotAsleep);
      const [next] = await bot.turnIn(who, "Good morning");
      assertExtends(next, lasts[who], "Good morning");
    }
  });

  await t.test("on a stopped home, conversations are listed, paused and forgotten", async () => {
    const requests = bot.requests.length;
    assert.equal(await bot.stop(), 0);
    await works(bot, ["conversation", "pause", "webhook:joy"]);
    await works(bot, ["conversation", "forget", "webhook:hal"]);
    const listed = await works(bot, ["conversation", "list"]);
    assert.match(listed, /^webhook:joy +asleep, paused /m);
    assert.doesNotMatch(listed, /webhook:hal/);
    assert.equal(bot.requests.length, requests);
  });
}
