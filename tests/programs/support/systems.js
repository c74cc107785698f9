// The systems that people have, made from this one, and a bot with a workspace on one of them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { Assistant } from "../../assistant/support/assistant.js";
import { need } from "../../support/needs.js";
import { scratch } from "../../support/peers.js";

const SOURCE = fileURLToPath(new URL("older-kernel.c", import.meta.url));

const USUAL_LIMITS = {
  programMemoryMib: null,
  programProcesses: null,
  programSeconds: null,
  programReads: null,
  programWrites: null,
};

/** The variables for `older-kernel.c`. */
export const SYSTEMS = {
  "this kernel with bubblewrap": {},
  "Debian 12 with bubblewrap": { LANDLOCK_VERSION: "2" },
  "Debian 12 without it": { LANDLOCK_VERSION: "2", NO_NAMESPACES: "1" },
  "Ubuntu 24.04 as installed": { LANDLOCK_VERSION: "4", NO_NAMESPACES: "1" },
  "this kernel without namespaces": { NO_NAMESPACES: "1" },
};

/** Gives the variables that start a host on that system, or undefined if the test has to be skipped. */
export function variablesOf(test, system) {
  if (!need(test, "cc") || !(system.NO_NAMESPACES || need(test, "bwrap"))) return undefined;
  const library = path.join(scratch(test), "older-kernel.so");
  execFileSync("cc", ["-shared", "-fPIC", "-o", library, SOURCE]);
  return { ...system, LD_PRELOAD: library };
}

/** A file that starts with `#!` is made executable, and `{ link }` is a link. */
export function plant(root, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(root, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    if (typeof content !== "string") fs.symlinkSync(content.link, file);
    else fs.writeFileSync(file, content, { mode: content.startsWith("#!") ? 0o755 : 0o644 });
  }
}

export class Workbench extends Assistant {
  /** The user has a made-up home with these `files`, and these of its `directories` on PATH. */
  static async on(test, system, { files = {}, directories = [], env = {} } = {}) {
    const variables = variablesOf(test, system);
    if (!variables) return undefined;
    const bot = await this.prepare(test);
    bot.user = scratch(test);
    plant(bot.user, files);
    const PATH = [...directories.map((name) => path.join(bot.user, name)), "/usr/bin", process.env.PATH].join(":");
    Object.assign(bot.env, variables, { HOME: bot.user, PATH }, env);
    await bot.start();
    await bot.remount();
    return bot;
  }

  remount(limits = {}, config = {}, id = "workspace") {
    return this.mount(id, {
      plugin: "workspace",
      toolPrefix: id === "workspace" ? undefined : `${id}_`,
      config: { folder: this.folder, level: "workspace-write", network: false, ...config },
      limits: { ...USUAL_LIMITS, ...limits },
    });
  }

  use(tool, args, id = "workspace") {
    return this.call(id, `workspace_${tool}`, args);
  }

  run(command, more) {
    return this.use("run", { command, ...more });
  }

  /** Gives the output of a command that must work. */
  async prints(command, more) {
    const { text, failed } = await this.run(command, more);
    assert.ok(!failed, `${command}: ${text}`);
    return text.replace(/^.*\n?/, "");
  }

  async fails(command, reason, more) {
    const { text, failed } = await this.run(command, more);
    assert.ok(failed, `${command}: ${text}`);
    assert.match(text, reason);
  }

  /** Gives the output of a Python script that must work. */
  python(script, more) {
    return this.prints("python3 -", { input: script, ...more });
  }
}
