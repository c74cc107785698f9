// The rules for the shape of the source. Each takes a map of files to their text, and gives what breaks it, in words.

import fs from "node:fs";
import path from "node:path";
import { circlesOf } from "./circles.js";
import { rustImports, rustModules, spreadTypes } from "./rust.js";
import { pythonImports, scriptImports } from "./scripts.js";

const NOT_OURS = /^(\..*|node_modules|target|dist|generated|__pycache__)$/;
const SOURCE = /\.(rs|tsx?|m?js|py)$|^Cargo\.(toml|lock)$/;
const NOT_FOR_CORE = /^(utoipa|wasmtime|axum|hyper|http|h2|reqwest|ureq|tower|diesel)([-_]|$)|sql|postgres/;

/** In a native build, the fake host spells out the methods that are generated for these two in a plugin. */
const isStandIn = (type, file) => /^(Response|Socket) /.test(type) && file === "sdk/rust/src/testing/network.rs";

/** The source files in some directories of `root`, by their paths from there. */
export function readSources(root, directories = ["."]) {
  const filesIn = (directory) =>
    fs.readdirSync(path.join(root, directory), { withFileTypes: true }).flatMap((entry) => {
      const file = path.join(directory, entry.name);
      if (entry.isDirectory()) return NOT_OURS.test(entry.name) ? [] : filesIn(file);
      return entry.isFile() && SOURCE.test(entry.name) ? [file] : [];
    });
  const files = directories.flatMap(filesIn).sort();
  return new Map(files.map((file) => [file, fs.readFileSync(path.join(root, file), "utf8")]));
}

export function importCircles(sources) {
  const imports = [...rustImports(rustModules(sources)), ...scriptImports(sources), ...pythonImports(sources)];
  const inWords = ({ to, names }) => `\n  -> ${to}${names.length > 0 ? `: ${names.join(", ")}` : ""}`;
  return circlesOf(imports).map((steps) => steps[0].from + steps.map(inWords).join(""));
}

export function spreadMethods(sources) {
  return spreadTypes(rustModules(sources))
    .map(({ type, files }) => ({ type, files: files.filter((file) => !isStandIn(type, file)).sort() }))
    .filter(({ files }) => files.length > 1)
    .map(({ type, files }) => `${type} has methods in ${files.join(", ")}`);
}

/** What Core's library can be built from, directly or through others, on any target. Its tests may use more. */
export function impureDependencies(sources) {
  const tables = (sources.get("host/core/Cargo.toml") ?? "").split(/^(?=\[)/m);
  const direct = tables.flatMap((table) => {
    const header = /^\[(?:target\..+\.)?dependencies(?:\.([\w-]+))?\]/.exec(table);
    if (!header) return [];
    const renamed = [...table.matchAll(/\bpackage = "(.+?)"/g)].map(([, name]) => name);
    return [...(header[1] ? [header[1]] : (table.match(/^[\w-]+/gm) ?? [])), ...renamed];
  });
  const locked = (sources.get("Cargo.lock") ?? "").split("[[package]]");
  const ways = new Map(direct.map((name) => [name, name]));
  for (const [name, way] of ways) {
    if (NOT_FOR_CORE.test(name)) continue;
    for (const entry of locked.filter((entry) => entry.startsWith(`\nname = "${name}"`))) {
      for (const [, next] of entry.matchAll(/^ "([\w-]+)/gm)) if (!ways.has(next)) ways.set(next, `${way} -> ${next}`);
    }
  }
  return [...ways].filter(([name]) => NOT_FOR_CORE.test(name)).map(([, way]) => `host/core depends on ${way}`);
}

export function sqliteOutsideTheStore(sources) {
  return [...sources]
    .filter(([file]) => /^host\/(?!store\/)/.test(file))
    .flatMap(([file, text]) =>
      text.split("\n").flatMap((line, at) => (/sqlite/i.test(line) ? [`${file}:${at + 1}: ${line.trim()}`] : [])),
    );
}

export const RULES = {
  "no files import each other in a circle": importCircles,
  "a Rust type's own methods stand in one file": spreadMethods,
  "Core depends on no crate for wasm, HTTP, SQL or the API's description": impureDependencies,
  "nothing under host/ but the store names SQLite": sqliteOutsideTheStore,
};
