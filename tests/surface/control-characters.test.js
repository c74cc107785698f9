import assert from "node:assert/strict";
import { test } from "node:test";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { probe } from "../support/plugins.js";

/** Colour, a window title, a bell, a return, a backspace, an eight-bit escape and a change of direction. */
const STEERING = "\x1b[31m\x1b]0;title\x07\r\b\x9b1m\u202e";
const marked = (word) => `${word}${STEERING}end`;

function isHarmless(printed, word) {
  assert.ok(printed.includes(word), `"${word}" is missing from ${JSON.stringify(printed)}`);
  const steering = printed.split("\n").filter((line) => /[\p{Cc}\u202e]/u.test(line.replaceAll("\t", "")));
  assert.deepEqual(steering, []);
}

test("control characters never reach the terminal", async (t) => {
  const model = await ScriptedModel.start(t, () => ({ status: 401, error: { message: marked("refusal") } }));
  const host = await Host.start(t, {
    "insula.toml": model.settings(),
    "plugins/probe.wasm": probe(`description = ${JSON.stringify(marked("described"))}`),
  });
  await host.mount("probe");
  const printed = async (words, input) => {
    const { stdout, stderr } = await host.cli(words, input);
    return stdout + stderr;
  };
  const loggedFor = async (word, action) => {
    const from = host.output.length;
    await action();
    await until(`the log to have "${word}"`, () => new RegExp(`${word}[^]*end[^]*\n`).test(host.output.slice(from)));
    return host.output.slice(from);
  };

  await t.test("from events, and --json keeps their value", async () => {
    await host.call("probe", "act", { op: "push", text: marked("pushed"), storeOnly: true });
    isHarmless(await printed(["events"]), "pushed");
    isHarmless(await printed(["events", "grep", "pushed"]), "pushed");
    const json = await printed(["events", "--source", "probe", "--json"]);
    isHarmless(json, "pushed");
    assert.equal(JSON.parse(json).events[0].text, marked("pushed"));
  });

  await t.test("from the bot's replies", async () => {
    isHarmless(await printed(["chat"], `/tool terminal_send ${JSON.stringify({ text: marked("said") })}\n`), "said");
  });

  await t.test("from a plugin's manifest and tools", async () => {
    isHarmless(await printed(["plugin", "list"]), "described");
    isHarmless(
      await printed(["world", "call", "probe", "act", JSON.stringify({ op: "fail", text: marked("failed") })]),
      "failed",
    );
  });

  for (const op of ["log", "print", "panic"]) {
    await t.test(`from a plugin's ${op}, in the host's log`, async () => {
      isHarmless(
        await loggedFor(`by-${op}`, () => host.call("probe", "act", { op, text: marked(`by-${op}`) })),
        `by-${op}`,
      );
    });
  }

  await t.test("from a file's name", async () => {
    isHarmless(await loggedFor("named", () => host.write(`plugins/${marked("named")}.wasm`, "junk")), "named");
    isHarmless(await printed(["plugin", "list"]), "named");
  });

  await t.test("from a provider's error", async () => {
    await host.api("PUT", "/bots/main/provider", { name: "mock" });
    const log = await loggedFor("refusal", async () => isHarmless(await printed(["chat"], "Hello\n"), "refusal"));
    isHarmless(log, "refusal");
    isHarmless(await printed(["status"]), "refusal");
    isHarmless(await printed(["provider", "test"]), "refusal");
  });
});
