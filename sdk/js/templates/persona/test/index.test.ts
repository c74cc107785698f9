import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeHost } from "insula/testing";
import persona from "../src/index.js";

test("a note is in the next prefix, before the Worlds' prompts", async () => {
  const host = await FakeHost.start(persona);

  await host.call("note", { line: "Tea, no sugar." });

  const [, ...rest] = await host.exports.persona.prefix([{ id: "chat", text: "You can chat." }]);
  assert.deepEqual(rest, [
    { title: "Notes", text: "- Tea, no sugar.\n" },
    { title: "chat", text: "You can chat." },
  ]);
});
