// Writes a Cortico deployment of made-up chat and usage, the same each time.

import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";

/** What the queries ask for. A baseline's sample has the same. */
export const SENDER = "user7";
export const RARE_WORD = "needle-in-haystack";
export const ABSENT_WORD = "鲸鱼";
export const TIMEZONE = "Asia/Shanghai";

const FIRST_DAY = Date.UTC(2026, 0, 1);
const DAYS = 120;
const SENDERS = 500;
const VOCABULARY = 20_000;
const RARE_HITS = 5;
const OTHER_SCRIPTS = ["早上好", "明天见", "我们去吃鱼", "Straße", "déjà", "Спасибо", "👍"];
const MODELS = [{ model: "large", currency: "USD" }, { model: "medium", currency: "CNY" }, { model: "small" }];

/** Lehmer's generator. `below(n)` gives a whole number under n. */
function seeded(state) {
  return (bound) => {
    state = (state * 48_271) % 0x7fffffff;
    return Math.floor((state / 0x7fffffff) * bound);
  };
}

/** The time that is this far through the sample, as the zone's clocks show it. */
function timeAt(share) {
  return `${new Date(FIRST_DAY + share * DAYS * 86_400_000).toISOString().slice(0, -1)}+08:00`;
}

export function* chatEvents(count) {
  const below = seeded(20_260_101);
  const several = (length, make) => Array.from({ length }, make);
  const vocabulary = several(VOCABULARY, () => several(2 + below(8), () => (10 + below(26)).toString(36)).join(""));
  const rare = new Set(several(RARE_HITS, (_, hit) => Math.ceil(((hit + 0.5) * count) / RARE_HITS)));
  for (let cursor = 1; cursor <= count; cursor++) {
    // The first words of the vocabulary are the commonest.
    const words = several(4 + below(20), () => vocabulary[below(1 + below(VOCABULARY))]);
    if (cursor % 8 === 0) words.push(OTHER_SCRIPTS[below(OTHER_SCRIPTS.length)]);
    if (rare.has(cursor)) words.push(RARE_WORD.toUpperCase());
    const senderKey = `user${below(SENDERS)}`;
    const source = ["feed", "game"][below(5)] ?? "chat";
    const text = `${senderKey}: ${words.join(" ")}`;
    const ts = timeAt((cursor - 1) / count);
    yield {
      cursor,
      ts,
      type: `${source}.message`,
      source,
      origin: "external",
      senderKey,
      text,
      meta: { room: below(6) },
    };
  }
}

function charge(amount, currency) {
  const lines = [{ meter: "output", amount }];
  return { quote: { currency, basis: "marginal" }, amount, knownAmount: amount, missing: [], lines };
}

function* usageRows(count) {
  const below = seeded(20_260_430);
  for (let row = 0; row < count; row++) {
    const { model, currency } = MODELS[below(MODELS.length)];
    const role = below(4) === 0 ? "tidy" : "main";
    const [cacheHitTokens, cacheMissTokens, completionTokens] = [below(30_000), below(30_000), 1 + below(900)];
    yield {
      recordId: `row-${row}`,
      ts: timeAt(row / count),
      sessionId: role,
      role,
      model,
      promptTokens: cacheHitTokens + cacheMissTokens,
      cacheHitTokens,
      cacheMissTokens,
      completionTokens,
      outcome: below(20) === 0 ? "failed" : undefined,
      charges: currency ? [charge(completionTokens / 100_000, currency)] : [],
    };
  }
}

export async function writeSample(directory, events, rows) {
  const files = {
    "data/runs/r-20260101-000000-0000/events.jsonl": chatEvents(events),
    "data/usage.jsonl": usageRows(rows),
    "config.json": [{ timezone: TIMEZONE }],
    "deployment.json": [{}],
  };
  for (const [name, objects] of Object.entries(files)) {
    const file = path.join(directory, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    const lines = function* () {
      for (const object of objects) yield `${JSON.stringify(object)}\n`;
    };
    await pipeline(lines, fs.createWriteStream(file));
  }
}
