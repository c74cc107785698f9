// The imports of TypeScript, JavaScript and Python, as each language's own parser reads them.

import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import path from "node:path";
import { ROOT } from "../support/host.js";

const ts = createRequire(path.join(ROOT, "host/console/web/package.json"))("typescript");
const ENDINGS = ["", ".ts", ".tsx", ".js", "/index.ts", "/index.tsx", "/index.js"];

function specifiersIn(file, text) {
  const found = [];
  const visit = (node) => {
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) found.push(node.moduleSpecifier);
    else if (ts.isImportTypeNode(node)) found.push(node.argument.literal);
    else if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword) {
      found.push(node.arguments[0]);
    }
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(file, text, ts.ScriptTarget.Latest));
  return found.filter((node) => node && ts.isStringLiteralLike(node)).map((node) => node.text);
}

/** Each is `{ from, to }`. Imports of types alone count, and so do those that are made at run time. */
export function scriptImports(sources) {
  return [...sources]
    .filter(([file]) => /\.(tsx?|m?js)$/.test(file))
    .flatMap(([from, text]) =>
      specifiersIn(from, text)
        .filter((specifier) => specifier.startsWith("."))
        .map((specifier) => path.join(path.dirname(from), specifier))
        .flatMap((target) => {
          const stems = [target, target.replace(/\.js$/, "")];
          const to = stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending)).find((file) => sources.has(file));
          return to ? [{ from, to }] : [];
        }),
    );
}

/** Each is `{ from, to }`. Imports inside functions and under `TYPE_CHECKING` count. */
export function pythonImports(sources) {
  const files = [...sources].filter(([file]) => file.endsWith(".py"));
  if (files.length === 0) return [];
  const script = path.join(ROOT, "tests/structure/python_imports.py");
  return JSON.parse(execFileSync("python3", ["-B", script], { input: JSON.stringify(Object.fromEntries(files)) }));
}
