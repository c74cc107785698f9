// Queries on a long history, and appending to one, beside Cortico's code.

import assert from "node:assert/strict";
import { median, repeat, versus } from "../support/figures.js";
import { Home } from "../support/home.js";
import { Host } from "../support/host.js";
import { InstantModel } from "../support/instant-model.js";
import { footprint } from "../support/machine.js";
import { answers, copyImportedHome, sample } from "../support/prepared.js";
import { figuresOf, innerFigures, progress } from "../support/programs.js";
import { ABSENT_WORD, chatEvents, RARE_WORD, SENDER } from "../support/sample.js";
import { digits } from "../support/tables.js";

const CLIENT_WARM_UP = 500;
const WEBHOOK_LIST = 1000;

/** Each has a route, and `reduce` makes of its answer what should equal `expected`. In the order of asking. */
function queriesFor({ sender, hits, days }, events) {
  const neighbours = (hit) => [-2, -1, 0, 1, 2].map((step) => hit + step).filter((at) => at >= 1 && at <= events);
  const cursors = (answer) => answer.events.map((event) => event.cursor);
  const search = (word, keyword = word) => ({
    route: `events/grep?${new URLSearchParams({ keyword, context: 2, limit: 20 })}`,
    reduce: (answer) => answer.hits.map((hit) => [hit.hitCursor, cursors(hit)]),
    expected: hits[word].map((hit) => [hit, neighbours(hit)]),
  });
  const sampled = ({ series }) => series.filter(({ bucket }) => bucket in days);
  return {
    sender: { route: `events?senderKey=${SENDER}&limit=50`, reduce: cursors, expected: sender.slice(-50) },
    rare: search(RARE_WORD),
    absent: search(ABSENT_WORD),
    usage: {
      route: "usage?bucket=day",
      reduce: (answer) => Object.fromEntries(sampled(answer).map((day) => [day.bucket, [day.calls, day.promptTokens]])),
      expected: days,
    },
    // Not reported. Without it, a search for two characters that never found anything would pass.
    short: search(RARE_WORD, "-h"),
  };
}

/** Asks each query once, and gives the times by name. */
async function askAll(host, queries) {
  const times = {};
  for (const [name, { route, reduce, expected }] of Object.entries(queries)) {
    const { json, ms } = await host.timed("GET", `/api/v1/bots/main/${route}`);
    try {
      assert.deepEqual(reduce(json), expected);
    } catch (error) {
      throw new Error(`the answer to ${route} is wrong: ${error.message}`);
    }
    times[name] = ms;
  }
  return times;
}

function medians(rounds) {
  return Object.fromEntries(Object.keys(rounds[0]).map((name) => [name, median(rounds.map((round) => round[name]))]));
}

async function timeQueries(bench) {
  const queries = queriesFor(await answers(bench), bench.events);
  const host = new Host(bench, new Home(bench));
  await copyImportedHome(bench, host.home.directory);
  await host.start();
  await repeat(CLIENT_WARM_UP, () => host.exchange("GET", "/healthz"));
  const first = await repeat(bench.repeats, async () => {
    await host.restart();
    return askAll(host, queries);
  });
  const later = await repeat(bench.repeats, () => askAll(host, queries));
  const { rss } = footprint(host.pid);
  await host.stop();
  return { first: medians(first), later: medians(later), rss };
}

/** Events a second through the webhook World of a paused bot, each list sent once the one before is on disk. */
async function webhookRate(bench) {
  const messages = [...chatEvents(bench.appends)].map(({ text, senderKey }) => ({ text, sender: senderKey }));
  const lists = [];
  for (let at = 0; at < messages.length; at += WEBHOOK_LIST)
    lists.push(JSON.stringify(messages.slice(at, at + WEBHOOK_LIST)));
  const model = await InstantModel.start(bench.scope);
  const host = new Host(bench, new Home(bench).furnish(model, { mount: "events_per_minute = 100_000_000" }));
  await host.start();
  await host.api("POST", "/bots/main/pause");

  const stored = new Set();
  const began = performance.now();
  for (const list of lists) {
    for (const cursor of (await host.timed("POST", "/hooks/main/webhook", list)).json.cursors) stored.add(cursor);
  }
  const seconds = (performance.now() - began) / 1000;

  assert.equal(stored.size, messages.length, "the webhook did not give each event a cursor of its own");
  const { events } = await host.api("GET", "/bots/main/events?source=webhook&limit=1");
  assert.equal(events[0].text, messages.at(-1).text, "the webhook's last event was not stored");
  await host.stop();
  return messages.length / seconds;
}

async function storeRates(bench, baseline) {
  const ours = await innerFigures(
    bench,
    ["append", "--events", bench.appends],
    ["batch", "perSecond", "perSecondIndexed"],
  );
  return [
    versus(`Events appended, synced in batches of ${digits(ours.batch)}`, ours.perSecond, "/s", baseline, 1),
    versus("  and indexed for search", ours.perSecondIndexed, "/s", baseline),
  ];
}

async function cortico(bench) {
  const words = ["bench", await sample(bench)];
  progress("running Cortico's baseline");
  return figuresOf(bench.scope, bench.cortico, words, (json) => ({
    senderFirst: json.last_50_by_sender_cold_ms,
    sender: json.last_50_by_sender_warm_ms,
    rare: json.grep_rare_warm_ms,
    absent: json.grep_absent_two_cjk_warm_ms,
    usage: json.usage_by_day_ms,
    rss: json.rss_mib,
    append: json.append_per_s_unsynced,
  }));
}

export async function measure(bench) {
  const { first, later, rss } = await timeQueries(bench);
  const throughWebhook = await webhookRate(bench);
  const theirs = bench.cortico ? await cortico(bench) : {};
  const repeated = (work, name, gain) => [
    versus(work, later[name], "ms", theirs[name], gain),
    versus("  the first time after start", first[name], "ms", theirs[name]),
  ];
  return {
    about: `${digits(bench.events)} events and ${digits(bench.rows)} usage rows`,
    baseline: "Cortico",
    figures: [
      versus("Last 50 events of a sender, first query after start", first.sender, "ms", theirs.senderFirst, 300),
      versus("  asked again", later.sender, "ms", theirs.sender),
      ...repeated("Search for a rare word", "rare", 30),
      ...repeated("Search for two Chinese characters that never occur", "absent", 5),
      ...repeated("Usage report by day", "usage", 100),
      versus("Memory after those queries (RSS)", rss, "MiB", theirs.rss, 12),
      ...(bench.inner ? await storeRates(bench, theirs.append) : []),
      versus(`Events through the webhook, in lists of ${digits(WEBHOOK_LIST)}`, throughWebhook, "/s", theirs.append),
    ],
  };
}
