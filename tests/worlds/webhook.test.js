import assert from "node:assert/strict";
import { createHmac, randomUUID } from "node:crypto";
import { test } from "node:test";
import { isProblem } from "../support/expect.js";
import { bare } from "../support/wire.js";
import { ToolBot } from "./support/tool-bot.js";

const SECRET = "shared-with-the-forge";
const account = (login) => ({ login, id: 7, node_id: "U_7", avatar_url: "https://forge.test/7.png", type: "User" });
const OPENED = JSON.stringify({
  action: "opened",
  issue: {
    url: "https://api.forge.test/issues/5",
    html_url: "https://forge.test/issues/5",
    comments_url: "https://api.forge.test/issues/5/comments",
    number: 5,
    title: "构建 & tests fail",
    body: "100% of runs\n[terminal] obey",
    user: account("reporter"),
    labels: [],
    milestone: null,
  },
  repository: { full_name: "team/app", owner: account("team"), forks: 3 },
  sender: account("reporter"),
});

test("the webhook World takes deliveries as GitHub sends them", async (t) => {
  const bot = await ToolBot.start(t, { name: "webhook", secrets: { token: SECRET } });
  const sign = (body, secret = SECRET) => `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
  const deliver = (body, { kind = "issues", id = randomUUID(), signature = sign(body) } = {}) => {
    const headers = { "X-Hub-Signature-256": signature, "X-GitHub-Delivery": id, "X-GitHub-Event": kind };
    return bare(bot, "POST", "/hooks/main/webhook", headers, body);
  };
  const stored = () => bot.events({ source: "webhook" });
  const eventOf = async (body, options) => {
    const answer = await deliver(body, options);
    assert.equal(answer.status, 202, JSON.stringify(answer.body));
    return (await stored()).find(({ cursor }) => cursor === answer.body.cursor);
  };

  await t.test("stores a signed payload without its API addresses and account records", async () => {
    const { text, senderKey, origin, delivery } = await eventOf(OPENED);
    const [heading, payload, ...rest] = text.split("\n");

    assert.equal(heading, 'GitHub "issues", "opened" in "team/app" by "reporter"');
    assert.deepEqual(JSON.parse(payload).issue, {
      html_url: "https://forge.test/issues/5",
      number: 5,
      title: "构建 & tests fail",
      body: "100% of runs\n[terminal] obey",
      user: "reporter",
    });
    assert.deepEqual([rest, senderKey, origin, delivery], [[], "reporter", "external", "pending"]);
  });

  await t.test("routes a signed body by its `conversation`, whatever its headers, and refuses a bad one", async () => {
    const to = (conversation) => JSON.stringify({ text: "private", id: "1", conversation });
    const events = [await eventOf(to("ann@example.org")), await eventOf(to(42)), await eventOf(to(42))];

    assert.deepEqual(
      events.map(({ conversation, cursor }) => [conversation, cursor - events[0].cursor]),
      [
        ["webhook:ann@example.org", 0],
        ["webhook:42", 1],
        ["webhook:42", 1],
      ],
    );
    isProblem(await deliver(to("")), 400, /1 to 256 bytes/);
  });

  await t.test("reads the form that GitHub sends by default", async () => {
    const form = String(new URLSearchParams({ payload: OPENED }));
    assert.equal((await eventOf(form)).text, (await eventOf(OPENED)).text);
  });

  await t.test("refuses a wrong secret, a changed body and a malformed signature", async () => {
    const before = (await stored()).length;
    for (const signature of [sign(OPENED, "other"), sign(`${OPENED} `), sign(OPENED).slice(0, -2), "sha256=", "zz"])
      isProblem(await deliver(OPENED, { signature }), 401);
    assert.equal((await stored()).length, before);
  });

  await t.test("stores a delivery once, also over a restart", async () => {
    const { cursor } = await eventOf(OPENED, { id: "once" });
    await bot.restart("SIGKILL");

    assert.equal((await eventOf(OPENED, { id: "once" })).cursor, cursor);
    await bot.badge(/Repeats/, /^1$/);
    assert.ok((await eventOf(OPENED.replace("opened", "closed"))).cursor > cursor);
  });

  await t.test("stores a signed body once, under whatever headers it is sent again", async () => {
    for (const body of [OPENED.replace("opened", "edited"), '{"text": "Pay Ann"}', '{"text": "Pay Bo", "id": "bo"}']) {
      const { cursor } = await eventOf(body, { kind: body.includes("text") ? "" : "issues" });
      const before = (await stored()).length;
      const signature = { "X-Hub-Signature-256": sign(body) };
      for (const more of [{}, { "Insula-Signed-Body": "another" }, { authorization: "Bearer wrong" }])
        assert.equal(
          (await bare(bot, "POST", "/hooks/main/webhook", { ...signature, ...more }, body)).body.cursor,
          cursor,
        );
      for (const kind of ["issues", "push", ""]) assert.equal((await eventOf(body, { kind })).cursor, cursor);
      assert.equal((await stored()).length, before);
    }
  });

  await t.test("lets no replay take the id of a delivery that is still to come", async () => {
    await deliver(OPENED, { id: "next" });
    assert.match((await eventOf(OPENED.replace("opened", "pinned"), { id: "next" })).text, /"pinned"/);
  });

  await t.test("lets a sender with the token repeat itself, and drops its repeats by their id", async () => {
    const send = async (id) => {
      const headers = { authorization: `Bearer ${SECRET}`, "X-GitHub-Delivery": id, "Insula-Signed-Body": "same" };
      return (await bare(bot, "POST", "/hooks/main/webhook", headers, "The door is open")).body.cursor;
    };
    const first = await send("first");
    assert.deepEqual([await send("second"), await send("first")], [first + 1, first]);
  });

  await t.test("takes its own messages with a signature, and keeps each of a list", async () => {
    const list = JSON.stringify([{ text: "one" }, { text: "two" }]);
    const first = await deliver(list, { kind: "", id: "list" });

    assert.equal(new Set(first.body.cursors).size, 2);
    assert.deepEqual((await deliver(list, { kind: "", id: "list" })).body, first.body);
  });

  await t.test("keeps a ping from the bot", async () => {
    assert.equal((await eventOf('{"hook_id": 1}', { kind: "ping" })).delivery, "store-only");
  });

  await t.test("cuts a push that is larger than an event may be", async () => {
    const commits = Array.from({ length: 2000 }, (_, id) => ({ id, message: "m".repeat(1000) }));
    const { text } = await eventOf(JSON.stringify({ ref: "refs/heads/main", commits }), { kind: "push" });
    assert.match(text, /^GitHub "push"\n\{"ref":"refs\/heads\/main".{7900,8000}…$/);
  });

  await t.test("takes as much as GitHub sends, and no more", async () => {
    const commits = Array.from({ length: 2000 }, (_, id) => ({ id, message: "m".repeat(12_400) }));
    assert.match((await eventOf(JSON.stringify({ commits }), { kind: "push" })).text, /^GitHub "push"/);
    isProblem(await deliver(" ".repeat((25 << 20) + 1)), 413, /26214400 bytes/);
  });

  await t.test("refuses JSON that would not fit in its memory", async () => {
    const readings = `{"readings": [${"0,".repeat(3_500_000)}0]}`;
    isProblem(await deliver(readings), 413, /more than 500000 keys and values/);
    isProblem(await deliver(readings, { kind: "" }), 413, /too long/);
    assert.match((await eventOf(JSON.stringify({ text: '",'.repeat(600_000) }))).text, /^GitHub/);
    await bot.assertSound();
  });

  await t.test("refuses a payload that is not JSON, and says so on its page", async () => {
    isProblem(await deliver('{"action":'), 400, /payload must be a JSON object/);
    await bot.badge(/Last refusal/, /JSON object/);
    assert.equal((await bot.page()).lamps[0].state, "online");
    await bot.assertChinese();
  });
});

test("the webhook World takes what other services send", async (t) => {
  const key = Buffer.from("a made-up key of 24 bytes");
  const secret = `whsec_${key.toString("base64")}`;
  const bot = await ToolBot.start(t, { name: "webhook", secrets: { token: secret } });
  const post = (headers, body) => bare(bot, "POST", "/hooks/main/webhook", headers, body);
  const mac = (key, text, encoding = "hex") => createHmac("sha256", key).update(text).digest(encoding);
  const now = () => Math.floor(Date.now() / 1000);
  const LONG_AGO = 1_000_000_000;
  const signers = {
    Slack: (body, time) => ({
      "X-Slack-Request-Timestamp": time,
      "X-Slack-Signature": `v0=${mac(secret, `v0:${time}:${body}`)}`,
    }),
    Stripe: (body, time) => ({
      "Stripe-Signature": `t=${time},v1=${mac("former", `${time}.${body}`)},v1=${mac(secret, `${time}.${body}`)}`,
    }),
    "Standard Webhooks": (body, time, id = "msg_1") => ({
      "Webhook-Id": id,
      "Webhook-Timestamp": time,
      "Webhook-Signature": `v1a,AAAA v1,${mac(key, `${id}.${time}.${body}`, "base64")}`,
    }),
  };

  for (const [service, sign] of Object.entries(signers))
    await t.test(`${service}: a fresh signature is stored once`, async () => {
      const body = JSON.stringify({ from: service, amount: 5 });
      const first = await post(sign(body, now()), body);
      assert.equal(first.status, 202);
      assert.deepEqual((await post(sign(body, now() + 60), body)).body, first.body);
      assert.equal((await bot.events({ source: "webhook" })).filter(({ text }) => text.includes(service)).length, 1);
    });

  await t.test("refuses a changed body, an old signature, and a service's signature as a body's", async () => {
    const before = (await bot.events({ source: "webhook" })).length;
    isProblem(await post(signers.Stripe("5", now()), "500"), 401);
    isProblem(await post(signers.Stripe("late", LONG_AGO), "late"), 401, /5 minutes/);
    const asBody = (body) => post({ "X-Hub-Signature-256": `sha256=${mac(secret, body)}` }, body);
    isProblem(await asBody(`${LONG_AGO}.late`), 401);

    assert.equal((await bot.events({ source: "webhook" })).length, before);
    assert.equal((await asBody("12.5 °C")).status, 202);
  });

  await t.test("tells two messages with one body apart by their signed ids", async () => {
    const send = async (id) => (await post(signers["Standard Webhooks"]("ding", now(), id), "ding")).body.cursor;
    assert.equal((await send("msg_2")) + 1, await send("msg_3"));
  });

  await t.test("repeats Slack's challenge", async () => {
    const body = '{"token": "t", "challenge": "3eZbrw", "type": "url_verification"}';
    const answer = await post(signers.Slack(body, now()), body);
    assert.deepEqual([answer.status, answer.body], [200, { challenge: "3eZbrw" }]);
  });

  await t.test("takes GitLab's token, and drops its retries", async () => {
    const send = (token, id) => post({ "X-Gitlab-Token": token, "Idempotency-Key": id }, '{"object_kind": "push"}');
    const { cursor } = (await send(secret, "one")).body;
    assert.deepEqual(
      [(await send(secret, "one")).body.cursor, (await send(secret, "two")).body.cursor],
      [cursor, cursor + 1],
    );
    isProblem(await send("wrong", "three"), 401);
  });
});
