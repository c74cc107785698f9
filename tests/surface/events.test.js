import assert from "node:assert/strict";
import { test } from "node:test";
import { works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { bare } from "../support/wire.js";

const texts = (events) => events.map(({ text }) => text);

test("the event history", async (t) => {
  const host = await Host.start(t);
  await host.mount("webhook", { secrets: { token: "key" } });
  await host.api("POST", "/bots/main/pause");
  const lines = ["Äpfel", "100% done", "今天天气很好", "more äpfel", "the last"];
  const messages = lines.map((text, index) => ({ text, sender: index % 2 ? "bo" : "al" }));
  const posted = await bare(
    host,
    "POST",
    "/hooks/main/webhook",
    { authorization: "Bearer key" },
    JSON.stringify(messages),
  );
  const { cursors } = posted.body;
  const range = async (query) => texts(await host.events({ source: "webhook", ...query }));
  const grep = async (query) => (await host.api("GET", `/bots/main/events/grep?${new URLSearchParams(query)}`)).hits;

  await t.test("is paged from the newest, by cursor", async () => {
    assert.deepEqual(await range({ limit: 2 }), lines.slice(3));
    assert.deepEqual(await range({ limit: 2, toCursor: cursors[3] - 1 }), lines.slice(1, 3));
    const around = await host.api("GET", `/bots/main/events/around?cursor=${cursors[2]}&before=1&after=2`);
    assert.deepEqual(texts(around.events), lines.slice(1));
  });

  await t.test("is filtered by sender, origin and time", async () => {
    assert.deepEqual(await range({ senderKey: "bo" }), [lines[1], lines[3]]);
    assert.deepEqual(await range({ origin: "internal" }), []);
    assert.deepEqual(await range({ toTs: "2020-01-01" }), []);
    assert.deepEqual(await range({ fromTs: "2020-01-01T10:00" }), lines);
  });

  await t.test("is searched for literal text, in any case and script", async () => {
    const found = async (keyword) => (await grep({ keyword, source: "webhook" })).map(({ hitCursor }) => hitCursor);
    assert.deepEqual(await found("ÄPFEL"), [cursors[0], cursors[3]]);
    assert.deepEqual(await found("%"), [cursors[1]]);
    assert.deepEqual(await found("天气"), [cursors[2]]);
    assert.deepEqual(texts((await grep({ keyword: "天气", context: 1 }))[0].events), lines.slice(1, 4));
  });

  await t.test("is printed by `events` and `events grep`", async () => {
    assert.match(
      await works(host, ["events", "--sender", "bo", "--limit", "1"]),
      /^\d+ [\d-]+ [\d:]+ \[webhook\] more äpfel\n$/,
    );
    assert.match(await works(host, ["events", "grep", "LAST", "--context", "1"]), /more äpfel\n.*the last/);
    assert.equal(await works(host, ["events", "grep", "plums"]), "No events match.\n");
  });

  await t.test("gives an attachment back, in a form that cannot run in the console", async () => {
    const attachments = [{ mime: "text/html", name: "page.html", data: btoa("<p>Hello</p>") }];
    await host.api("POST", "/bots/main/chat", { text: "Look", attachments });
    const [{ handle }] = (await host.events({ source: "terminal" })).at(-1).blobs;
    const { body, headers } = await host.request("GET", `/bots/main/attachments/${encodeURIComponent(handle)}`);
    assert.equal(body, "<p>Hello</p>");
    assert.match(headers.get("content-security-policy"), /^sandbox/);
  });

  await t.test("can lose the current run and keep earlier ones, and uses no cursor twice", async () => {
    await host.stop();
    await host.start();
    const chat = async (text) => (await host.api("POST", "/bots/main/chat", { text })).cursor;
    const deleted = await chat("By mistake");
    await host.api("DELETE", "/bots/main/events/current-run");
    assert.deepEqual(await grep({ keyword: "By mistake" }), []);
    assert.deepEqual(await range(), lines);
    assert.ok((await chat("On purpose")) > deleted);
  });
});
