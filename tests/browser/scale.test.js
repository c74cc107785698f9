// A long past does not slow the console, and a slow console does not slow a bot.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { test } from "node:test";
import { Bot } from "../support/bot.js";
import { browse } from "../support/browser.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";

/** Turns of four records each, with their two events and their row of the ledger. */
const turns = (count) => `
  CREATE TEMP TABLE turns AS
    WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < ${count})
    SELECT n, 1700000000000 + n * 1000 AS ts FROM counted;
  DELETE FROM session; DELETE FROM transcript;
  INSERT INTO transcript
    SELECT id, ts + part, json_object('id', id, 'ts', ts + part, 'turn', n, 'round', n, 'carried', json('false'),
      'record', json(replace(value, '#', n)))
    FROM (SELECT n, ts, key + 1 AS part, n * 4 - 3 + key AS id, value FROM turns, json_each('[
      {"item": {"type": "message", "role": "user", "text": "Question #"}},
      {"item": {"type": "message", "role": "assistant", "text": "Thought #"}, "maker": {"provider": "p", "model": "m"}},
      {"item": {"type": "call", "id": "c#", "name": "look", "arguments": "{}"}, "maker": {"provider": "p", "model": "m"}},
      {"item": {"type": "result", "callId": "c#", "text": "Result #", "failed": false}}]'));
  INSERT INTO events (ts, state, internal, flags, run, type, source, text)
    SELECT ts + key * 9, 2 + key * 2, 1 - key, 0, 'earlier', 'terminal.' || value, 'terminal', value || ' ' || n
    FROM turns, json_each('["line", "reply"]') ORDER BY 1;
  INSERT INTO usage (ts, body)
    SELECT ts + 1, json_object('ts', ts + 1, 'session', 'main', 'role', 'main', 'round', n) FROM turns;
  -- Nothing here searches, so the host is spared building the index.
  UPDATE meta SET value = (SELECT max(cursor) FROM events) WHERE key = 'indexed';`;

/** Gives the stream's response and, once it is resumed, what came of it. */
async function follow(t, bot) {
  const headers = { authorization: `Bearer ${bot.token}` };
  const request = http.get(`${bot.url}/api/v1/bots/main/stream`, { headers }).on("error", () => {});
  t.after(() => request.destroy());
  const [response] = await once(request, "response");
  const stream = { response, text: "" };
  response.setEncoding("utf8").on("error", () => {});
  response.pause().on("data", (text) => (stream.text += text));
  return stream;
}

test("at scale", async (t) => {
  const sqlite = need(t, "sqlite3");
  const tab = sqlite && (await browse(t));
  if (!tab) return;
  const { page, role, open, quiet } = tab;
  const bot = await Bot.prepare(t);
  const sizes = { small: 25, large: 25_000 };
  for (const name of Object.keys(sizes)) bot.write(`bots/${name}/bot.toml`, bot.read("bots/main/bot.toml"));
  await bot.start();
  await bot.stop();
  for (const [name, count] of Object.entries(sizes)) {
    execFileSync(sqlite, ["-bail", bot.path("bots", name, "data/bot.sqlite")], { input: turns(count) });
  }
  await bot.start();
  const log = role("log", "Conversation");

  /** Opens a timeline in a fresh page, and tells what that took. */
  async function opening(name) {
    await open(bot, `/bots/${name}/chat`);
    await page.reload();
    const newest = `reply ${sizes[name]}`;
    const shown = await page.waitForFunction(
      (text) => document.querySelector("[role=log]")?.textContent.endsWith(text) && performance.now(),
      newest,
    );
    const ms = Math.round(await shown.jsonValue());
    const fetched = await page.evaluate(() =>
      performance
        .getEntriesByType("resource")
        .filter((entry) => /\/(transcript|events|attempts)\?/.test(entry.name))
        .reduce((sum, entry) => sum + entry.decodedBodySize, 0),
    );
    return { ms, fetched, elements: await log.locator("*").count() };
  }

  await t.test("a timeline of 100,000 records fetches and draws about as much as one of 100", async () => {
    const [small, large] = [await opening("small"), await opening("large")];
    t.diagnostic(JSON.stringify({ small, large }));
    assert.equal((await bot.api("GET", "/bots/large/transcript?limit=1")).entries[0].id, 100_000);
    assert.ok(small.fetched > 10_000 && large.fetched < small.fetched * 1.5, `${large.fetched} bytes`);
    assert.ok(small.elements > 500 && large.elements <= small.elements, `${large.elements} elements`);
  });

  await t.test("older rows come without a gap, and leave the view where it is", async () => {
    const older = role("button", "Load older");
    await older.scrollIntoViewIfNeeded();
    const anchor = log.getByText("reply 24977", { exact: true });
    const before = await anchor.boundingBox();
    await older.click();
    await log.getByText("reply 24952", { exact: true }).waitFor();
    assert.ok(Math.abs((await anchor.boundingBox()).y - before.y) < 2);
    const replies = await role("article", "large", log).locator(".bubble").allInnerTexts();
    assert.deepEqual(
      replies,
      replies.map((_, index) => `reply ${sizes.large - replies.length + 1 + index}`),
    );

    bot.answer({ text: "Noted." });
    await bot.say("Something new", "large");
    await log.getByText("Something new").waitFor();
    assert.ok(Math.abs((await anchor.boundingBox()).y - before.y) < 2, "new rows moved the view");
    await role("button", "Latest").click();
    await role("button", "Latest").waitFor({ state: "detached" });
  });

  await t.test("a timeline that is left open lets go of its oldest rows", async () => {
    await open(bot, "/bots/small/chat");
    const oldest = log.getByText("Result 2", { exact: true });
    await oldest.waitFor();
    const calls = Array(110).fill(["absent", {}]);
    bot.answer({ calls }, { calls });
    await bot.say("Keep busy", "small");
    await role("group", "Tool call absent", log).nth(219).waitFor();
    assert.deepEqual([await oldest.count(), await log.getByText("Result 25", { exact: true }).count()], [0, 1]);
    quiet();
  });

  await t.test("a stream that is never read holds up neither the bot nor another reader", async () => {
    const [stuck, eager] = [await follow(t, bot), await follow(t, bot)];
    eager.response.resume();
    // More than the sockets' buffers take, and in steps that a reader can keep up with.
    const [steps, pieces, piece] = [10, 64, "x".repeat(12_000)];
    bot.answer(async (_, stream) => {
      for (let step = 1; step <= steps; step++) {
        for (let count = 0; count < pieces; count++) stream.text(piece);
        await until("the other reader", () => eager.text.length >= step * pieces * piece.length);
      }
    });
    const { lastTurn } = await bot.turnWith(await bot.tell("Go on at length"));
    assert.deepEqual([lastTurn.outcome, lastTurn.finalText.length], ["completed", steps * pieces * piece.length]);
    assert.ok(!eager.text.includes('"lagged"'));

    stuck.response.resume();
    await until("word of the gap", () => stuck.text.includes('"lagged"'));
  });
});
