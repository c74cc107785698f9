// Reads WIT as a list of declarations, without comments or layout, and says how a later one breaks it.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

const BLOCK = /^(interface|world|resource) (\S+) \{ ?(.*?) ?\}$/;

/** One space between tokens, and no comments, `@since` marks or trailing commas. */
function plain(source) {
  const code = source.replace(/\/\/.*|\/\*[^]*?\*\//g, " ").replace(/@(since|deprecated)\s*\([^)]*\)/g, " ");
  const tokens = code.match(/->|[\w%@./-]*[\w.]|\S/g) ?? [];
  return tokens.join(" ").replace(/ , ([})])/g, " $1");
}

/** A statement ends at `;`, or at the brace that closes it. */
function statements(text) {
  const found = [];
  let [depth, tokens] = [0, []];
  for (const token of text.split(" ")) {
    if (token !== ";" || depth > 0) tokens.push(token);
    depth += { "{": 1, "}": -1 }[token] ?? 0;
    if (depth > 0 || !["}", ";"].includes(token)) continue;
    if (tokens.length > 0) found.push(tokens.join(" "));
    tokens = [];
  }
  return found;
}

const tidy = (statement) => statement.replace(/ ([:,()<>])/g, "$1").replace(/([(<]) /g, "$1");

/** Gives `[name, text]` for each declaration. */
function declared(statement, scope) {
  const [, kind, name, body] = BLOCK.exec(statement) ?? [];
  if (kind) {
    const inner = kind === "world" ? `world ${name}` : scope ? `${scope}.${name}` : name;
    return [[inner, kind], ...statements(body).flatMap((member) => declared(member, inner))];
  }
  const [, from, names] = /^use (\S+) \{ (.*) \}$/.exec(statement) ?? [];
  if (from) return names.split(" , ").map((used) => [`${scope}.${used.split(" ").at(-1)}`, `use ${from}${used}`]);
  if (scope.startsWith("world ")) return [[`${scope}: ${tidy(statement)}`, statement.split(" ")[0]]];
  const [first, second] = statement.split(" ");
  return [[`${scope}.${[":", "("].includes(second) ? first : second}`, tidy(statement)]];
}

/** Gives `{ package, digest, declarations }`. */
export function parseWit(source) {
  const all = statements(plain(source));
  const isPackage = (statement) => statement.startsWith("package ");
  const entries = all.flatMap((statement) => (isPackage(statement) ? [] : declared(statement, "")));
  entries.sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    package: [...new Set(all.filter(isPackage))].map((line) => line.split(" ").slice(1).join("")).join(" and "),
    digest: createHash("sha256").update(JSON.stringify(entries)).digest("hex"),
    declarations: Object.fromEntries(entries),
  };
}

export function witSource(directory) {
  const files = fs.readdirSync(directory).filter((name) => name.endsWith(".wit"));
  return files.map((name) => fs.readFileSync(path.join(directory, name), "utf8")).join("\n");
}

/** As `INTERFACE.FUNCTION` or `INTERFACE.RESOURCE.METHOD`. */
export function functionsOf({ declarations }) {
  return Object.keys(declarations).filter((name) => /^[\w%-]+: (\w+ )*func\(/.test(declarations[name]));
}

function isLaterMinor(old, now) {
  const [before, after] = [old, now].map((name) => /^([^@]+@\d+)\.(\d+)\.\d+$/.exec(name) ?? []);
  return before[1] === after[1] && Number(after[2]) > Number(before[2]);
}

export function witBreaks(old, now) {
  const breaks = Object.entries(old.declarations).flatMap(([name, text]) => {
    if (!(name in now.declarations)) return [`${name} is gone`];
    return now.declarations[name] === text ? [] : [`${name} has changed from \`${text}\``];
  });
  const isNew = (name) => !(name in old.declarations);
  const wasExported = (name) => `world everything: export ${name.split(".")[0]}` in old.declarations;
  for (const name of functionsOf(now).filter(isNew).filter(wasExported)) {
    breaks.push(`${name} is new in an interface that plugins export; add another interface`);
  }
  for (const name of Object.keys(now.declarations).filter(isNew)) {
    const [, world] = /^(world \S+): (export|include) /.exec(name) ?? [];
    if (world && !isNew(world) && world !== "world everything") breaks.push(`${name} asks more of a plugin`);
  }
  const isSame = now.package === old.package && now.digest === old.digest;
  if (!isSame && !isLaterMinor(old.package, now.package)) {
    breaks.push(`it differs from ${old.package} by more than comments, so it needs a later minor version`);
  }
  return breaks;
}
