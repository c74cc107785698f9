import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import {
  EVENTS,
  deployment,
  event,
  exported,
  fingerprint,
  imported,
  jsonLines,
  message,
  remarked,
  usageRow,
} from "./support.js";

const PROVIDER = { kind: "responses", baseUrl: "http://127.0.0.1:9/v1", secret: "KEY", spec: { model: "模型" } };
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const CLEAN = {
  "config.json": json({ timezone: "Europe/Berlin", activeProvider: "cloud" }),
  "../providers/cloud/config.json": json(PROVIDER),
  "../providers/cloud/.env": "KEY=sk-1\n",
  "worlds/chat/ENV_PROMPT.md": "Grüße.\n你好。\n",
  [EVENTS]: jsonLines(event(1, { text: "Grüße 🙂" }), event(2)),
  "data/usage.jsonl": jsonLines("", usageRow({ recordId: "a" })),
  "data/session-main.jsonl": jsonLines(message("user", "你好")),
  "data/core-state.json": json({ lastDeliveredCursor: 1 }),
  "data/timers.json": json([{ id: "t", atIso: "2099-01-01T09:00:00+08:00", payload: {} }]),
};

const windows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
const WAYS = {
  "a byte-order mark and CRLF": (name, text) => [name, windows(text)],
  "UTF-16": (name, text) => [name, Buffer.from(windows(text), "utf16le")],
  "big-endian UTF-16": (name, text) => [name, Buffer.from(windows(text), "utf16le").swap16()],
  "stray spaces": (name, text) => [name, name.endsWith(".md") ? text : text.replace(/Europe|cloud|sk-1|\n/g, " $&")],
  "another letter case": (name, text) => [
    name.replace(/\b(?:data|runs|providers|worlds|[\w-]*\.\w+$)/g, (part) => part.toUpperCase()),
    text.replace(/Europe|cloud/, (word) => word.toUpperCase()),
  ],
  "quoted counts and offsets with no colon": (name, text) => [
    name,
    text.replaceAll("+08:00", "+0800").replace(":100", ':"100"'),
  ],
};

async function outcome(t, files) {
  const { host, report } = await imported(t, files);
  const { events, usage } = await exported(t, host);
  const written = ["insula.toml", "secrets.env", "bots/main/bot.toml", "bots/main/prompts/chat/world.md"];
  return { report, events, usage, files: written.map((name) => host.read(name)) };
}

test("a deployment gives the same bot when its files have", async (t) => {
  const clean = await outcome(t, CLEAN);
  assert.deepEqual(Object.values(clean.report.carried), [2, 1, 1, 1, 1, 1, 1]);
  for (const [how, save] of Object.entries(WAYS)) {
    const files = Object.fromEntries(Object.entries(CLEAN).map((file) => save(...file)));
    await t.test(how, async (t) => assert.deepEqual(await outcome(t, files), clean));
  }
});

test("a slip in a setting or a count is reported", async (t) => {
  const { report } = await imported(t, {
    "config.json": { timeZone: "UTC" },
    "data/usage.jsonl": jsonLines(usageRow({ promptTokens: "lots" })),
  });
  assert.deepEqual(remarked(report, /no counterpart/), ["timeZone (did you mean timezone?)"]);
  assert.deepEqual(remarked(report, /counts of tokens/), ["data/usage.jsonl, line 1"]);
});

test("an import that fails names the cause and leaves the home as it was", async (t) => {
  const host = new Host(t);
  host.write("insula.toml", "# Mine\n");
  host.write("secrets.env", "MINE=1\n");
  const without = (name) => Object.fromEntries(Object.entries(CLEAN).filter(([key]) => !key.startsWith(name)));
  const faults = [
    [{ ...CLEAN, "config.json": '{"timezone": "UTC",}' }, /config\.json is not JSON: trailing comma at line 1/],
    [{ ...CLEAN, "config.json": [] }, /config\.json is not a JSON object/],
    [{ ...CLEAN, "config.json": { timezone: "Mars/Olympus" } }, /"Mars\/Olympus" is not a time zone/],
    [{ ...CLEAN, "data/timers.json": {} }, /timers\.json is not a JSON list/],
    [{ ...without("data/runs"), "data/runs": "a file" }, /data\/runs: Not a directory/],
    [{ ...CLEAN, [EVENTS]: "cursor,text\n1,Hello\n" }, /no line can be read in data\/runs.*events\.jsonl, line 1/],
    [{ ...CLEAN, "data/session-main.jsonl": Buffer.alloc(90, 0x8b) }, /no line can be read in data\/session-main/],
    [{ ...CLEAN, "data/usage.jsonl": '{\n  "model": "m"\n}\n' }, /no line can be read in data\/usage/],
    // The ledger is read last, when all the rest has been stored.
    [{ ...without("data/usage"), "data/usage.jsonl/inside": "" }, /usage\.jsonl is not a file/],
  ];
  for (const [files, cause] of faults) await fails(host, ["import", "cortico", deployment(t, files)], cause);
  assert.deepEqual(fs.readdirSync(host.home), ["cache", "import.lock", "insula.toml", "secrets.env"]);

  // The very last step fails, after the providers and keys were saved.
  host.write("bots", "in the way");
  await fails(host, ["import", "cortico", deployment(t, CLEAN)], /bots\/main/);
  assert.deepEqual([host.read("insula.toml"), host.read("secrets.env")], ["# Mine\n", "MINE=1\n"]);
});

test("a run whose only line is torn does not stop an import", async (t) => {
  const { report } = await imported(t, { [EVENTS]: '{"cursor": 1, "te' });
  assert.equal(remarked(report, /torn/).length, 1);
});

test("a wrong directory or a name in use is refused", async (t) => {
  const { host, source } = await imported(t, CLEAN);
  const before = [fingerprint(source), fingerprint(host.path("bots"))];
  await fails(host, ["import", "cortico", source], /already a bot "main".*--bot/);
  await fails(host, ["import", "cortico", path.dirname(source)], /not a Cortico deployment/);
  await fails(host, ["import", "cortico", path.join(source, "absent")], /absent: No such file/);

  const inside = new Host(t);
  fs.symlinkSync(source, inside.path("link"));
  inside.home = inside.path("link/home");
  await fails(inside, ["import", "cortico", source], /lies inside the deployment/);
  assert.deepEqual([fingerprint(source), fingerprint(host.path("bots"))], before);
});

test("what a killed import left is cleared by the next", async (t) => {
  const host = new Host(t);
  host.write(".import-killed/main/bot.toml", "");
  await works(host, ["import", "cortico", deployment(t, {})]);
  assert.ok(!fs.existsSync(host.path(".import-killed")));
});

test("a bot that has never run has nothing to export", async (t) => {
  const host = new Host(t);
  host.write("bots/main/bot.toml", 'provider = "offline"\n');
  await fails(host, ["export", host.path("out")], /nothing to export/);
});
