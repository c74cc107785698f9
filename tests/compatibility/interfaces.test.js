import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { Host, ROOT } from "../support/host.js";
import { bundledBreaks, bundledPlugins } from "./support/bundled.js";
import { commandBreaks, readCommands } from "./support/commands.js";
import { apiBreaks } from "./support/openapi.js";
import { releases } from "./support/releases.js";
import { parseWit, witBreaks, witSource } from "./support/wit.js";

test("nothing that a release declared has been taken away or changed", async (t) => {
  const host = await Host.start(t);
  const parts = [
    ["the WIT", "wit.json", witBreaks, parseWit(witSource(path.join(ROOT, "wit")))],
    ["the API", "openapi.json", apiBreaks, await host.api("GET", "/openapi.json")],
    ["the commands", "commands.json", commandBreaks, await readCommands()],
    ["the bundled plugins' settings", "bundled.json", bundledBreaks, await bundledPlugins(host)],
  ];
  for (const release of releases()) {
    for (const [part, file, breaks, now] of parts) {
      await t.test(`${part} of ${release.version}`, () => assert.deepEqual(breaks(release.json(file), now), []));
    }
  }
});
