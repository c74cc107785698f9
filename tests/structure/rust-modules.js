// Reads a crate into a tree of modules: what each defines, imports, mentions and implements.

import path from "node:path";
import { importsOf, isWord, pathAt, splitAtCommas, tokensOf } from "./rust-tokens.js";

const DEFINING = new Set(["struct", "enum", "union", "trait", "type", "fn", "const", "static"]);
/** As in `#[serde(with = "crate::codec")]`. */
const QUOTED_PATH = /^"\w+(::\w+)+"$/;

class Module {
  children = new Map();
  defined = new Set();
  /** Each is `{ name, words }`. */
  imports = [];
  /** The paths that its code uses. A `pub use` alone is not among them. */
  mentions = [];
  /** The paths of the types that it gives methods, outside traits. */
  extended = [];

  /** `unit` is what stands in a circle: the file, unless this is a module of tests within it. */
  constructor(parent, file, directory, unit = file) {
    Object.assign(this, { parent, file, directory, unit, root: parent?.root ?? this });
  }
}

/** Gives all modules of the crate that starts at `file`. `sources` maps files to their text. */
export function readCrate(file, sources) {
  const root = new Module(undefined, file, path.dirname(file));
  scan(root, tokensOf(sources.get(file)), sources, true);
  const withChildren = (module) => [module, ...[...module.children.values()].flatMap(withChildren)];
  return withChildren(root);
}

function scan(module, tokens, sources, atTop = false) {
  for (let at = 0; at < tokens.length; at++) {
    const [before, token, next] = [tokens[at - 1], tokens[at], tokens[at + 1]];
    if (token.bracket) {
      const inner = opensEnum(tokens, at) ? withoutVariants(token.tokens) : token.tokens;
      scan(module, inner, sources, atTop && before === "!");
    } else if (token === "use" && next !== "<" && tokens.includes(";", at)) {
      const end = tokens.indexOf(";", at);
      const imports = importsOf(tokens.slice(at + 1, end));
      module.imports.push(...imports);
      if (visibilityStart(tokens, at) === at) module.mentions.push(...imports.map(({ words }) => words));
      at = end;
    } else if (token === "mod" && isWord(next)) {
      addChild(module, tokens, at, sources);
      at += 2;
    } else if (DEFINING.has(token) && isWord(next) && !DEFINING.has(next) && before !== "*") {
      if (atTop) module.defined.add(next);
      at++;
    } else if (token === "macro_rules") {
      module.defined.add(tokens[at + 2]);
      at += 2;
    } else if (token === "impl" && startsItem(before)) {
      const type = extendedType(tokens.slice(at + 1));
      if (type) module.extended.push(type);
    } else if (before === "=" && QUOTED_PATH.test(token)) {
      module.mentions.push(token.slice(1, -1).split("::"));
    } else if (isWord(token) && before !== "." && before !== "::") {
      const words = pathAt(tokens, at);
      // Any other word that stands alone is a variable or a field.
      const isCalled = next?.bracket === "(" || next === "!" || next === "::";
      if (words.length > 1 || isCalled || /^[A-Z]/.test(token)) module.mentions.push(words);
    }
  }
}

function addChild(parent, tokens, at, sources) {
  const [name, body] = [tokens[at + 1], tokens[at + 2]?.tokens];
  const directory = path.join(parent.directory, name);
  const file = body ? parent.file : [`${directory}.rs`, `${directory}/mod.rs`].find((file) => sources.has(file));
  if (!file) return;
  const inlineUnit = isForTests(tokens, at) ? `${file} (${name})` : parent.unit;
  // Each platform can have its own module of one name.
  const child = parent.children.get(name) ?? new Module(parent, file, directory, body ? inlineUnit : file);
  parent.children.set(name, child);
  scan(child, body ?? tokensOf(sources.get(file)), sources, true);
}

/** Where the `pub` or `pub(…)` before `at` starts, or else `at`. */
function visibilityStart(tokens, at) {
  if (tokens[at - 1] === "pub") return at - 1;
  return tokens[at - 2] === "pub" && tokens[at - 1].bracket === "(" ? at - 2 : at;
}

function isForTests(tokens, at) {
  for (let end = visibilityStart(tokens, at); tokens[end - 2] === "#"; end -= 2) {
    const [name, condition] = tokens[end - 1].tokens;
    if (name === "cfg" && condition.tokens.join() === "test") return true;
  }
  return false;
}

const startsItem = (before) => before === undefined || before === ";" || ["{", "["].includes(before.bracket);

function opensEnum(tokens, at) {
  if (tokens[at].bracket !== "{") return false;
  return tokens.slice(0, at).findLast((token) => token === "enum" || token === ";" || token.bracket === "{") === "enum";
}

const withoutVariants = (tokens) =>
  splitAtCommas(tokens).flatMap((variant) => [...variant.toSpliced(variant.findIndex(isWord), 1), ","]);

/** The type after an `impl`, unless a trait is implemented for it. */
function extendedType(tokens) {
  const header = [];
  let depth = 0;
  for (const token of tokens) {
    if (token === "where" || token.bracket === "{") break;
    if (token === "<") depth++;
    else if (token === ">") depth--;
    else if (depth === 0 && token !== "dyn") header.push(token);
  }
  return isWord(header[0]) && !header.includes("for") ? pathAt(header, 0) : undefined;
}
