// Fills the cache that the tests' hosts share. Otherwise each of those that start together compiles the same plugins.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { BINARY, CACHE, ROOT } from "./host.js";
import { digestOf } from "./versions.js";

const BUILT = path.join(ROOT, "target/guests/wasm32-wasip2/plugin");
/** One in each script language, for its interpreter. */
const SCRIPTS = ["python", "js"].map((language) => path.join(ROOT, `target/conformance/${language}-world.wasm`));

const plugins = fs.readdirSync(BUILT).filter((name) => name.endsWith(".wasm"));
const home = fs.mkdtempSync(path.join(os.tmpdir(), "insula-"));
fs.symlinkSync(CACHE, path.join(home, "cache"));
for (const file of [...plugins.map((name) => path.join(BUILT, name)), ...SCRIPTS]) {
  const digest = digestOf(fs.readFileSync(file));
  if (fs.readdirSync(CACHE).some((name) => name.startsWith(digest))) continue;
  // Whether a plugin passes the check is for the tests to say.
  spawnSync(BINARY, ["--home", home, "plugin", "check", file], { env: { HOME: home }, stdio: "ignore" });
}
fs.rmSync(home, { recursive: true });
