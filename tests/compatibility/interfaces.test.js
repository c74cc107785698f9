import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { Host, ROOT } from "../support/host.js";
import { bundledBreaks, bundledPlugins } from "./support/bundled.js";
import { commandBreaks, readCommands } from "./support/commands.js";
import { apiBreaks } from "./support/openapi.js";
import { releases } from "./support/releases.js";
import { parseWit, witBreaks, witSource } from "./support/wit.js";

const LIMITS = [
  "memoryMib",
  "cpuSeconds",
  "hookSeconds",
  "toolSeconds",
  "mostUrgentTrigger",
  "eventsPerMinute",
  "wakesPerMinute",
  "stateMib",
  "folderMib",
  "connections",
  "silenceSeconds",
];

/** The breaks that CHANGELOG.md gives an upgrade step for, by the release and the file that they break. */
const ANNOUNCED = {
  "0.1.0": {
    // A limit that a request leaves out is kept, so that changing one does not reset the others.
    "openapi.json": LIMITS.map((limit) => `PUT /bots/{bot}/worlds/{world} body.limits.${limit} has another default`),
    "bundled.json": [
      // Launchers such as npx cannot start a server without the network.
      "mcp config.network has another default",
      // A constitution of a few pages lost its end.
      "companion config.constitution_chars has another default",
    ],
  },
};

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
      await t.test(`${part} of ${release.version}`, () => {
        assert.deepEqual(new Set(breaks(release.json(file), now)), new Set(ANNOUNCED[release.version]?.[file]));
      });
    }
  }
});
