// Builds what is measured.

import assert from "node:assert/strict";
import path from "node:path";
import { ROOT } from "../../tests/support/host.js";
import { run } from "./programs.js";

const NATIVE = "build --locked --profile dist --bin insula --bench inner --message-format json-render-diagnostics";
const PLUGINS = "--profile plugin-dist --target wasm32-wasip2 --target-dir target/guests -p dice -p bare";

/** Gives the paths of the binary, built as for a release archive, and of the inner program. */
export async function build(scope) {
  const env = { ...process.env, CARGO_TARGET_DIR: path.join(ROOT, "target") };
  const cargo = (words) => run(scope, "cargo", words.split(" "), { cwd: ROOT, env, loud: true });
  const messages = (await cargo(NATIVE)).trim().split("\n").map(JSON.parse);
  await cargo(`build --locked ${PLUGINS}`);
  const built = (name) => {
    const artifact = messages.find((message) => message.executable && message.target.name === name);
    assert.ok(artifact, `cargo built no program named ${name}`);
    return artifact.executable;
  };
  return { bin: built("insula"), inner: built("inner") };
}
