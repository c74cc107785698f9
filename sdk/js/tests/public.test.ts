// What plugins may rely on. `public.txt` can gain lines and members, and must lose none.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import ts from "typescript";

const SOURCE = path.resolve(import.meta.dirname, "../src");
const ENTRIES = { insula: path.join(SOURCE, "index.ts"), "insula/testing": path.join(SOURCE, "testing/index.ts") };

/** A line for each export, with the members that the SDK gives it. */
function publicNames(): string[] {
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ESNext, strict: true, types: [] };
  const program = ts.createProgram(Object.values(ENTRIES), options);
  const checker = program.getTypeChecker();
  const isPublic = (declared: ts.Declaration) =>
    path.resolve(declared.getSourceFile().fileName).startsWith(SOURCE) &&
    !(ts.getCombinedModifierFlags(declared) & ts.ModifierFlags.Private) &&
    !ts.getJSDocTags(declared).some(({ tagName }) => tagName.text === "internal");
  const isOwn = ({ name, declarations }: ts.Symbol) => /^[a-z]/i.test(name) && declarations?.some(isPublic);
  const membersOf = (exported: ts.Symbol) => {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const types = [checker.getDeclaredTypeOfSymbol(symbol), checker.getTypeOfSymbol(symbol)];
    return types.flatMap((type) => type.getProperties().filter(isOwn)).map(({ name }) => name);
  };
  return Object.entries(ENTRIES).flatMap(([entry, file]) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)!)!)
      .map((exported) => [`${entry} ${exported.name}:`, ...membersOf(exported).sort()].join(" "))
      .sort(),
  );
}

test("the exports and their members are those listed", () => {
  const listed = fs.readFileSync(path.join(import.meta.dirname, "public.txt"), "utf8");

  assert.deepEqual(publicNames(), listed.trimEnd().split("\n"));
});
