// The host is killed again and again while 100 guests write, sleep and wake. `INSULA_KILLS` and `INSULA_SEED` apply.

import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { calling, world } from "../support/bot.js";
import { SEED, chance } from "../support/chance.js";
import { BotWithGuests, idOf, isOfFork } from "../support/with-guests.js";
import { until } from "../support/host.js";
import { sized } from "../support/length.js";
import { assertPaired, newest, textOf } from "../support/requests.js";

const KILLS = Number(process.env.INSULA_KILLS ?? sized(3, 100));
const GUESTS = 100;
const SENDERS = 4;
/** The senders go round the guests, so that with three kills all write once and some twice. */
const MESSAGES_A_LIFE = 30;
const MESSAGE = /message-(g\d+)-\d+/g;

/** Takes the next message while there is one, and repeats it until it is acknowledged. */
async function send(bot, load) {
  while (load.sent < load.wanted && !load.over) {
    const number = load.sent++;
    const conversation = `g${number % GUESTS}`;
    const id = `message-${conversation}-${number}`;
    const attempt = async () => {
      const answer = await bot.hook({ id, text: id, conversation, trigger: "flush" }).catch(() => undefined);
      if (answer?.status !== 202) load.retries++;
      return answer?.status === 202 && answer.body.cursor;
    };
    const cursor = await until(`${id} to be acknowledged`, () => load.over || attempt(), 120_000);
    load.acknowledged.push([id, cursor, idOf(conversation), "delivered"]);
    await delay(chance(id) * 20);
  }
}

async function deliveredCursors(bot, conversation) {
  const cursors = [];
  for (let after = 0, more = true; more;) {
    const { entries } = await bot.in(conversation, "GET", `transcript?limit=1000&after=${after}`);
    const spans = entries.filter((entry) => !entry.carried).flatMap((entry) => entry.record?.events ?? []);
    cursors.push(...spans.filter((span) => span.source === "webhook").map((span) => span.cursor));
    [after, more] = [entries.at(-1)?.id, entries.length === 1000];
  }
  return cursors.sort((a, b) => a - b);
}

test("each guest's events reach their own conversation once, whenever the host is killed", async (t) => {
  assert.ok(Number.isInteger(KILLS) && KILLS > 0, "INSULA_KILLS must be a positive whole number");
  const allowance = { events_per_minute: 1_000_000, wakes_per_minute: 1_000_000 };
  const bot = await BotWithGuests.start(t, {
    worlds: { probe: world("plain", {}, { guests: true, ...allowance }) },
    conversations: { awake_at_once: 16, sleep_after_seconds: 0, bot_sleeps: false },
    budget: { default_cap: false },
  });
  await bot.mount("webhook", { limits: { eventsPerMinute: 1_000_000, wakesPerMinute: 1_000_000 } });

  const [faults, shown, callers] = [[], new Set(), new Map()];
  let requests = 0;
  bot.model.script = (request) => {
    // A long run's requests would not fit in memory.
    bot.requests.length = 0;
    requests++;
    const messages = [...textOf(request).matchAll(MESSAGE)];
    const guests = [...new Set(messages.map(([, guest]) => guest))];
    try {
      assertPaired(request);
      assert.ok(guests.length <= 1, `one request has the messages of ${guests}`);
    } catch (fault) {
      faults.push(fault.message);
    }
    if (isOfFork(request)) return { text: "Done." };
    for (const [id] of messages) shown.add(id);
    if (requests % 3 !== 0 || !newest(request).match(MESSAGE)) return calling("end_turn");
    // Each run of the tool leaves a mark on disk, and then lingers so that some kills fall inside it.
    const mark = { op: "push", text: `call ${requests}`, storeOnly: true };
    callers.set(mark.text, idOf(guests[0]));
    return calling("act_ends", { steps: [mark, { op: "sleep", ms: 40 }] });
  };

  const wanted = Math.max((KILLS + 1) * MESSAGES_A_LIFE, GUESTS);
  const load = { sent: 0, wanted, over: false, retries: 0, acknowledged: [] };
  t.after(() => (load.over = true));
  const senders = Array.from({ length: SENDERS }, () => send(bot, load));
  for (let kill = 1; kill <= KILLS; kill++) {
    const [due, asked] = [(kill - chance(`kill ${kill}`) / 2) * MESSAGES_A_LIFE, requests];
    await until("work to interrupt", () => load.acknowledged.length >= due && requests > asked, 120_000);
    await bot.kill();
    await bot.start();
  }
  await Promise.all(senders);
  const isDone = ({ behind, awakeGuests }) => behind === 0 && awakeGuests === 0;
  await until("every guest to be served", async () => shown.size === wanted && isDone(await bot.status()), 300_000);

  assert.deepEqual(faults, []);
  const events = await bot.allEvents();
  const stored = events.filter((event) => event.source === "webhook");
  assert.deepEqual(
    stored.map(({ text, cursor, conversation, delivery }) => [text, cursor, conversation, delivery]),
    load.acknowledged.toSorted(([, a], [, b]) => a - b),
  );
  const conversations = new Set(stored.map((event) => event.conversation));
  assert.equal(conversations.size, GUESTS);
  for (const conversation of conversations) {
    const own = stored.filter((event) => event.conversation === conversation);
    assert.deepEqual(
      await deliveredCursors(bot, conversation),
      own.map((event) => event.cursor),
      conversation,
    );
  }
  const marks = events.filter((event) => event.source === "probe");
  assert.ok(marks.length > 0 && load.retries > 0, "there was work to interrupt");
  assert.equal(new Set(marks.map((mark) => mark.text)).size, marks.length, "no call ran twice");
  for (const { text, conversation } of marks) assert.equal(conversation, callers.get(text), text);

  t.diagnostic(
    `${KILLS} kills (seed ${SEED}): ${stored.length} events of ${GUESTS} guests acknowledged after ${load.retries} ` +
      `retries, 0 lost, 0 repeated, 0 misplaced; ${requests} requests; ${marks.length} tool runs, 0 run twice`,
  );
});
