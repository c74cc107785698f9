import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { works } from "../support/expect.js";
import { Host, ROOT } from "../support/host.js";

test("docs/openapi.json is what the host serves and prints", async (t) => {
  const host = await Host.start(t);
  const served = await host.api("GET", "/openapi.json");
  assert.deepEqual(JSON.parse(await works(host, ["openapi"])), served);
  assert.deepEqual(
    JSON.parse(fs.readFileSync(path.join(ROOT, "docs/openapi.json"), "utf8")),
    served,
    "docs/openapi.json is out of date: run `cargo run --quiet -- openapi > docs/openapi.json`",
  );
});
