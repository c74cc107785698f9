// The host is killed again and again under load. `INSULA_KILLS` says how often, and `INSULA_SEED` when.

import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { Bot, calling, companion, world } from "../support/bot.js";
import { SEED, chance } from "../support/chance.js";
import { assertDeliveredOnce } from "../support/delivery.js";
import { until } from "../support/host.js";
import { sized } from "../support/length.js";
import { assertPaired, textOf } from "../support/requests.js";

const KILLS = Number(process.env.INSULA_KILLS ?? sized(8, 100));
const SENDERS = 4;

/** Sends until told to stop, and repeats each message until it is acknowledged. */
async function send(bot, sender, load) {
  for (let count = 0; load.running; count++) {
    const id = `message-${sender}-${count}`;
    const trigger = count % 40 === 39 ? "preempt" : ["flush", "debounce", "piggyback"][count % 3];
    const attempt = async () => {
      const answer = await bot.hook({ id, text: id, trigger }).catch(() => undefined);
      if (answer?.status !== 202) load.retries++;
      return answer?.status === 202 && answer.body.cursor;
    };
    load.acknowledged.set(id, await until(`${id} to be acknowledged`, () => load.over || attempt(), 120_000));
    await delay(chance(id) * 30);
  }
}

test("no acknowledged event is lost or repeated, and no call runs twice, whenever the host is killed", async (t) => {
  assert.ok(Number.isInteger(KILLS) && KILLS > 0, "INSULA_KILLS must be a positive whole number");
  const persona = companion({ context_budget: 8000 });
  const bot = await Bot.start(t, {
    persona,
    worlds: { probe: world("plain") },
    batching: { quiet_gap_ms: 20 },
    // A long run passes the default cap.
    budget: { daily_tokens: 1e12 },
  });
  await bot.mountWebhook();

  const [unpaired, shown] = [[], new Set()];
  let requests = 0;
  bot.model.script = (request) => {
    // A long run's requests would not fit in memory.
    bot.requests.length = 0;
    try {
      assertPaired(request);
    } catch (fault) {
      unpaired.push(fault.message);
    }
    if (!request.tools.some((tool) => tool.function.name === "act")) return;
    for (const [id] of textOf(request).matchAll(/message-\d+-\d+/g)) shown.add(id);
    if (++requests % 3 === 0) return;
    // Each run of the tool leaves a mark on disk, and then lingers so that some kills fall inside it.
    const mark = { op: "push", text: `call ${requests}`, storeOnly: true };
    return calling("act", { steps: [mark, { op: "sleep", ms: 40 }] });
  };

  const anotherCall = async () => {
    const newest = async () => (await bot.events({ source: "probe", limit: 1 }))[0]?.cursor;
    const before = await newest();
    await until("a call", async () => (await newest()) !== before);
  };

  const load = { running: true, over: false, retries: 0, acknowledged: new Map() };
  t.after(() => Object.assign(load, { running: false, over: true }));
  const senders = Array.from({ length: SENDERS }, (_, sender) => send(bot, sender, load));
  for (let kill = 0; kill < KILLS; kill++) {
    // Some kills wait for a call, so that there is work to interrupt however slow the machine is.
    if (kill % 4 === 0) await anotherCall();
    await delay(chance(`kill ${kill}`) ** 2 * 800);
    const { retries } = load;
    await bot.kill();
    await until("a sender to be turned away", () => load.retries > retries);
    await bot.start();
  }
  load.running = false;
  await Promise.all(senders);
  await bot.say("that was all");
  await bot.rest();

  await assertDeliveredOnce(bot, load.acknowledged);
  assert.deepEqual(unpaired, []);
  assert.deepEqual(
    [...load.acknowledged.keys()].filter((id) => !shown.has(id)),
    [],
    "the model saw every event",
  );
  const marks = (await bot.allEvents()).filter((event) => event.source === "probe").map((event) => event.text);
  assert.ok(marks.length > 0 && load.retries > 0, "there was work to interrupt");
  assert.equal(new Set(marks).size, marks.length, "no call ran twice");

  const unknown = (await bot.rows("tool-log")).filter((call) => call.outcome === "unknown").length;
  const handoffs = (await bot.rows("transcript")).filter((row) => row.boundary === "handoff").length;
  const { caps } = await bot.api("GET", "/bots/main");
  t.diagnostic(
    `${KILLS} kills (seed ${SEED}): ${load.acknowledged.size} events acknowledged after ${load.retries} retries, ` +
      `0 lost, 0 repeated; ${requests} requests, all paired; ${marks.length} tool runs, ` +
      `${unknown} calls cut off, 0 run twice; ${handoffs} handoffs; ${caps[0].used} tokens`,
  );
});
