// Builds the witness, and gives it its manifests.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { works } from "../../support/expect.js";
import { Host, ROOT } from "../../support/host.js";
import { HERE } from "../support/releases.js";

const SOURCE = path.join(HERE, "witness");
const TARGET = path.join(ROOT, "target/witness");

/** Gives the component's path. It uses the versions in the workspace's lock file. */
export function buildWitness() {
  const registries = path.join(process.env.CARGO_HOME ?? path.join(os.homedir(), ".cargo"), "registry/src");
  const sysroot = execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim();
  const local = [ROOT, sysroot, ...fs.readdirSync(registries).map((name) => path.join(registries, name))];
  const flags = local.map((directory) => `--remap-path-prefix=${directory}=source`).join("\x1f");
  const lock = path.join(SOURCE, "Cargo.lock");
  fs.copyFileSync(path.join(ROOT, "Cargo.lock"), lock);
  try {
    const words = ["build", "--release", "--target", "wasm32-wasip2", "--target-dir", TARGET];
    execFileSync("cargo", words, {
      cwd: SOURCE,
      stdio: "inherit",
      env: { ...process.env, CARGO_ENCODED_RUSTFLAGS: flags },
    });
  } finally {
    fs.rmSync(lock);
  }
  return path.join(TARGET, "wasm32-wasip2/release/witness.wasm");
}

/** Gives the plugin's bytes. `kind` is `world` or `persona`, and `edit` changes its manifest. */
export async function packed(test, component, kind, edit = (manifest) => manifest) {
  const host = new Host(test);
  host.write("plugin.toml", edit(fs.readFileSync(path.join(SOURCE, `${kind}.toml`), "utf8")));
  const [manifest, out] = [host.path("plugin.toml"), host.path("plugin.wasm")];
  await works(host, ["plugin", "build", "--component", component, "--manifest", manifest, "--out", out]);
  return fs.readFileSync(out);
}
