import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Host, ROOT } from "../support/host.js";
import { bundledBreaks, bundledPlugins } from "./support/bundled.js";
import { commandBreaks, readCommands } from "./support/commands.js";
import { apiBreaks } from "./support/openapi.js";
import { HERE, releases } from "./support/releases.js";
import { parseWit, witBreaks, witSource } from "./support/wit.js";

/** The deliberate breaks of what a release declared. */
const ANNOUNCED = JSON.parse(fs.readFileSync(path.join(HERE, "announced.json"), "utf8"));

test("each deliberate break names what users gain, and has its upgrade step in the changelog", () => {
  const changelog = fs.readFileSync(path.join(ROOT, "CHANGELOG.md"), "utf8");
  for (const { file, gain, step, breaks } of ANNOUNCED) {
    assert.ok(fs.existsSync(path.join(HERE, file)), `${file} was not recorded`);
    assert.ok(gain, `no gain is named for ${breaks}`);
    assert.ok(step && changelog.includes(step), `CHANGELOG.md lacks the step for ${breaks}: ${step}`);
  }
});

test("nothing that a release declared has been taken away or changed unannounced", async (t) => {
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
        const announced = ANNOUNCED.filter((one) => one.file === `${release.version}/${file}`);
        assert.deepEqual(new Set(breaks(release.json(file), now)), new Set(announced.flatMap((one) => one.breaks)));
      });
    }
  }
});
