// Writes the files of a home.

import fs from "node:fs";
import path from "node:path";

export const TOKEN = "token-for-the-benchmark";

export class Home {
  /** Plugins are compiled once for all homes of a work directory, unless `ownCache` is set. */
  constructor(bench, { directory = bench.scope.directory(bench.work), ownCache = false } = {}) {
    this.directory = directory;
    this.write("token", TOKEN);
    if (ownCache) return;
    fs.mkdirSync(path.join(bench.work, "cache"), { recursive: true });
    fs.rmSync(this.path("cache"), { force: true });
    fs.symlinkSync(path.join(bench.work, "cache"), this.path("cache"));
  }

  path(name) {
    return path.join(this.directory, name);
  }

  /** In one step, so that a running host never sees half a file. */
  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(".draft"), content, { mode: 0o600 });
    fs.renameSync(this.path(".draft"), this.path(name));
  }

  /** Gives each bot the companion, the chat and a World `webhook`, whose mount gets the lines of `mount` too. */
  furnish(model, { bots = ["main"], mount = "", timezone = "UTC", conversations = {} } = {}) {
    this.write("insula.toml", model.settings());
    this.write("secrets.env", bots.map((bot) => `${bot}.webhook.token=${TOKEN}\n`).join(""));
    const settings = [
      'provider = "mock"',
      `timezone = "${timezone}"`,
      "budget.default_cap = false",
      ...Object.entries(conversations).map(([key, value]) => `conversations.${key} = ${value}`),
      "[worlds.terminal]",
      "[worlds.webhook]",
      'approved = ["inbound:token", "secret:token"]',
      mount,
    ];
    for (const bot of bots) this.write(`bots/${bot}/bot.toml`, settings.join("\n"));
    return this;
  }
}
