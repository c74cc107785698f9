// Follows the names in Rust source, through re-exports and globs, to the files that define them.

import { readCrate } from "./rust-modules.js";

/** Each meaning of a path is `{ module }`, or `{ module, item }` for what that module defines. */
function resolve(from, [first, ...rest], seen = []) {
  let meanings = first === "crate" ? [{ module: from.root }] : lookUp(from, first, seen);
  for (const word of rest) {
    // A function can have the name of a module.
    const modules = meanings.filter(({ item }) => !item);
    if (modules.length > 0) meanings = modules.flatMap(({ module }) => memberOf(module, word, seen));
    else meanings = meanings.map((meaning) => (meaning.isGenerated ? generatedIn(meaning.module, word) : meaning));
  }
  return meanings;
}

function memberOf(module, name, seen) {
  const found = lookUp(module, name, seen);
  const mayBeImported = module.imports.some((each) => each.name === name || each.name === "*");
  return found.length > 0 || mayBeImported ? found : [generatedIn(module, name)];
}

/** What a module neither defines nor imports in its text, a macro there has made. */
const generatedIn = (module, item) => ({ module, item, isGenerated: true });

function lookUp(module, name, seen) {
  if (name === "self") return [{ module }];
  if (name === "super") return module.parent ? [{ module: module.parent }] : [];
  const through = (imported, follow) =>
    module.imports
      .filter((each) => each.name === imported && !seen.includes(each))
      .flatMap((each) => follow(each.words, [...seen, each]));
  const named = [
    ...(module.children.has(name) ? [{ module: module.children.get(name) }] : []),
    ...(module.defined.has(name) ? [{ module, item: name }] : []),
    ...through(name, (words, seen) => resolve(module, words, seen)),
  ];
  if (named.length > 0 || module.imports.some((each) => each.name === name)) return named;
  return through("*", (words, seen) =>
    resolve(module, words, seen).flatMap((source) => (source.item ? [] : lookUp(source.module, name, seen))),
  );
}

/** The modules of all crates. A file that no crate declares is the root of one, as a test program's is. */
export function rustModules(sources) {
  const rank = (file) => (/(^|\/)(lib|main)\.rs$/.test(file) ? 0 : 100) + file.split("/").length;
  const files = [...sources.keys()].filter((file) => file.endsWith(".rs")).sort((a, b) => rank(a) - rank(b));
  const modules = [];
  for (const file of files) {
    if (!modules.some((module) => module.file === file)) modules.push(...readCrate(file, sources));
  }
  return modules;
}

/** Each is `{ from, to, name }`. */
export function rustImports(modules) {
  return modules.flatMap((from) =>
    [...new Set(from.mentions.map((words) => words.join("::")))]
      .flatMap((written) => resolve(from, written.split("::")))
      .filter(({ item }) => item)
      .map(({ module, item }) => ({ from: from.unit, to: module.unit, name: item })),
  );
}

/** The types whose own methods stand in several files, each as `{ type, files }`. */
export function spreadTypes(modules) {
  const filesOf = new Map();
  for (const from of modules) {
    for (const { module, item } of from.extended.flatMap((words) => resolve(from, words))) {
      const type = `${item} (${module.file})`;
      filesOf.set(type, (filesOf.get(type) ?? new Set()).add(from.file));
    }
  }
  return [...filesOf].filter(([, files]) => files.size > 1).map(([type, files]) => ({ type, files: [...files] }));
}
