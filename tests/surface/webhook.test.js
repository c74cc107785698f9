import assert from "node:assert/strict";
import { test } from "node:test";
import { isProblem, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { bare } from "../support/wire.js";

test("the webhook World", async (t) => {
  const host = await Host.start(t);
  await host.mount("webhook", { secrets: { token: "for-senders" } });
  const post = (body, token = "for-senders", route = "/hooks/main/webhook") => {
    const isRaw = typeof body === "string" || Buffer.isBuffer(body);
    return bare(
      host,
      "POST",
      route,
      token ? { authorization: `Bearer ${token}` } : {},
      isRaw ? body : JSON.stringify(body),
    );
  };
  const stored = () => host.events({ source: "webhook" });
  const eventOf = async (body) => {
    const answer = await post(body);
    assert.equal(answer.status, 202, JSON.stringify(answer.body));
    return (await stored()).find(({ cursor }) => cursor === answer.body.cursor);
  };

  await t.test("stores a message with its sender, and wakes the bot", async () => {
    const event = await eventOf({ text: "构建 passed", sender: "ci", trigger: "flush" });
    assert.deepEqual([event.text, event.senderKey, event.origin], ["构建 passed", "ci", "external"]);
    await host.turnWith(event.cursor);
  });

  await t.test("stores a list in order, and answers with the last cursor", async () => {
    assert.equal((await eventOf([{ text: "one" }, { text: "two" }])).text, "two");
    assert.deepEqual(
      (await stored()).slice(-2).map(({ text }) => text),
      ["one", "two"],
    );
  });

  await t.test("keeps any other JSON or text whole", async () => {
    for (const body of ["disk 93% full", "a=1&b=2", '{"text": "hi", "channel": 7}', "[1, 2]", '{"text":', "null"]) {
      assert.equal((await eventOf(body)).text, body);
    }
  });

  await t.test("reads JSON that starts with a byte-order mark", async () => {
    assert.equal((await eventOf('\uFEFF{"text": "from Windows"}\r\n')).text, "from Windows");
  });

  await t.test("refuses a bad body with the reason, and stores none of it", async () => {
    const before = (await stored()).length;
    isProblem(await post(""), 400, /empty/);
    isProblem(await post(Buffer.from([0x61, 0xff])), 400, /UTF-8/);
    isProblem(await post([{ text: "good" }, { text: "bad", trigger: "now" }]), 400, /trigger.*flush/);
    isProblem(await post("x".repeat(2 << 20)), 413, /limit/);
    const got = await bare(host, "GET", "/hooks/main/webhook", { authorization: "Bearer for-senders" });
    assert.equal(got.status, 405);
    assert.equal((await stored()).length, before);
  });

  await t.test("takes only its own token, which opens nothing else", async () => {
    const before = (await stored()).length;
    for (const token of [null, "for-sender", host.token]) isProblem(await post("let me in", token), 401);
    assert.equal((await stored()).length, before);
    isProblem(await bare(host, "GET", "/api/v1/bots", { authorization: "Bearer for-senders" }), 401);
  });

  await t.test("answers alike for a missing bot, a missing World and one that takes no requests", async () => {
    for (const route of ["nobody/webhook", "main/nothing", "main/terminal", "main/persona"]) {
      isProblem(await post("hello", "for-senders", `/hooks/${route}`), 404, /^no World takes requests here$/);
    }
  });

  await t.test("stores an id once, also over a restart", async () => {
    const { cursor } = await eventOf({ text: "first", id: "delivery-1" });
    const again = await Promise.all([1, 2, 3].map(() => eventOf({ text: "again", id: "delivery-1" })));
    await host.kill();
    await host.start();
    again.push(await eventOf({ text: "again", id: "delivery-1" }));
    for (const event of again) assert.deepEqual([event.cursor, event.text], [cursor, "first"]);
    assert.ok((await eventOf({ text: "second", id: "delivery-2" })).cursor > cursor);
  });

  await t.test("changes its token while it runs", async () => {
    await works(host, ["secret", "set", "main.webhook.token"], "replaced\n");
    await until("the new token to work", async () => (await post("hello", "replaced")).status === 202);
    isProblem(await post("hello"), 401);
  });

  await t.test("forgets its token when it is unmounted", async () => {
    await host.api("DELETE", "/bots/main/worlds/webhook");
    isProblem(await post("hello", "replaced"), 404);
    assert.doesNotMatch(host.read("secrets.env"), /replaced/);
    assert.doesNotMatch(host.output, /for-senders|replaced/);
  });
});
