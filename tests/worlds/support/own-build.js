// A bundled World under another plugin id, so that a test can upgrade it by replacing its file.

import fs from "node:fs";
import path from "node:path";
import { ROOT, until } from "../../support/host.js";
import { plugin, withManifest } from "../../support/plugins.js";
import { serving } from "../../support/versions.js";

function build(name, version) {
  const manifest = fs.readFileSync(path.join(ROOT, "guests/worlds", name, "plugin.toml"), "utf8");
  const head = `api = 1\nkind = "world"\nversion = "${version}"\nid = "own-build"`;
  return withManifest(plugin(name), manifest.replace(/^id = .*/, head));
}

/** Puts it in the place of a `WorldBot`'s World. Gives a function that upgrades it. */
export async function mountOwnBuild(bot, secrets) {
  const [first, second] = ["1.0.0", "2.0.0"].map((version) => build(bot.name, version));
  await bot.api("DELETE", `/bots/main/worlds/${bot.name}`);
  bot.write("plugins/own-build.wasm", first);
  const body = { plugin: "own-build", approve: true, config: bot.config, secrets };
  const mounts = async () => (await bot.request("PUT", `/bots/main/worlds/${bot.name}`, body)).status < 300;
  await until("the build to be mounted", mounts, 120_000);
  await bot.lamp("online");
  return () => {
    bot.write("plugins/own-build.wasm", second);
    return serving(bot, bot.name, second);
  };
}
