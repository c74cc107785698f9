// Many guests' conversations in one bot.

import assert from "node:assert/strict";
import { until } from "../../tests/support/host.js";
import { plain } from "../support/figures.js";
import { Home } from "../support/home.js";
import { Host, PATIENCE_MS } from "../support/host.js";
import { InstantModel } from "../support/instant-model.js";
import { progress } from "../support/programs.js";
import { digits } from "../support/tables.js";
import { sideBySide, timeMessage, wakingFigures } from "../support/waking.js";

const PAGE = 1000;
const TURNS_AT_ONCE = 8;
/** Their turns bring in the code and the buffers that any number of guests need. */
const MOST_WARM_UPS = 200;
const UNLIMITED = "events_per_minute = 100_000_000\nwakes_per_minute = 100_000_000";

/** Leaves out mapped files, whose share changes with what else runs. */
const bytesAdded = (before, after) => (after.anonymous - before.anonymous) * 2 ** 20;

const firstWords = (key) => `The first words of ${key}.`;

/** Each gets a message that waits for its next turn. */
async function introduce(host, keys) {
  for (let first = 0; first < keys.length; first += PAGE) {
    const message = (key) => ({ text: firstWords(key), trigger: "piggyback", conversation: key });
    await host.timed("POST", "/hooks/main/webhook", JSON.stringify(keys.slice(first, first + PAGE).map(message)));
  }
}

async function allGuests(host) {
  const guests = [];
  for (let before = ""; before !== undefined;) {
    const { conversations, next } = await host.api("GET", `/bots/main/conversations?limit=${PAGE}${before}`);
    guests.push(...conversations.filter(({ id }) => id !== "main"));
    before = next ? `&before=${encodeURIComponent(next)}` : undefined;
  }
  return guests;
}

/** Of those that were active last, which are the only ones that can be awake. */
function untilAllSleep(host) {
  const isAwake = ({ id, awake }) => awake && id !== "main";
  const allSleep = async () =>
    !(await host.api("GET", `/bots/main/conversations?limit=${PAGE}`)).conversations.some(isAwake);
  return until("every guest to fall asleep", allSleep, PATIENCE_MS);
}

async function setSleepAfter(host, seconds) {
  await host.timed(
    "PUT",
    "/api/v1/bots/main/settings",
    JSON.stringify({ conversations: { sleepAfterSeconds: seconds } }),
  );
}

export async function measure(bench) {
  const model = await InstantModel.start(bench.scope);
  const conversations = { sleep_after_seconds: 0, bot_sleeps: false };
  const host = new Host(bench, new Home(bench).furnish(model, { mount: UNLIMITED, conversations }));
  const named = (count, name) => Array.from({ length: count }, (_, number) => `${name}${number}`);
  const sender = (key) => (text) => host.wake("main", text, { conversation: key });
  const talk = (keys) => sideBySide(TURNS_AT_ONCE, keys, (key) => timeMessage(model, sender(key), firstWords(key)));
  const memoryAtRest = async () => {
    await untilAllSleep(host);
    return host.idleFootprint(bench.quietSeconds);
  };

  await host.start();
  // Compiling leaves memory behind, which would hide what the guests add.
  await host.restart();
  const [early, keys] = [named(Math.min(MOST_WARM_UPS, bench.talkers), "early"), named(bench.conversations, "guest")];
  await introduce(host, early);
  await talk(early);
  const before = await memoryAtRest();

  progress(`making ${digits(keys.length)} conversations`);
  const talkers = keys.slice(0, bench.talkers);
  const began = performance.now();
  await introduce(host, keys);
  const introducing = performance.now() - began;
  const silent = await memoryAtRest();
  const firstTurn = performance.now();
  await talk(talkers);
  const talking = performance.now() - firstTurn;
  const after = await memoryAtRest();
  const guests = await allGuests(host);
  assert.equal(guests.length, early.length + keys.length, "not every conversation is listed");
  assert.ok(!guests.some(({ awake }) => awake), "a conversation is awake");

  const restart = await host.restart();
  const restarted = await memoryAtRest();
  await setSleepAfter(host, 300);
  const target = (key) => ({
    send: sender(key),
    earlier: firstWords(key),
    isAsleep: async () => !(await host.api("GET", `/bots/main/conversations/webhook:${key}`)).awake,
  });
  const waking = await wakingFigures(model, talkers.slice(0, bench.messages).map(target), 10);
  await host.stop();
  return {
    about: `${digits(keys.length)} conversations in one bot, of which ${digits(talkers.length)} have had a turn`,
    figures: [
      plain("Memory added for each while asleep", bytesAdded(before, after) / keys.length, "bytes", 1024),
      plain("  left by a turn, for each who had one", bytesAdded(silent, after) / talkers.length, "bytes"),
      plain("  memory (PSS) before", before.pss, "MiB"),
      plain("  memory (PSS) with all of them", after.pss, "MiB"),
      plain("  the same after a restart", restarted.pss, "MiB"),
      plain("Restart until /healthz", restart, "ms"),
      plain("Conversations made a second", (keys.length * 1000) / introducing, "/s"),
      plain("Turns a second, each of a guest who was asleep", (talkers.length * 1000) / talking, "/s"),
      ...waking,
    ],
  };
}
