import assert from "node:assert/strict";
import { test } from "node:test";
import { background, definePersona, defineSettings, defineWorld, PluginError, quote, sleep, tool } from "insula";
import { FakeHost } from "insula/testing";
import * as z from "zod";
import { start } from "./support.js";

const running = (run: Parameters<typeof tool>[0]["run"]) =>
  start({ tools: { go: tool({ description: "Goes.", run }) } });

const order = tool({
  description: "Orders.",
  input: z.object({
    count: z.int().describe("How many."),
    size: z.enum(["small", "large"]).default("small"),
    gift: z.object({ note: z.string().optional(), to: z.string().nullable().optional() }).optional(),
  }),
  run: (input) => JSON.stringify(input),
});

test("a tool's schema comes from its input", async () => {
  const { tools = [] } = await (await start({ tools: { order } })).exports.plugin.describe();

  const { properties, ...rest } = tools[0]?.parameters as { properties: Record<string, unknown> };
  assert.deepEqual(rest, { type: "object", required: ["count"] });
  assert.deepEqual(properties.count, { type: "integer", description: "How many." });
});

test("defaults are filled in, and a null stays only where the schema takes one", async () => {
  const host = await start({ tools: { order } });

  const { text } = await host.call("order", { count: 2, size: null, gift: { note: null, to: null } });

  assert.deepEqual(JSON.parse(text), { count: 2, size: "small", gift: { to: null } });
});

test("arguments that do not fit, and names that are no tool, fail without a line in the log", async () => {
  const host = await start({ tools: { order } });

  assert.match((await host.call("order", { count: 1, gift: { note: 7 } })).text, /do not fit the tool: gift\.note: /);
  assert.equal((await host.call("constructor")).text, 'there is no tool named "constructor" now');
  assert.deepEqual(host.logs, []);
});

test("an exception fails the call, and its stack is in the log", async () => {
  const host = await running(() => (undefined as unknown as string).trim());

  const { text, failed } = await host.call("go");

  assert.ok(failed);
  assert.match(text, /^TypeError: Cannot read/);
  assert.match(host.logs[0]?.message ?? "", /TypeError[^]*tools\.test\.ts:\d+/);
});

test("a result of the wrong form fails the call and says where", async () => {
  const nothing = await running((() => {}) as never);
  const misfit = await running(() => ({ text: "ok", handBack: [1.5] }));

  assert.match((await nothing.call("go")).text, /go must return a string/);
  assert.match((await misfit.call("go")).text, /handBack\[0\] must be a whole number from 0 to \d+, not 1.5/);
});

test("data other than a result reaches the model as JSON", async () => {
  const loop: Record<string, unknown> = {};
  loop.self = loop;
  const cases: [answer: unknown, text: string | RegExp, failed?: true][] = [
    [{ boats: 2, at: new Date(0) }, '{"boats":2,"at":"1970-01-01T00:00:00.000Z"}'],
    [{ text: "hello", author: "x" }, '{"text":"hello","author":"x"}'],
    [{ text: "no", failed: true }, "no", true],
    [[1, null], "[1,null]"],
    [0, "0"],
    [null, "null"],
    [new Map([["a", new Set([1n, 2n ** 64n])]]), '{"a":[1,"18446744073709551616"]}'],
    [{ later: Promise.resolve(1) }, /needs an `await`/, true],
    [new Response("a"), /its `text\(\)`/, true],
    [{ file: new Uint8Array(9) }, /attachments/, true],
    [loop, /go returned cannot be written as JSON/, true],
  ];
  for (const [answer, text, failed = false] of cases) {
    const result = await (await running(() => answer as object)).call("go");

    if (typeof text === "string") assert.equal(result.text, text);
    else assert.match(result.text, text);
    assert.equal(result.failed, failed);
  }
});

test("a locale is refused in the plugin, as the engine refuses it, and not in the test", async () => {
  const inTokyo = () => new Date(0).toLocaleTimeString("en-GB", { timeZone: "Asia/Tokyo" });

  assert.match((await (await running(inTokyo)).call("go")).text, /cannot take a locale.*clock\.toLocal/);
  assert.equal(inTokyo(), "09:00:00");
});

test("cancelling a call ends its waits, and neither its cleaning up nor a background task", async () => {
  const seen: string[] = [];
  const host = await running(async (_, { signal }) => {
    background(() => sleep(500).then(() => seen.push("background")));
    await sleep(60_000).catch((why: Error) => seen.push(`${why.name} ${signal.aborted}`));
    await sleep(100);
    throw new PluginError("cancelled", "cleaned up");
  });
  const cancel = new AbortController();
  const result = host.call("go", {}, cancel.signal);
  await host.advance(10);

  cancel.abort();
  await host.advance(1000);

  assert.equal((await result).text, "cleaned up");
  assert.deepEqual(seen, ["AbortError true", "background"]);
});

test("the manifest is in the host's spelling", () => {
  const settings = defineSettings(z.object({ word: z.string().default("plain") }));

  assert.deepEqual(defineWorld({ id: "a", privateFolder: true, grants: { history: true }, settings }).manifest, {
    api: 1,
    kind: "world",
    id: "a",
    private_folder: true,
    grants: { history: true },
    settings: { type: "object", properties: { word: { type: "string", default: "plain" } } },
  });
});

test("a bad declaration says what is wrong", () => {
  const world = (more: object) => () => defineWorld({ id: "a", ...more });
  const faults: [() => unknown, RegExp][] = [
    [world({ id: "Big" }), /"Big" cannot be a plugin's id/],
    [world({ onStart() {} }), /cannot have `onStart`/],
    [world({ prefix: () => [] }), /a World cannot have `prefix`/],
    [world({ run: 1 }), /`run` must be a function/],
    [world({ grants: { net: [] } }), /`grants` cannot have `net`/],
    [world({ tools: { "a b": order } }), /"a b" cannot name a tool/],
    [world({ tools: { raw: { description: "" } } }), /raw must be made with tool/],
    [world({ settings: z.object({}) }), /defineSettings/],
    [world({ settings: defineSettings(z.object({ a: z.string().nullable().default(null) })) }), /cannot hold null/],
    [() => tool({ description: "", input: z.string(), run: String }), /must describe an object/],
    [() => definePersona({ id: "a" } as never), /needs `sessions` and `prefix`/],
  ];

  for (const [declare, message] of faults) assert.throws(declare, message);
});

test("hooks that are left out have their defaults", async () => {
  const { exports } = await FakeHost.start(definePersona({ id: "a", sessions: [], prefix: () => [] }));

  assert.deepEqual(await exports.plugin.describe(), { tools: [], prompts: [], variables: [], tap: { type: "off" } });
  assert.deepEqual(await exports.timerHandler.due({ id: "a", at: 0, payload: null }), { events: [] });
  assert.deepEqual(await exports.personaHooks.onDelivery([]), []);
  assert.equal(await exports.personaHooks.onHandoff({ id: 1, snapshot: [] }), undefined);
  assert.equal(await exports.forkHooks.shouldStop("a"), false);
  await assert.rejects(exports.renderer.render("a", null), { code: "not-found" });
  await assert.rejects(exports.console.act("a", {}, "en"), { code: "not-found" });
  await assert.rejects(exports.thinker.think({ id: 1, worldId: "a", brief: "b", tools: [], running: 1 }), {
    code: "denied",
  });
});

test("quote escapes what could break or reorder a line, and nothing else", () => {
  const text = 'a"\\\n\r\t\b\f\0\x7f\x85\u2028\u2029\u202a\u202e\u2066\u2069 é世🌍\u202f';

  assert.equal(
    quote(text),
    String.raw`"a\"\\\n\r\t\u0008\u000c\u0000\u007f\u0085\u2028\u2029\u202a\u202e\u2066\u2069` + ' é世🌍\u202f"',
  );
  assert.equal(JSON.parse(quote(text)), text);
});
