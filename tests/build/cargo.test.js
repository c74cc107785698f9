// What the manifests must keep to, for quick tests and for a fast release archive.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { ROOT } from "../support/host.js";

/** Each package that a build of tests compiles, with its features. */
function packages(...selection) {
  const words = ["tree", "--locked", "--prefix", "none", "--format", "{p} [{f}]", ...selection];
  const lines = execFileSync("cargo", words, { cwd: ROOT, encoding: "utf8" }).trim().split("\n");
  return new Set(lines.map((line) => line.replace(" (*)", "")));
}

test("Core's tests alone use the dependencies that the whole host's build made", () => {
  // A package that macros use too is built twice, and their copy must not pass for the host's.
  const different = ["normal,build,dev", "normal,dev,no-proc-macro"].flatMap((edges) => {
    const ofHost = packages("--edges", edges);
    return [...packages("--edges", edges, "--package", "insula-core")].filter((line) => !ofHost.has(line));
  });
  assert.deepEqual(different, [], "ask in host/test-features/Cargo.toml for the features that the host gives these");
});

test("the archive's profile inherits no crate that is optimised only lightly", () => {
  const manifest = fs.readFileSync(path.join(ROOT, "Cargo.toml"), "utf8");
  const levels = (profile) => {
    const table = manifest.split(`[profile.${profile}.package]\n`)[1].split("\n[")[0];
    const entries = [...table.matchAll(/^(\S+)\.opt-level = "?(\w)/gm)];
    return Object.fromEntries(entries.map(([, name, level]) => [name, level]));
  };
  const inherited = Object.entries({ ...levels("release"), ...levels("dist") });
  assert.ok(inherited.length > 0);
  assert.deepEqual(
    inherited.filter(([, level]) => ["0", "1"].includes(level)),
    [],
  );
});

test("wasmtime's macros use the WIT parser that the host's tests build anyway", () => {
  // Cargo builds a library once for both if it and all below it have the same features in both.
  const below = ["wit-component", "wit-parser", "wasmparser", "indexmap", "semver", "serde", "serde_json", "anyhow"];
  const all = [...packages("--edges", "normal,build,dev")];
  const twice = below.filter((name) => all.filter((line) => line.startsWith(`${name} `)).length !== 1);
  assert.deepEqual(twice, [], "ask under build-dependencies in host/test-features/Cargo.toml for the host's features");
});
