// The API, for a bot that has no guests yet.

import assert from "node:assert/strict";
import { calling } from "../support/bot.js";
import { isProblem } from "../support/expect.js";
import { until } from "../support/host.js";
import { textOf } from "../support/requests.js";

const ids = ({ conversations }) => conversations.map(({ id }) => id);

/** Gives a list that grows by the stream's messages. */
async function follow(t, bot, query) {
  const [messages, leaving] = [[], new AbortController()];
  const request = { headers: { authorization: `Bearer ${bot.token}` }, signal: leaving.signal };
  const { body } = await fetch(`${bot.url}/api/v1/bots/main/stream${query}`, request);
  let unfinished = "";
  const write = (text) => {
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop();
    messages.push(...lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5))));
  };
  const reading = body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
  reading.catch(() => "it ends by being left");
  t.after(() => leaving.abort());
  return messages;
}

export async function routes(t, bot) {
  await t.test("the list has `main` and then the last to be active, by pages and by search", async () => {
    for (const who of ["ann", "Bob B/é", "cy", "ann"]) await bot.turnIn(who, `Hello from ${who}.`);
    const all = ["main", "webhook:ann", "webhook:cy", "webhook:Bob~20B~2F~C3~A9"];
    const whole = await bot.get("conversations");
    assert.deepEqual([ids(whole), whole.next], [all, undefined]);
    const { awake, activity, paused, tokens, cost, linked } = whole.conversations[1];
    assert.deepEqual(
      { awake, activity, paused, tokens, cost, linked },
      {
        awake: true,
        activity: "idle",
        paused: false,
        tokens: 3000,
        cost: [{ currency: "USD", amount: 0.004 }],
        linked: [],
      },
    );

    for (const limit of [1, 3]) {
      const paged = [];
      for (let page = {}; paged.length === 0 || page.next; paged.push(...ids(page))) {
        page = await bot.get(
          `conversations?${new URLSearchParams({ limit, ...(page.next && { before: page.next }) })}`,
        );
      }
      assert.deepEqual(paged, all);
    }
    assert.deepEqual(ids(await bot.get("conversations?q=bob%20b")), [all[3]]);
    assert.deepEqual(ids(await bot.get("conversations?q=%25")), []);
    isProblem(await bot.request("GET", "/bots/main/conversations?before=soon"), 400, /before/);
    assert.equal((await bot.row(all[3])).held.events, (await bot.eventsOf(all[3])).length);
    assert.equal((await bot.status()).awakeGuests, 3);
  });

  await t.test("one that does not exist is not found, and asking does not make it", async () => {
    const asked = ["", "/events", "/transcript", "/usage", "/memory", "/stream"].map((route) => ["GET", route]);
    const requests = [
      ...[...asked, ["POST", "/pause"]].map(([method, route]) => [method, `${route}?conversation=webhook:nobody`]),
      ["PUT", "/memory/file?path=a.md&conversation=webhook:nobody", "Text"],
      ["GET", "/conversations/webhook:nobody/export"],
      ["DELETE", "/conversations/webhook:nobody"],
      ["POST", "/conversations/webhook:nobody/messages", { text: "Hello?" }],
      ["PUT", "/conversations/webhook:ann/link", { into: "webhook:nobody" }],
    ];
    for (const [method, route, body] of requests) {
      const answer = await bot.request(method, `/bots/main${route}`, body);
      isProblem(answer, 404, /no conversation webhook:nobody.*insula conversation list/);
    }
    isProblem(await bot.request("DELETE", "/bots/main/conversations/main"), 400, /main/);
    assert.equal((await bot.get("conversations")).conversations.length, 4);
  });

  await t.test("events cover all unless one is named, and a session's routes are about `main`", async () => {
    const hits = async (query) => (await bot.get(`events/grep?keyword=hello&context=5${query}`)).hits;
    assert.equal((await hits("")).length, 4);
    const own = await hits("&conversation=webhook:ann");
    assert.deepEqual(
      new Set(own.flatMap((hit) => hit.events).map((event) => event.conversation)),
      new Set(["webhook:ann"]),
    );
    assert.equal(own.length, 2);

    for (const [route, rows] of [
      ["turns", "turns"],
      ["tool-log", "calls"],
    ]) {
      assert.deepEqual([(await bot.get(route))[rows].length, (await bot.in("ann", "GET", route))[rows].length], [0, 2]);
    }
    assert.doesNotMatch(JSON.stringify(await bot.get("transcript")), /Hello from/);
    const { entries } = await bot.in("cy", "GET", "transcript");
    const request = await bot.in("cy", "GET", `rounds/${entries.findLast((entry) => entry.round).round}`);
    assert.deepEqual([request.conversation, request.attempt.conversation], ["webhook:cy", "webhook:cy"]);
    assert.deepEqual(request.body, await bot.requestWith("Hello from cy."));
  });

  await t.test("a stream has the output of its own conversation and of that one's forks", async (t) => {
    const [own, guest] = [await follow(t, bot, ""), await follow(t, bot, "?conversation=webhook:ann")];
    const said = (messages) => messages.filter(({ type }) => /text/.test(type)).map(({ text }) => text);
    for (const who of ["cy", "ann", "main"]) {
      const thinking = { text: `For ${who}.`, ...calling("act_ends", { op: "think", text: "Think." }) };
      await bot.turnIn(who, "Speak.", thinking, { text: `Thought for ${who}.` });
    }
    await until("the last of them", () => said(own).includes("Thought for main."));
    assert.deepEqual(said(own), ["For main.", "Thought for main."]);
    assert.deepEqual(said(guest), ["For ann.", "Thought for ann."]);
  });

  await t.test("a guest's Memory, timers, attachments and session are changed apart from the others'", async () => {
    await bot.in("ann", "PUT", "memory/file?path=likes.md", "Tea.");
    const picture = ["act", { op: "push", text: "A picture.", image: "of a hive", storeOnly: true }];
    const calls = [["memory_read", { path: "likes.md" }], ["alarm_set", { note: "Tea", in_minutes: 600 }], picture];
    assert.match((await bot.callsIn("ann", calls)).results[0], /Tea\./);
    assert.equal((await bot.in("ann", "GET", "memory/history")).versions.length, 1);
    isProblem(await bot.request("GET", "/bots/main/memory/file?path=likes.md"), 404);
    isProblem(await bot.request("PUT", "/bots/main/memory/file?path=shared/a.md&conversation=webhook:ann", "A"), 403);

    const [{ handle }] = (await bot.eventsOf("ann", { source: "probe" }))[0].blobs;
    assert.equal(await bot.in("ann", "GET", `attachments/${handle}`), "of a hive");
    isProblem(await bot.request("GET", `/bots/main/attachments/${handle}?conversation=webhook:cy`), 404);

    const [timer] = (await bot.in("ann", "GET", "timers")).timers;
    isProblem(await bot.request("DELETE", `/bots/main/timers/persona/${timer.id}`), 404);
    await bot.in("ann", "DELETE", `timers/persona/${timer.id}`);
    assert.deepEqual((await bot.in("ann", "GET", "timers")).timers, []);

    await bot.in("ann", "POST", "clear");
    assert.doesNotMatch(textOf((await bot.turnIn("ann", "Again."))[0]), /Hello from/);
    assert.match(textOf((await bot.turnIn("cy", "Again."))[0]), /Hello from cy/);
  });

  await t.test("the settings for conversations are saved one by one, within their ranges", async () => {
    const { conversations: before } = await bot.get("settings");
    assert.deepEqual((await bot.setConversations({ turnsAtOnce: 3 })).conversations, { ...before, turnsAtOnce: 3 });
    assert.match(bot.read("bots/main/bot.toml"), /turns_at_once = 3/);
    const ranges = (await bot.api("GET", "/openapi.json"))["x-limits"].conversations;
    for (const [key, { usual, max }] of Object.entries(ranges)) {
      assert.equal(before[key], usual);
      const answer = await bot.request("PUT", "/bots/main/settings", { conversations: { [key]: max + 1 } });
      isProblem(answer, 400, new RegExp(`to ${max}`));
    }
  });
}
