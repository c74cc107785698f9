// A build names a missing tool before it compiles anything.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { ROOT } from "../support/host.js";
import { need } from "../support/needs.js";
import { scratch } from "../support/peers.js";

const TOOLS = ["cargo", "rustc", "touch", "node", "npm", "cc", "ar"];
const TOOLCHAIN = path.join(execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim(), "bin");

/** An empty crate under this repository's `.cargo`, with a PATH of its own. */
class Project {
  constructor(t) {
    this.test = t;
    this.root = scratch(t);
    fs.cpSync(path.join(ROOT, ".cargo"), path.join(this.root, ".cargo"), { recursive: true });
    this.addCrate(".");
    // Cargo remembers what rustc answered only where this exists.
    fs.mkdirSync(path.join(this.root, "target"));
    fs.mkdirSync(path.join(this.root, "bin"));
    for (const tool of TOOLS) this.install(tool);
  }

  addCrate(directory) {
    const manifest = '[package]\nname = "empty"\nedition = "2024"\n[lib]\npath = "lib.rs"\n[workspace]\n';
    fs.mkdirSync(path.join(this.root, directory), { recursive: true });
    fs.writeFileSync(path.join(this.root, directory, "Cargo.toml"), manifest);
    fs.writeFileSync(path.join(this.root, directory, "lib.rs"), "");
  }

  install(tool) {
    // Not through rustup's proxies, which would put the real rustup back on the PATH.
    const own = path.join(TOOLCHAIN, tool);
    fs.symlinkSync(fs.existsSync(own) ? own : need(this.test, tool), path.join(this.root, "bin", tool));
  }

  remove(tool) {
    fs.rmSync(path.join(this.root, "bin", tool), { force: true });
  }

  /** Puts a shell script on the PATH, and gives its path. */
  replace(tool, script) {
    const file = path.join(this.root, "bin", tool);
    this.remove(tool);
    fs.writeFileSync(file, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    return file;
  }

  /** A rustc whose wasm target is there only once the directory `wasm` is. */
  rustcWithoutTarget() {
    const answer = `[ "$2" = target-libdir ] && echo '${this.root}/wasm' && exit`;
    return this.replace("other-rustc", `${answer}\nexec rustc "$@"`);
  }

  build(more = {}, directory = ".") {
    const env = { HOME: this.root, PATH: path.join(this.root, "bin"), ...more };
    return spawnSync("cargo", ["build", "--offline"], { cwd: path.join(this.root, directory), env, encoding: "utf8" });
  }
}

function assertRefused({ status, stderr }, ...reasons) {
  assert.notEqual(status, 0);
  assert.doesNotMatch(stderr, /Compiling/);
  for (const reason of reasons) assert.match(stderr, reason);
}

function assertBuilt({ status, stderr }) {
  assert.equal(status, 0, stderr);
}

test("all missing tools are named at once, and the build goes on when they are installed", (t) => {
  const project = new Project(t);
  const missing = ["npm", "cc", "ar"];
  for (const tool of missing) project.remove(tool);
  assertRefused(project.build(), /install Node.js 20.19 or newer, with npm/, /there is no `cc`/, /install binutils/);
  for (const tool of missing) project.install(tool);
  assertBuilt(project.build());
});

test("a Node that is too old is named, unless the console is already built", (t) => {
  const project = new Project(t);
  const pretend = path.join(project.root, "old.cjs");
  fs.writeFileSync(pretend, 'Object.defineProperty(process, "versions", { value: { node: "20.9.0" } });');
  const env = { NODE_OPTIONS: `--require ${pretend}` };
  assertRefused(project.build(env), /install Node.js 20.19 or newer/);
  assertBuilt(project.build({ ...env, INSULA_BUILT_WEB: project.root }));
});

test("the wasm target is added with rustup, and is named where that is missing, forbidden or fails", (t) => {
  const project = new Project(t);
  const [env, advice] = [{ RUSTC: project.rustcWithoutTarget() }, /run `rustup target add wasm32-wasip2`/];
  assertRefused(project.build(env), advice);
  project.replace("rustup", "echo no network; exit 1");
  assertRefused(project.build(env), /no network/, advice);
  project.replace("rustup", `[ "$*" = "target add wasm32-wasip2" ] && '${need(t, "mkdir")}' '${project.root}/wasm'`);
  assertRefused(project.build({ ...env, INSULA_NO_RUSTUP: "1" }), advice);
  assertBuilt(project.build(env));
});

test("a plugin's project inside the repository needs none of the host's tools", (t) => {
  const project = new Project(t);
  project.remove("npm");
  project.addCrate("weather");
  assertBuilt(project.build({}, "weather"));
});
