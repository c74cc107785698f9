// One instance of a World serves all conversations. What it asks of the host within a call is that conversation's.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Bot } from "../support/bot.js";
import { Guests } from "../support/guests.js";
import { until } from "../support/host.js";
import { probe } from "../support/plugins.js";

const FAR_MS = 86_400_000;
const CANARIES = { main: "the owner's heron", ann: "Ann's finch", bob: "Bob's wren" };

const canariesIn = (value) => Object.keys(CANARIES).filter((key) => JSON.stringify(value).includes(CANARIES[key]));

test("a World that is allowed to guests and may read all history", async (t) => {
  const bot = await Bot.start(t, {
    files: { "plugins/probe.wasm": probe("grants.history = true") },
    worlds: { probe: { approved: ["history"], guests: true } },
  });
  const guests = new Guests(bot);
  const cursors = {};
  for (const [conversation, text] of Object.entries(CANARIES))
    cursors[conversation] = await bot.act("probe", { op: "push", conversation, text, storeOnly: true });
  await bot.act("probe", { op: "timer", id: "the owner's", ms: FAR_MS });
  const whereStored = async (text) => {
    const found = await until(text, async () => (await bot.events()).find((event) => event.text.startsWith(text)));
    return [found.conversation, found.text];
  };

  await t.test("is told whose call it serves", async () => {
    assert.deepEqual(await guests.act("ann", [{ op: "of-call" }, { op: "is-main" }]), [["ann"], true]);
    assert.equal(await bot.act("probe", { op: "of-call" }), "owner");
  });

  await t.test("reads only the caller's history, also after waiting while another call ran", async () => {
    const reads = Object.values(cursors).flatMap((cursor) => ["get-event", "around"].map((op) => ({ op, cursor })));
    const meeting = (own, other) => [
      { op: "note", text: `${own} is here` },
      { op: "await", text: `${other} is here` },
      { op: "sleep", ms: 20 },
      [...reads, { op: "range" }],
      { op: "grep", text: "'s " },
    ];

    const [ann, bob] = await Promise.all([
      guests.act("ann", meeting("ann", "bob")),
      guests.act("bob", meeting("bob", "ann")),
    ]);

    assert.deepEqual([canariesIn(ann), ann.at(-1)], [["ann"], [cursors.ann]]);
    assert.deepEqual([canariesIn(bob), bob.at(-1)], [["bob"], [cursors.bob]]);
  });

  await t.test("pushes to the caller, and to the owner from work that outlasts the call", async () => {
    const afterwards = [
      { op: "await", text: "the call is over" },
      { op: "push", text: "pushed later", storeOnly: true },
    ];
    await guests.act("ann", [
      { op: "push", text: "pushed within", storeOnly: true },
      { op: "spawn", step: afterwards },
    ]);
    await bot.act("probe", { op: "note", text: "the call is over" });

    assert.equal((await whereStored("pushed within"))[0], "probe:ann");
    assert.equal((await whereStored("pushed later"))[0], "main");
  });

  await t.test("sets, lists and cancels only the caller's timers", async () => {
    const [, ...seen] = await guests.act("ann", [
      { op: "timer", id: "Ann's", ms: FAR_MS },
      { op: "timers" },
      { op: "cancel-timer", id: "the owner's" },
    ]);

    assert.deepEqual(seen, [["Ann's"], false]);
    assert.deepEqual(await guests.act("bob", [{ op: "timers" }, { op: "clear-timers" }]), [[], 0]);
    assert.deepEqual(await bot.act("probe", { op: "timers" }), ["the owner's"]);
  });

  await t.test("serves a guest's timer and deferred event within that conversation", async () => {
    const then = [{ op: "sleep", ms: 1 }, { op: "range" }, { op: "timers" }];
    await guests.act("bob", [
      { op: "timer", id: "soon", text: "rang with", then },
      { op: "defer", text: "rendered with", then, trigger: "flush" },
    ]);

    for (const start of ["rang with", "rendered with"]) {
      const [conversation, text] = await whereStored(start);
      assert.deepEqual([conversation, canariesIn(text)], ["probe:bob", ["bob"]]);
      assert.doesNotMatch(text, /the owner's/);
    }
  });

  await t.test("does not tell a guest why it crashed, and what it logged for them is erased with them", async () => {
    const saying = (who) => ["log", "print"].map((op) => ({ op, text: `${op} of ${who}` }));
    const logged = async () => JSON.stringify(await bot.api("GET", "/logs?limit=1000"));
    await bot.act("probe", saying("the owner"));
    await guests.act("cem", [{ op: "sleep", ms: 1 }, ...saying("Cem")]);
    const bystander = guests.call("ann", "act", { steps: [{ op: "note", text: "waiting" }, { op: "hang" }] });
    await bot.noted("probe", /^waiting$/);

    await guests.call("cem", "act", { op: "panic", text: "panic of Cem" });

    assert.match(await bystander, /has failed/);
    assert.doesNotMatch(await bystander, /Cem/);
    await until("the restart to be logged", async () => /restarted in [^"]*panic of Cem/.test(await logged()));
    for (const line of ["log of Cem", "print of Cem"]) assert.ok((await logged()).includes(line), line);
    await bot.api("DELETE", "/bots/main/conversations/probe:cem");
    assert.doesNotMatch(await logged(), /of Cem/);
    for (const line of ["log of the owner", "print of the owner"]) assert.ok((await logged()).includes(line), line);
  });
});
