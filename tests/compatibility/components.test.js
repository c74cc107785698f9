import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../support/host.js";
import { releases } from "./support/releases.js";
import { Tour } from "./support/tour.js";

for (const release of releases()) {
  test(`components built for ${release.version} see what they saw then, in every import and export`, async (t) => {
    const tour = await Tour.start(t, release);
    await tour.run();

    const unseen = async () => {
      const seen = await tour.lines();
      // The World reports through a tool's result, in which the host masks the mount's own key.
      const then = release.json("witness.json").map((line) => line.replaceAll("made-up-key", "[masked]"));
      return then.filter((line) => !seen.includes(line));
    };
    // Notices and observations can still be on their way. If some never come, the assertion names them.
    await until("the last notices", async () => (await unseen()).length === 0).catch(() => {});
    assert.deepEqual(await unseen(), []);
  });
}
