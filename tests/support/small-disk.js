// A bot whose home is a small tmpfs, mounted where only its own process sees it.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Bot } from "./bot.js";
import { BINARY } from "./host.js";
import { need } from "./needs.js";

const MOUNT = 'mount --no-mtab -t tmpfs -o size=16m tmpfs "$1"';
/** The shell stays in the directory that the tmpfs covers, and so can still copy from it. */
const RUN = `cd "$1" && ${MOUNT} && cp -R . "$1" && cd / && exec "$2" --home "$1" run --listen 127.0.0.1:0`;

/** The command that runs a shell in a mount namespace of its own. If there is none, skips; under CI, fails. */
export function privateShell(test) {
  const unshare = need(test, "unshare");
  if (!unshare || !need(test, "mount")) return undefined;
  const flags = process.getuid() === 0 ? ["--mount"] : ["--user", "--map-root-user", "--mount"];
  const command = [unshare, ...flags, "sh", "-c"];
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "insula-"));
  const trial = spawnSync(unshare, [...command.slice(1), MOUNT, "sh", directory], { encoding: "utf8" });
  fs.rmdirSync(directory);
  if (trial.status === 0) return command;
  const reason = `needs a private mount namespace, and the system refuses: ${trial.stderr.trim()}`;
  assert.ok(!process.env.CI, reason);
  test.skip(reason);
  return undefined;
}

/** It can be started once, as its files go when its process does. */
export class SmallDiskBot extends Bot {
  startIn([program, ...words]) {
    const env = { ...this.env, PATH: process.env.PATH };
    this.child = spawn(program, [...words, RUN, "sh", this.home, BINARY], { env });
    return this.adopt(this.child);
  }

  path(...parts) {
    return path.join(this.child ? `/proc/${this.child.pid}/root` : "/", super.path(...parts));
  }

  fill() {
    assert.throws(() => fs.writeFileSync(this.path("ballast"), Buffer.alloc(17 << 20)), { code: "ENOSPC" });
  }

  makeRoom() {
    fs.rmSync(this.path("ballast"));
  }
}
