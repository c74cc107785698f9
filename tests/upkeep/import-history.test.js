import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { fails } from "../support/expect.js";
import { Host } from "../support/host.js";
import { scratch } from "../support/peers.js";
import { EVENTS, charge, event, exported, importInto, imported, jsonLines, remarked, usageRow } from "./support.js";

const LONG = "长".repeat(30_000);
const PICTURE = { handle: "log:0a1b.png", mime: "image/png", fallbackText: "a cat" };
const at = (day) => `2020-03-0${day}T09:00:00.000+08:00`;

const FILES = {
  // The clock was wrong, so the run with the later name came first.
  "data/runs/r-20300101-000000-bbbb/events.jsonl":
    jsonLines(
      event(1, { senderKey: "ann", meta: { room: 3 }, tags: ["snapshot"], mood: "new key" }),
      "",
      event(2, { text: "Cut \ud83d, whole 🙂, written \\ud83d" }),
      event(5, { text: LONG }),
      event(6, { ts: "2020-02-29T20:00:00.000-05:00" }),
      "not JSON",
    ) + '{"cursor": 7, "type": "chat.mess',
  [EVENTS]: jsonLines(
    event(6, { text: "The second six." }),
    event(7, { text: "Look\n[blob log:0a1b.png] a cat", blobs: [PICTURE] }),
    event(8, { contextDelivery: "archive-only" }),
    event(9, { ts: "yesterday" }),
  ),
  [`${EVENTS}.tmp`]: jsonLines(event(99)),
  "data/runs/r-20200302-090000-cccc/log.jsonl": "",
  "data/media/0a1b.png": "the picture",
  "data/media/0a1b.png.tmp": "the pic",
  "data/core-state.json": { lastDeliveredCursor: 9 },
  "data/usage.jsonl": [
    usageRow({ recordId: "a", ts: at(3), attempt: { id: "x", outcome: "completed", charges: [charge(0.25)] } }),
    usageRow({ recordId: "a", promptTokens: 9000 }),
    usageRow({ attempt: { id: "b", outcome: "completed" }, status: 200, failedAfterMs: 70 }),
    usageRow({ attempt: { id: "b", outcome: "completed" }, promptTokens: 9000 }),
    usageRow({ ts: at(2), outcome: "failed", attempt: { id: "c", outcome: "failed", status: 500 } }),
    usageRow({ ts: at(2), role: "worlds.voice", charges: [charge(0.5)] }),
    usageRow({ ts: at(2), role: "worlds.voice" }),
  ]
    .map((row) => `\n${JSON.stringify(row)}\n`)
    .join(""),
};

test("events and usage, as real deployments hold them", async (t) => {
  const { host, report } = await imported(t, FILES);
  const out = await exported(t, host);
  await host.start();
  const events = await host.events({ source: "chat" });
  const numbered = Object.fromEntries(events.map((event) => [event.cursor, event]));
  const usage = await host.api("GET", "/bots/main/usage?bucket=day&currency=USD&to=2020-12-31");

  await t.test("gaps stay, runs go by first cursor, and a repeated cursor is renumbered", () => {
    assert.deepEqual(
      events.map(({ cursor }) => cursor),
      [1, 2, 5, 6, 7, 8, 9],
    );
    assert.deepEqual([numbered[6].text, numbered[9].text], ["Line 6.", "The second six."]);
    assert.deepEqual(remarked(report, /cursor was taken/), ["6 of r-20200301-090000-aaaa is now 9"]);
  });

  await t.test("what cannot be read is reported with its line, and a blank line is not", () => {
    assert.match(remarked(report, /torn/).join(), /^data\/runs\/r-2030\S+, line 7$/);
    assert.match(remarked(report, /unreadable/).join(), /^data\/runs\/r-2030\S+, line 6: [^,]+$/);
    assert.deepEqual(remarked(report, /no valid cursor or time/), [`${EVENTS}, line 4`]);
    assert.deepEqual(remarked(report, /temporary/), ["media/0a1b.png.tmp"]);
  });

  await t.test("only a lone surrogate is replaced, and a long line is whole", () => {
    assert.equal(numbered[2].text, "Cut \uFFFD, whole 🙂, written \\ud83d");
    assert.equal(remarked(report, /surrogate/).length, 1);
    assert.equal(numbered[5].text, LONG);
  });

  await t.test("a time keeps its instant, and is shown in Cortico's default zone", () => {
    assert.equal(numbered[6].ts, at(1));
  });

  await t.test("a missing contextDelivery means deliver", () => {
    assert.deepEqual([numbered[1].contextDelivery, numbered[8].contextDelivery], ["deliver", "archive-only"]);
  });

  await t.test("an attachment is served, and its line is not added again", async () => {
    assert.equal(numbered[7].text, "Look\n[blob log:0a1b.png] a cat");
    const { body, headers } = await host.request("GET", "/bots/main/attachments/log:0a1b.png");
    assert.deepEqual([body, headers.get("content-type")], ["the picture", "image/png"]);
  });

  await t.test("the events can be filtered and searched", async () => {
    assert.deepEqual(await host.events({ senderKey: "ann" }), [numbered[1]]);
    const { hits } = await host.api("GET", "/bots/main/events/grep?keyword=SECOND%20SIX");
    assert.deepEqual(
      hits.map(({ hitCursor }) => hitCursor),
      [9],
    );
  });

  await t.test("of usage rows with one id the first wins, in any order of time", () => {
    const days = usage.series.map(({ bucket, calls, promptTokens }) => [bucket, calls, promptTokens]);
    assert.deepEqual(days, [
      ["2020-03-01", 1, 100],
      ["2020-03-02", 3, 300],
      ["2020-03-03", 1, 100],
    ]);
    assert.equal(remarked(report, /repeat an earlier/).length, 2);
  });

  await t.test("a status does not make a call a failure, and a World's charges count", () => {
    assert.deepEqual([usage.failed.calls, usage.totals.cost], [1, 0.75]);
    assert.equal(usage.byWorld.find(({ key }) => key === "voice").cost, 0.5);
  });

  await t.test("an export gives back the envelope, with keys that Insula does not know", () => {
    const given = event(1, { senderKey: "ann", meta: { room: 3 }, tags: ["snapshot"], mood: "new key" });
    assert.deepEqual(out.events[0], { ...given, run: "r-20300101-000000-bbbb", contextDelivery: "deliver" });
    assert.equal(fs.readFileSync(`${out.directory}/data/media/0a1b.png`, "utf8"), "the picture");
  });

  await t.test("an import of the export answers the same", async (t) => {
    const again = new Host(t);
    await importInto(again, out.directory);
    await again.start();
    assert.deepEqual(await again.events({ source: "chat" }), events);
    assert.deepEqual(await again.api("GET", "/bots/main/usage?bucket=day&currency=USD&to=2020-12-31"), usage);
  });

  await t.test("a running bot can be exported, but not over other files", async (t) => {
    await host.say("Said after the move");
    assert.ok((await exported(t, host)).events.some(({ text }) => text.includes("Said after the move")));
    await fails(host, ["export", out.directory], /not an empty directory/);
  });

  await t.test("a chat World that is mounted after an import keeps one mind, unless it is told otherwise", async () => {
    assert.deepEqual(remarked(report, /one mind/), ['conversations = "shared"']);
    for (const [config, conversations] of [
      [{}, "shared"],
      [{ conversations: "separate" }, "separate"],
    ]) {
      await host.mount("onebot", { config, secrets: { token: "a-token-for-the-socket" } });
      assert.equal((await host.api("GET", "/bots/main/worlds/onebot")).config.conversations, conversations);
      await host.cli(["world", "unmount", "onebot"]);
    }
  });

  await t.test("an export leaves guests out and counts them", async (t) => {
    const token = "a-token-for-the-hook";
    await host.mount("webhook", { secrets: { token } });
    const messages = ["ann", "bo", undefined].map((key) => ({ text: `Said by ${key ?? "a feed"}`, conversation: key }));
    const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(messages) };
    assert.equal((await fetch(`${host.url}/hooks/main/webhook`, request)).status, 202);

    const said = (await exported(t, host)).events.flatMap(({ text }) => text.match(/Said by [a-z ]+/) ?? []);
    assert.deepEqual(said, ["Said by a feed"]);
    const { stdout } = await host.cli(["export", scratch(t)]);
    assert.match(stdout, /guests' conversations were left out, with their usage \(2\)/);
  });
});

test("logs longer than one transaction come over whole, with progress", async (t) => {
  const cursors = Array.from({ length: 5003 }, (_, index) => index + 1);
  const { host, source } = await imported(t, {
    [EVENTS]: jsonLines(...cursors.map((cursor) => event(cursor))),
    "data/usage.jsonl": jsonLines(...[...cursors, 1].map((round) => usageRow({ recordId: `r${round}`, round }))),
  });
  const { events, usage } = await exported(t, host);
  assert.deepEqual(
    events.map(({ cursor }) => cursor),
    cursors,
  );
  assert.deepEqual(
    usage.map(({ round }) => round),
    cursors,
  );
  const { stdout, stderr } = await host.cli(["import", "cortico", source, "--bot", "second"]);
  assert.match(stderr, /events: 75%\nevents: 100%\n[^]*usage: 100%/);
  assert.match(stdout, /Imported the bot second:\n +5003 events\n/);
});
