import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel, serve } from "../support/model.js";
import { assertPaired, textOf } from "../support/requests.js";
import {
  EVENTS,
  deployment,
  event,
  fingerprint,
  git,
  importInto,
  imported,
  jsonLines,
  message,
  record,
  remarked,
} from "./support.js";

function frame(id, output, ...spans) {
  const events = spans.map(([cursor, start, chars]) => ({ ...event(cursor), text: undefined, start, chars }));
  return [
    record({ type: "function_call", call_id: id, name: "external_event_frame", arguments: "{}" }),
    record({ type: "function_call_output", call_id: id, output }, { frame: { events } }),
  ];
}

const SESSION = jsonLines(
  message("system", "The old prefix."),
  message("user", "My name is on the door."),
  record({ type: "reasoning", summary: [], encrypted_content: "sealed" }),
  message("assistant", [
    { type: "output_text", text: "I saw " },
    { type: "output_text", text: "the door." },
  ]),
  ...frame("f1", "🙂 first\nLine 2.", [1, 0, 8], [2, 9, 7]),
  ...frame("f2", [{ type: "input_text", text: "A shortened frame." }, { type: "input_image" }], [3, 40, 7]),
  record({ type: "function_call", call_id: "open", name: "look", arguments: "{}" }),
);

test("a whole deployment becomes a bot that carries on", async (t) => {
  const model = await ScriptedModel.start(t);
  const rules = [
    { meter: "input", perMillion: 2 },
    { meter: "output", perMillion: 8 },
  ];
  const source = deployment(t, {
    "deployment.json": { bot: "cormini" },
    "config.json": {
      timezone: "Europe/Berlin",
      activeProvider: "My Cloud",
      displayName: "Pip",
      batching: { quietGapMs: 20, minBatchAgeMs: 0, maxBatchSize: "many" },
      paths: { memory: "mind" },
    },
    ".env": "CHAT_TOKEN=for-a-world\n",
    "../providers/My Cloud/config.json": {
      kind: "chat-completions",
      baseUrl: `${model.url}/v1`,
      secret: "CLOUD_KEY",
      spec: { model: "big", temperature: 0.5, contextWindow: 64000 },
      pricing: [{ models: ["*"], currency: "USD", basis: "marginal", rules }],
    },
    "../providers/My Cloud/.env": "CLOUD_KEY=sk-moved\n",
    "mind/CONSTITUTION.md": "I am a draft.\n",
    "worlds/terminal/ENV_PROMPT.md": "Keep it short here.\n",
    [EVENTS]: jsonLines(
      ...[1, 2, 3, 4].map((cursor) => event(cursor, { source: "terminal" })),
      event(5, { source: "terminal", contextDelivery: "archive-only" }),
      event(6, { source: "terminal", text: "A summary.", meta: { sourceCursors: [5] } }),
      event(7, { source: "persona", origin: "internal" }),
    ),
    "data/session-main.jsonl": SESSION,
    "data/core-state.json": { lastDeliveredCursor: 1, persona: { mood: 1 }, worldVisibility: {} },
    "data/timers.json": [
      { id: "late", atIso: "2020-03-01T09:00:00+08:00", payload: { note: "Water the fern" } },
      { id: "far", atIso: "2099-01-01T09:00:00+08:00", payload: { note: "See the comet" } },
      { id: "bad", atIso: "soon", payload: {} },
    ],
  });
  const mind = path.join(source, "mind");
  git(mind, "init", "--initial-branch=trunk");
  git(mind, "add", ".");
  git(mind, "commit", "-m", "The first draft");
  git(mind, "gc");
  fs.writeFileSync(path.join(mind, "CONSTITUTION.md"), "I keep my promises.\n");
  git(mind, "commit", "-am", "The second draft");
  fs.writeFileSync(path.join(mind, "note.md.tmp"), "half");
  fs.symlinkSync("../.env", path.join(mind, "link.md"));

  const before = fingerprint(path.dirname(source));
  const host = new Host(t);
  const report = await importInto(host, source);
  await host.start();
  const holdsAll = (request) => ["Line 4.", "Water the fern"].every((text) => textOf(request).includes(text));
  const request = await until("the waiting events and the alarm", () => model.requests.find(holdsAll));
  const text = textOf(request);

  await t.test("with its provider, key and settings", async () => {
    assert.deepEqual([request.model, request.temperature], ["big", 0.5]);
    const { provider, timezone } = await host.status();
    assert.deepEqual([provider.name, timezone], ["my-cloud", "Europe/Berlin"]);
    assert.match(host.read("secrets.env"), /^CLOUD_KEY=.?sk-moved.?\n$/);
    assert.match(host.read("bots/main/bot.toml"), /quiet_gap_ms = 20\n/);
    model.script = () => ({ usage: { prompt_tokens: 1000, completion_tokens: 500 } });
    await host.say("What does this cost?");
    assert.equal((await host.api("GET", "/bots/main/usage")).totals.cost, 0.006);
  });

  await t.test("with its session, under a new prefix", () => {
    assert.match(text, /My name is on the door\.\nI saw the door\.[^]*🙂 first\nLine 2\.[^]*A shortened frame\./);
    assert.match(text, /I keep my promises[^]*Keep it short here/);
    assert.doesNotMatch(JSON.stringify(request), /The old prefix|sealed/);
    assertPaired(request);
  });

  await t.test("with offsets in UTF-16 units understood, and stale ones dropped", () => {
    assert.deepEqual(remarked(report, /stale offsets/), ["data/session-main.jsonl, line 8"]);
  });

  await t.test("with the waiting events delivered, but none that a frame or a summary names", () => {
    assert.deepEqual(text.match(/Line \d\.|A summary\./g), ["Line 2.", "Line 4.", "A summary."]);
    assert.equal(report.carried["events that still wait"], 2);
  });

  await t.test("with its timers as alarms", async () => {
    assert.match((await host.call("persona", "alarm_list")).text, /far .*2099.*See the comet/);
    assert.deepEqual(remarked(report, /timers with no valid/), ['"bad"']);
  });

  await t.test("with Memory, whose history goes on", async () => {
    assert.deepEqual(fs.readdirSync(host.path("bots/main/memory")), ["CONSTITUTION.md"]);
    await host.call("persona", "memory_write", { path: "new.md", text: "Moved in." });
    assert.match(await works(host, ["memory", "history"]), /new\.md[^]*The second draft[^]*The first draft/);
    await works(host, ["memory", "restore", git(mind, "rev-parse", "HEAD~").trim(), "CONSTITUTION.md"]);
    assert.equal(host.read("bots/main/memory/CONSTITUTION.md"), "I am a draft.\n");
  });

  await t.test("and what stayed behind is reported, with no key in the report", () => {
    assert.deepEqual(remarked(report, /no counterpart/), ["displayName"]);
    assert.deepEqual(remarked(report, /wrong type/), ['maxBatchSize: "many"']);
    assert.deepEqual(remarked(report, /keys in \.env/), ["CHAT_TOKEN"]);
    assert.deepEqual(remarked(report, /links/), ["mind/link.md"]);
    for (const what of [/Persona's own state/, /encrypted reasoning/, /not text/, /Worlds are not/]) {
      assert.equal(remarked(report, what).length, 1, String(what));
    }
    assert.doesNotMatch(JSON.stringify(report), /sk-moved|for-a-world/);
  });

  await t.test("and the source is untouched", () => assert.deepEqual(fingerprint(path.dirname(source)), before));
});

test("each key goes only to its own server, whatever names the providers share", async (t) => {
  const keys = {};
  const url = await serve(t, (request, response) => {
    keys[request.url.split("/")[1]] = request.headers.authorization;
    response.writeHead(200, { "content-type": "application/json" }).end('{"data": []}');
  });
  const entry = (name, secret) => ({ kind: "responses", baseUrl: `${url}/${name}`, secret, spec: { model: "m" } });
  const own = `# Mine\n[providers.cloud]\nkind = "openai-chat"\nbase_url = "${url}/own"\nmodel = "m"\nsecret = "KEY"\n`;
  const host = await Host.start(t, { "insula.toml": own, "secrets.env": "KEY=sk-own\n" });
  const source = deployment(t, {
    "config.json": { activeProvider: "cloud" },
    "../providers/cloud/config.json": entry("cloud", "KEY"),
    "../providers/cloud/.env": "KEY=sk-cloud\n",
    "../providers/keyless/config.json": entry("keyless", "OTHER"),
    "../providers/last/config.json": entry("last", "OTHER"),
    "../providers/last/.env": "OTHER=sk-last\n",
  });
  const report = await importInto(host, source, "--bot", "moved");
  assert.deepEqual(remarked(report, /keys were not found/), ["OTHER"]);

  await until(
    "the running host to start the bot",
    async () => (await host.request("GET", "/bots/moved")).status === 200,
  );
  assert.equal((await host.status("moved")).provider.name, "cloud_2");
  for (const name of ["cloud", "cloud_2", "keyless", "last"]) await host.request("GET", `/providers/${name}/models`);
  assert.deepEqual(
    [keys.own, keys.cloud, keys.keyless, keys.last],
    ["Bearer sk-own", "Bearer sk-cloud", undefined, "Bearer sk-last"],
  );
  assert.ok(host.read("insula.toml").startsWith(own));
});

test("a World that was hidden stays hidden", async (t) => {
  const { host } = await imported(t, { "data/core-state.json": { worldVisibility: { terminal: false } } });
  assert.equal((await (await host.start()).world("terminal")).visible, false);
});

test("any file may be absent", async (t) => {
  const { host, report } = await imported(t, { "config.json": { paths: { memory: "gone" } } });
  assert.match(remarked(report, /`paths`/).join(), /gone$/);
  assert.equal((await (await host.start()).say("Hello")).length, 1);
});
