// `observe` lets a plugin follow the bot's work, and `prompt` lets it add text to the input.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, probePersona, world } from "../support/bot.js";
import { plugin, probe, withManifest } from "../support/plugins.js";
import { newest, textOf } from "../support/requests.js";
import { incident } from "../support/versions.js";

const BOTH = "grants = { observe = true, prompt = true }";
const adding = (id) => ({ observer: { session: `${id} greets`, message: `${id} remarks` } });
const observer = (id, more) => ({
  plugin: "observer",
  approved: ["observe", "prompt"],
  tool_prefix: `${id}_`,
  config: adding(id),
  ...more,
});

test("observers", async (t) => {
  const bot = await Bot.start(t, {
    files: { "plugins/observer.wasm": probe(BOTH, "observer") },
    worlds: {
      writer: observer("writer"),
      reader: observer("reader", { revoked: ["prompt"] }),
      blind: world("plain", adding("blind")),
    },
  });
  // Reading the notes is itself a tool call, by the operator.
  const seen = async (id) => (await bot.notes(id)).filter((line) => /^observer (?!.*id: "operator-)/.test(line));
  const revoke = (id, revoked) => bot.post("worlds/writer/grants", { id, revoked });
  await bot.turn("the first line", calling("act", { op: "echo", value: "an argument" }), { text: "the reply" });

  await t.test("with `observe` are shown the turn in order", async () => {
    const steps = [
      /BeforeTurn.*the first line/,
      /session .*"scripted".*"act".*the first line/,
      /message .*User.*the first line/,
      /BeforeStep/,
      /ToolCall.*"act".*an argument/,
      /AfterStep\(""\)/,
      /BeforeStep/,
      /message .*Assistant.*the reply/,
      /AfterStep\("the reply"\)/,
      /ToolCall.*"terminal_send".*the reply/,
      /Submit\("the reply"\)/,
      /AfterTurn/,
    ];
    for (const id of ["reader", "writer"]) {
      await bot.noted(id, /AfterTurn/);
      const lines = await seen(id);
      assert.equal(lines.length, steps.length, lines.join("\n"));
      steps.forEach((step, index) => assert.match(lines[index], step));
    }
  });

  await t.test("without it are shown nothing, and add nothing", async () => {
    await bot.noted("blind", /TurnEnded/);

    assert.deepEqual(await seen("blind"), []);
    assert.doesNotMatch(textOf(bot.requests.at(-1)), /blind (greets|remarks)/);
  });

  await t.test("with `prompt` add text to each input, and greet a session once", async () => {
    assert.match(newest(bot.requests[0]), /writer greets[^]*writer remarks/);

    const next = newest(await bot.turn("the second line", { text: "noted" }));
    assert.match(next, /writer remarks/);
    assert.doesNotMatch(next, /greets/);
    assert.deepEqual((await bot.world("writer")).incidents, []);
  });

  await t.test("without it have their text dropped and reported", async () => {
    await incident(bot, "reader", "denial", /`prompt` grant/);

    assert.doesNotMatch(textOf(bot.requests.at(-1)), /reader (greets|remarks)/);
  });

  await t.test("lose each grant when it is revoked, and have it again when it is given back", async () => {
    await revoke("prompt", true);
    assert.doesNotMatch(newest(await bot.turn("the third line", { text: "noted" })), /writer remarks/);
    await bot.noted("writer", /observer message .*the third line/);
    await revoke("prompt", false);

    await revoke("observe", true);
    assert.doesNotMatch(newest(await bot.turn("the fourth line", { text: "noted" })), /writer remarks/);
    await bot.noted("writer", /TurnEnded/);
    assert.doesNotMatch((await seen("writer")).join("\n"), /the fourth line/);

    await revoke("observe", false);
    assert.match(newest(await bot.turn("the fifth line", { text: "noted" })), /writer remarks/);
  });

  await t.test("have text over the limit dropped whole", async () => {
    const added = async (bytes) => {
      await bot.mount("writer", { plugin: "observer", config: { observer: { message: "~".repeat(bytes) } } });
      return newest(await bot.turn("one more", { text: "noted" })).split("~").length - 1;
    };

    assert.deepEqual([await added(32 << 10), await added((32 << 10) + 1)], [32 << 10, 0]);
    assert.match(bot.output, /a hook's text failed.*32768/);
  });
});

test("a Persona adds text only while it has `prompt`", async (t) => {
  const manifest = `api = 1\nkind = "persona"\nid = "probe-persona"\nversion = "1"\nsettings = { type = "object" }`;
  const bot = await Bot.start(t, {
    files: { "plugins/probe-persona.wasm": withManifest(plugin("probe_persona"), `${manifest}\ngrants.prompt = true`) },
    persona: probePersona(adding("persona"), { approved: ["persona", "prompt"] }),
  });
  assert.match(newest(await bot.turn("one", { text: "noted" })), /persona greets[^]*persona remarks/);

  await bot.post("worlds/persona/grants", { id: "prompt", revoked: true });

  assert.doesNotMatch(newest(await bot.turn("two", { text: "noted" })), /persona remarks/);
  await bot.noted("persona", /observer message .*two/);
});
