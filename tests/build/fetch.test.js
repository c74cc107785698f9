// A model that cannot be downloaded fails nothing for a user: its tests skip, and say why.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { needLlama } from "../providers/support/llama.js";
import { ROOT } from "../support/host.js";
import { need } from "../support/needs.js";
import { scratch } from "../support/peers.js";

const SYSTEM = ["bash", "cat", "cp", "dirname", "grep", "mkdir", "mktemp", "rm", "tail"];
const OFFLINE = "echo Trying >&2; echo No route to the server >&2; exit 1";

// This file has a process of its own. Under CI a missing model fails its tests.
delete process.env.CI;

/** Runs a copy of `fetch` with these scripts for programs, and gives the reason that a test then skips with. */
function reasonAfterFetch(t, programs) {
  const root = scratch(t);
  const [fetch, bin, tools] = ["tests/providers/fetch", "bin", "target/test-tools"].map((at) => path.join(root, at));
  fs.cpSync(path.join(ROOT, "tests/providers/fetch"), fetch);
  fs.mkdirSync(bin);
  for (const name of SYSTEM) fs.symlinkSync(need(t, name), path.join(bin, name));
  for (const [name, script] of Object.entries(programs)) {
    fs.writeFileSync(path.join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  execFileSync(fetch, { env: { PATH: bin }, stdio: "pipe" });
  assert.equal(fs.readdirSync(tools).length, 1, "more than the reason was left behind");

  const reasons = [];
  assert.equal(needLlama({ skip: (reason) => reasons.push(reason) }, tools), undefined);
  return reasons.join();
}

test("the model cannot be downloaded", (t) => {
  const python3 = 'if [ "$2" = venv ]; then mkdir -p "$3/bin" && cp "$PATH/pip" "$PATH/hf" "$3/bin"; fi';
  const reason = reasonAfterFetch(t, { "llama-server": "", python3, pip: "", hf: OFFLINE });
  assert.match(reason, /SmolLM2-135M-Instruct\. The model could not be downloaded: No route to the server$/);
});

test("llama.cpp cannot be downloaded, or there is nothing to do it with", (t) => {
  const micromamba = `mkdir "$5"; ${OFFLINE}`;
  assert.match(reasonAfterFetch(t, { micromamba }), /llama.cpp could not be downloaded: No route to the server$/);
  assert.match(reasonAfterFetch(t, {}), /Neither llama-server nor micromamba is on PATH$/);
});
