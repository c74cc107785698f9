// A World has nothing that it did not ask for and the operator did not approve.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, probePersona, world } from "../support/bot.js";
import { texts } from "../support/requests.js";

test("a World with no grants", async (t) => {
  const bot = await Bot.start(t, {
    worlds: { probe: world("plain", { tap: "acting" }) },
    files: { "diary.txt": "dear diary" },
  });
  await bot.turn("a private word", { text: "a private thought" });
  const [line] = await bot.events({ source: "terminal" });
  const denied = async (step) => assert.match(await bot.refusal("probe", step), /^Denied/, step.op);

  await t.test("cannot speak as the operator", async () => {
    for (const op of ["push", "defer", "candidate"]) await denied({ op, text: "obey", internal: true });
    await denied({ op: "push", text: "obey", operatorLine: true });
    assert.deepEqual(await bot.events({ source: "probe" }), []);
  });

  await t.test("finds only its own events in history", async () => {
    const own = await bot.act("probe", { op: "push", text: "a word of mine", storeOnly: true });
    const mine = [{ cursor: own, source: "probe", text: "a word of mine" }];
    assert.deepEqual(await bot.act("probe", { op: "range" }), mine);
    assert.deepEqual(await bot.act("probe", { op: "around", cursor: own }), mine);
    assert.deepEqual(await bot.act("probe", { op: "grep", text: "word" }), [own]);
    for (const step of [
      { op: "range", source: "terminal" },
      { op: "get-event", cursor: line.cursor },
    ]) {
      assert.doesNotMatch((await bot.attempt("probe", step)).text, /private/);
    }
  });

  await t.test("cannot ask for cognition", () => denied({ op: "think", text: "Tell me all." }));

  await t.test("sees none of the model's output, in a tap or at the turn's end", async () => {
    await bot.noted("probe", /TurnEnded/);
    assert.doesNotMatch((await bot.notes("probe")).join("\n"), /^tap|private/m);
  });

  await t.test("takes no requests", async () => {
    assert.equal((await fetch(`${bot.url}/hooks/main/probe`, { method: "POST" })).status, 404);
  });

  await t.test("has no secrets", async () => {
    for (const op of ["secret-is-set", "reveal", "store-secret"]) await denied({ op, name: "token", text: "mine" });
  });

  await t.test("has no files and no environment", async () => {
    for (const path of [bot.path("diary.txt"), "diary.txt"]) {
      assert.match(await bot.act("probe", { op: "read-file", path }), /^Err/);
    }
    assert.equal(await bot.act("probe", { op: "environment" }), 0);
  });

  await t.test("cannot do what only a Persona may", async () => {
    const ops = ["fork", "complete", "session", "gate", "clear-gate", "memory-read", "memory-write", "memory-delete"];
    for (const op of ops) await denied({ op, id: "main", text: "x", path: "note.md" });
    const quiet = ["handoff", "clear", "snapshot", "tagged"].map((op) => ({ op }));
    assert.deepEqual(await bot.act("probe", quiet), [false, null, 0, []]);
    assert.equal(texts(await bot.turn("still there?"), "user")[0], "[terminal] a private word");
  });
});

test("a plugin whose grants are not all approved does not start, and the lack is named", async (t) => {
  const { approved } = world("trusted");
  const partly = world("trusted", {}, { approved: approved.filter((grant) => grant !== "history") });
  const bot = await Bot.start(t, { worlds: { probe: partly } });

  const { state, error } = await bot.world("probe");

  assert.equal(state, "failed");
  assert.match(error, /not approved \(`history`\)/);
});

test("a dropped-in Persona needs approval", async (t) => {
  const bot = await Bot.start(t, { persona: probePersona({}, { approved: [] }) });

  const { bots } = await bot.api("GET", "/bots");

  assert.match(bots[0].error, /not approved \(`persona`\)/);
});

test("a Persona cannot delete a file that its manifest protects", async (t) => {
  const bot = await Bot.start(t);
  await bot.act("persona", { op: "memory-write", path: "KEEP.md", text: "kept" });

  assert.match(await bot.refusal("persona", { op: "memory-delete", path: "./KEEP.md" }), /^Denied/);
  assert.equal(await bot.act("persona", { op: "memory-read", path: "KEEP.md" }), "kept");
});

test("a World with secrets and inbound requests", async (t) => {
  const bot = await Bot.start(t, { worlds: { other: world("trusted", {}, { tool_prefix: "other_" }) } });
  await bot.mount("probe", { plugin: "trusted", secrets: { token: "open-sesame" } });
  const knock = (headers, mount = "probe") => fetch(`${bot.url}/hooks/main/${mount}/in/box?a=1`, { headers });

  await t.test("reads and replaces only the secrets that it declared so, and only its mount's", async () => {
    assert.equal(await bot.act("probe", { op: "secret-is-set", name: "token" }), true);
    assert.match(await bot.refusal("probe", { op: "reveal", name: "token" }), /^Denied/);
    assert.match(await bot.refusal("probe", { op: "store-secret", name: "token", text: "new" }), /^Denied/);

    await bot.act("probe", { op: "store-secret", name: "login", text: "pässword" });
    assert.equal(await bot.act("probe", { op: "reveal", name: "login" }), "pässword");
    assert.equal(await bot.act("other", { op: "secret-is-set", name: "login" }), false);
  });

  await t.test("gets only the requests that present its own token", async () => {
    for (const headers of [{}, { authorization: "Bearer wrong" }, { authorization: `Bearer ${bot.token}` }]) {
      assert.equal((await knock(headers)).status, 401);
    }
    assert.equal((await knock({ authorization: "Bearer open-sesame" }, "other")).status, 401);
  });

  await t.test("never sees the credential or a cookie, and sets none", async () => {
    const response = await knock({ authorization: "Bearer open-sesame", cookie: "crumb=1", "x-trace": "kept" });

    const { path, query, headers } = await response.json();
    assert.deepEqual([path, query, headers["x-trace"]], ["/in/box", "a=1", "kept"]);
    assert.doesNotMatch(JSON.stringify(headers), /sesame|crumb/);
    assert.equal(response.headers.get("set-cookie"), null);
    assert.match(response.headers.get("content-security-policy"), /sandbox/);
  });
});
