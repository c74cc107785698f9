import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeHost } from "insula/testing";
import world from "../src/index.js";

test("it greets by name", async () => {
  const host = await FakeHost.start(world);

  const { text } = await host.call("greet", { name: "Ada" });

  assert.equal(text, "Hello, Ada!");
});
