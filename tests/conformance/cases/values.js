// Declarations, and how text, arguments and files cross the boundary.

import assert from "node:assert/strict";
import { calling } from "../../support/bot.js";
import { frames, results } from "../../support/requests.js";

export const FOREIGN = "naïve 世界 🌍 עברית e\u0301 👩‍👩‍👧";
export const SHAPES = {
  count: -3,
  ratio: 0.25,
  loud: true,
  tags: ["a", "世界"],
  mood: "cross",
  place: { x: 1, y: 2 },
};

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
const ESCAPED = [...range(0, 0x1f), ...range(0x7f, 0x9f), ...range(0x2028, 0x202e), ...range(0x2066, 0x2069)];
const SHORT_ESCAPES = { 9: "\\t", 10: "\\n", 13: "\\r" };
/** The neighbours of the escaped ranges. */
const KEPT = " ~\u00a0\u2027\u202f\u2065\u206a/'<>&";

async function declared(bot, name) {
  return (await bot.get("worlds/conformance")).tools.find((tool) => tool.name === name);
}

export const values = {
  async "the manifest is as the source declares it"({ bot }) {
    const { plugins } = await bot.api("GET", "/plugins");
    const [world, persona] = ["conformance", "conformance-persona"].map((id) => plugins.find((file) => file.id === id));

    assert.deepEqual([world.kind, world.version], ["world", "1.0.0"]);
    assert.deepEqual([persona.kind, persona.version], ["persona", "1.0.0"]);
    assert.equal(world.description, "Exercises an SDK: naïve 世界 🌍.");
    assert.deepEqual(world.settingsSchema.properties.word, { type: "string", default: "plain" });
    assert.deepEqual(world.secrets.map(({ name }) => name).sort(), ["key", "login"]);
  },

  async "the World describes itself before it is started or granted anything"({ bot }) {
    const preview = await bot.api("GET", "/plugins/conformance/preview");

    assert.match(preview.prompt, /^The word is /);
    assert.ok(preview.tools.some(({ name }) => name === "echo"));
  },

  async "a tool has its description, its tags and its arguments' descriptions"({ bot }) {
    const { description, tags, parameters } = await declared(bot, "echo");

    assert.deepEqual([description, tags], ["Gives the text back.", ["read"]]);
    assert.deepEqual(parameters.properties, { text: { type: "string", description: "What to give back." } });
    assert.deepEqual(parameters.required, ["text"]);
  },

  async "a schema is derived from types, in a form that every provider takes"({ bot }) {
    const { type, properties, required } = (await declared(bot, "shapes")).parameters;
    const typesOf = (fields) => Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field.type]));

    assert.equal(type, "object");
    assert.deepEqual(typesOf(properties), {
      count: "integer",
      ratio: "number",
      loud: "boolean",
      tags: "array",
      mood: "string",
      place: "object",
      note: "string",
    });
    assert.deepEqual(required.sort(), Object.keys(SHAPES).sort());
    assert.deepEqual(properties.tags.items, { type: "string" });
    assert.deepEqual(properties.mood.enum, ["calm", "cross"]);
    assert.deepEqual(typesOf(properties.place.properties), { x: "integer", y: "integer" });
    assert.deepEqual(properties.place.required.sort(), ["x", "y"]);
    assert.deepEqual((await declared(bot, "notes")).parameters.properties, {});
    assert.doesNotMatch(JSON.stringify(properties), /\$ref|\$schema|anyOf|null/);
  },

  async "typed arguments arrive as they were sent"({ bot }) {
    const roundTrip = async (args) => ({ note: null, ...JSON.parse(await bot.answers("shapes", args)) });

    for (const change of [{}, { note: FOREIGN }, { note: null }, { ratio: 2, count: 2 ** 40, tags: [] }])
      assert.deepEqual(await roundTrip({ ...SHAPES, ...change }), { note: null, ...SHAPES, ...change });
  },

  async "text comes back unchanged"({ bot }) {
    for (const text of [FOREIGN, 'a\0b\n"c"\\', "\ufeffmarked", "null", FOREIGN.repeat(10_000)])
      assert.equal(await bot.answers("echo", { text }), text);
  },

  async "non-ASCII text passes from the model to a tool and back"({ bot }) {
    const last = await bot.turn("begin", calling("echo", { text: FOREIGN }));

    assert.equal(results(last, "echo").at(-1), FOREIGN);
  },

  async "an event keeps its text, kind, sender and meta, and wakes the bot"({ bot }) {
    const text = `news: ${FOREIGN}`;
    await bot.answers("push", { text });

    const { type, origin, source, senderKey, meta, cursor } = await bot.event(text);
    assert.deepEqual(
      { type, origin, source, senderKey, meta },
      { type: "conformance.note", origin: "external", source: "conformance", senderKey: "tester", meta: { text } },
    );
    await bot.turnWith(cursor);
    assert.ok(frames(bot.requests.at(-1)).at(-1).includes(text));
  },

  async "quote makes one JSON string, and escapes what could break or reorder a line"({ bot }) {
    const quote = (text) => bot.answers("quote", { text });
    const escape = (code) => SHORT_ESCAPES[code] ?? `\\u${code.toString(16).padStart(4, "0")}`;

    assert.equal(await quote(""), '""');
    assert.equal(await quote(FOREIGN + KEPT), `"${FOREIGN}${KEPT}"`);
    assert.equal(await quote('say "hi" \\n \\b'), '"say \\"hi\\" \\\\n \\\\b"');
    assert.equal(await quote(String.fromCodePoint(...ESCAPED)), `"${ESCAPED.map(escape).join("")}"`);
  },

  async "a result can carry a file of any bytes"({ bot }) {
    const result = results(await bot.turn("show me", calling("picture")), "picture").at(-1);

    const [, handle] = /^a picture\s+\[blob (\S+) image\/png.*\] three bytes$/.exec(result) ?? assert.fail(result);
    const headers = { authorization: `Bearer ${bot.token}` };
    const file = await fetch(`${bot.url}/api/v1/bots/main/attachments/${handle}`, { headers });
    assert.deepEqual([...new Uint8Array(await file.arrayBuffer())], [0x00, 0xff, 0x80]);
  },

  async "a tool can be a barrier and end the turn"({ bot }) {
    const before = bot.requests.length;

    await bot.turn("begin", { calls: [["finish"], ["remember", { key: "skipped", value: "it ran" }]] });

    assert.equal(bot.requests.length, before + 1);
    assert.equal(await bot.answers("recall", { key: "skipped" }), "nothing");
  },
};
