// What it costs a message that whoever it is for was asleep.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { median, p95, plain } from "./figures.js";

export const SLEEP_AFTER_SECONDS = 1;
/** Enough for a turn to end, and too little for falling asleep. */
const PAUSE_MS = 200;

/** Gives the milliseconds until the model has the message, in a request that must also hold `earlier`. */
export async function timeMessage(model, send, earlier, text = `Message ${randomUUID()}`) {
  const arrival = model.arrivalOf(text);
  const sent = performance.now();
  const [{ at, body }] = await Promise.all([arrival, send(text)]);
  assert.ok(body.includes(earlier), `the request with "${text}" has lost "${earlier}"`);
  return at - sent;
}

/** Sends each of the `{ send, earlier, isAsleep }` one message while it sleeps, and another while it is awake. */
export async function wakingFigures(model, targets, goal) {
  const [asleep, awake] = [[], []];
  for (const { send, earlier, isAsleep } of targets) {
    for (const times of [asleep, awake]) {
      assert.equal(await isAsleep(), times === asleep, "a message would be timed in the wrong state");
      await delay(PAUSE_MS);
      times.push(await timeMessage(model, send, earlier));
    }
  }
  return [
    plain("Waking adds, from webhook to model request", median(asleep) - median(awake), "ms", goal),
    plain("  asleep, median", median(asleep), "ms"),
    plain("  asleep, 95th percentile", p95(asleep), "ms"),
    plain("  awake, median", median(awake), "ms"),
  ];
}

/** Does `work` for each item, so many at once. */
export async function sideBySide(atOnce, items, work) {
  const waiting = items.values();
  const takeTurns = async () => {
    for (const item of waiting) await work(item);
  };
  await Promise.all(Array.from({ length: atOnce }, takeTurns));
}
