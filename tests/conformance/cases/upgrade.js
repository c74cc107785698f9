// A live upgrade, away from an SDK's World and back to it.

import assert from "node:assert/strict";
import fs from "node:fs";
import { withManifest } from "../../support/plugins.js";
import { serving } from "../../support/versions.js";
import { guest, listed } from "../guests.js";
import { FOREIGN } from "./values.js";

/** The Rust guest is the other version for every language, since it is the quickest to compile. */
function secondVersion() {
  const manifest = fs.readFileSync(new URL("../rust/world/plugin.toml", import.meta.url));
  return withManifest(guest("rust-world"), `api = 1\nkind = "world"\nversion = "2.0.0"\n${manifest}`);
}

export const upgrade = {
  async "an upgrade lets a call finish, stops the old version and hands its state to the new"({ bot, language }) {
    const [file, first, second] = [`plugins/${language}-world.wasm`, guest(`${language}-world`), secondVersion()];
    await bot.answers("remember", { key: "kept", value: FOREIGN });
    await bot.answers("remember", { key: "stopped" });
    const waits = await bot.expectNote("waiting upgrade");
    const running = bot.answers("wait", { name: "upgrade" });
    await waits();

    bot.write(file, second);
    await listed(bot, second);
    await bot.answers("signal", { name: "upgrade" });
    assert.equal(await running, "ok");
    await serving(bot, "conformance", second);

    assert.deepEqual(await bot.notes(), ["start rust"]);
    assert.equal(await bot.answers("recall", { key: "stopped" }), language);
    await bot.answers("remember", { key: "kept", value: `${await bot.answers("recall", { key: "kept" })}, twice` });

    bot.write(file, first);
    await serving(bot, "conformance", first);

    assert.deepEqual(await bot.notes(), [`start ${language}`]);
    assert.equal(await bot.answers("recall", { key: "kept" }), `${FOREIGN}, twice`);
  },
};
