// Someone who writes plugins in a directory outside this repository, with a home of their own.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { COMPILE_MS } from "../conformance/guests.js";
import { BINARY, TOOLS, until } from "../support/host.js";
import { scratch } from "../support/peers.js";

/** Toolchains need their own settings, such as a registry's mirror and certificate, and nothing else. */
const TOOLCHAIN_SETTING =
  /^(PATH|CARGO_HOME|CARGO_PROFILE_\w+|RUSTUP_\w+|PYENV_\w+|PIP_\w+|NPM_CONFIG_\w+|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|\w+_PROXY)$/i;

export function saved(test, name, content) {
  const file = path.join(scratch(test), name);
  fs.writeFileSync(file, content);
  return file;
}

export class Author {
  env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => TOOLCHAIN_SETTING.test(name))),
    HOME: os.homedir(),
    INSULA_TOOLCHAINS: path.join(TOOLS, "toolchains"),
    CARGO_TARGET_DIR: path.join(TOOLS, "projects"),
  };

  constructor(test, host) {
    this.directory = scratch(test);
    this.env.INSULA_HOME = host.home;
  }

  path(...parts) {
    return path.join(this.directory, ...parts);
  }

  /** Runs a program, or the host's binary for `insula`. Gives `{ code, stdout, stderr }`. */
  run([program, ...words], { within = ".", env = {} } = {}) {
    const options = { cwd: this.path(within), env: { ...this.env, ...env }, timeout: COMPILE_MS };
    return new Promise((resolve) =>
      execFile(program === "insula" ? BINARY : program, words, options, (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
      ),
    );
  }

  /** Gives all that it printed on standard output. */
  async works(words, options) {
    const { code, stdout, stderr } = await this.run(words, options);
    assert.equal(code, 0, `${words.join(" ")}: ${stdout}${stderr}`);
    return stdout;
  }

  /** Gives what it printed on standard error. */
  async fails(words, options) {
    const { code, stdout, stderr } = await this.run(words, options);
    assert.ok(Number.isInteger(code) && code !== 0, `${words.join(" ")} ended with ${code}: ${stdout}`);
    assert.doesNotMatch(stderr, /panicked/);
    return stderr;
  }

  /** Gives the path that the build printed last. */
  async build(project) {
    const printed = await this.works(["insula", "plugin", "build"], { within: project });
    return path.resolve(this.path(project), printed.trimEnd().split("\n").at(-1));
  }

  edit(file, from, to) {
    const before = fs.readFileSync(this.path(file), "utf8");
    const after = before.replace(from, to);
    assert.notEqual(after, before, `${file} does not hold ${from}`);
    fs.writeFileSync(this.path(file), after);
  }

  /** Starts `plugin dev`. Gives `{ pid, prints(pattern), stop() }`; a wait looks only past the last match. */
  develop(test, project, options) {
    const child = spawn(BINARY, ["plugin", "dev"], { cwd: this.path(project), env: this.env, ...options });
    const exited = once(child, "exit");
    const stop = () => (child.kill("SIGINT"), exited);
    test.after(stop);
    let unread = "";
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text) => (unread += text));
    const prints = async (pattern) => {
      const find = () => pattern.exec(unread) ?? assert.equal(child.exitCode, null, unread);
      const found = await until(`plugin dev to print ${pattern}`, find, COMPILE_MS).catch((why) => {
        assert.fail(`${why.message}\n${unread}`);
      });
      unread = unread.slice(found.index + found[0].length);
    };
    return { pid: child.pid, prints, stop };
  }
}
