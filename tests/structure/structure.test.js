// The repository keeps the rules of `rules.js`, and each rule finds what it is meant to.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ROOT } from "../support/host.js";
import {
  importCircles,
  impureDependencies,
  readSources,
  RULES,
  spreadMethods,
  sqliteOutsideTheStore,
} from "./rules.js";

const faults = (rule, files) => rule(new Map(Object.entries(files)));
/** Each circle on one line, without the names. */
const circles = (files) => faults(importCircles, files).map((circle) => circle.replace(/(:.*)?(\n +|$)/g, " ").trim());

describe("the repository", () => {
  const sources = readSources(ROOT);

  test("is read in all its languages, without what others wrote", () => {
    const files = [...sources.keys()];
    for (const ending of [".rs", ".ts", ".tsx", ".js", ".py", "host/core/Cargo.toml", "Cargo.lock"]) {
      assert.ok(
        files.some((file) => file.endsWith(ending)),
        ending,
      );
    }
    assert.ok(!files.some((file) => file.includes("node_modules")));
  });

  for (const [rule, check] of Object.entries(RULES)) {
    test(rule, () => {
      const found = check(sources);
      assert.ok(found.length === 0, found.join("\n"));
    });
  }
});

describe("circles in TypeScript and JavaScript", () => {
  const ways = [
    'import { a } from "./a";',
    'import type { A } from "./a.js";',
    'export * from "./a";',
    'type A = import("./a").A;',
    'const later = () => import("./a");',
    'const view = <p>It\'s `here`</p>;\nimport "./a";',
  ];
  for (const way of ways) {
    test(way, () => assert.deepEqual(circles({ "a.ts": 'import "./b";', "b.tsx": way }), ["a.ts -> b.tsx -> a.ts"]));
  }

  test("each file's shortest is given, also through an index", () => {
    const files = {
      "a.js": 'import "./b.js"; import "./c";',
      "b.js": 'import "./c";',
      "c/index.js": 'import "../a.js";',
      "outside.js": 'import "./a.js";',
    };
    assert.deepEqual(circles(files), ["a.js -> c/index.js -> a.js", "b.js -> c/index.js -> a.js -> b.js"]);
  });

  test("comments, strings and packages make none", () => {
    const text = '// import "./a";\nconst code = `import "./a";`;\nimport "a";';
    assert.deepEqual(circles({ "a.ts": 'import "./b";', "b.ts": text }), []);
  });
});

describe("circles in Python", () => {
  const withB = (b, init = "") => circles({ "p/__init__.py": init, "p/a.py": "from .b import B", "p/b.py": b });

  for (const way of ["from . import a", "import p.a", "def f():\n  from p.a import A"]) {
    test(way, () => assert.deepEqual(withB(way), ["p/a.py -> p/b.py -> p/a.py"]));
  }

  test("through what a package re-exports", () => {
    assert.deepEqual(withB("from . import A", "from .a import A"), [
      "p/__init__.py -> p/a.py -> p/b.py -> p/__init__.py",
    ]);
  });

  test("a library with the name of a neighbour makes none", () => assert.deepEqual(withB("import a"), []));
});

describe("circles in Rust", () => {
  const withB = (b, lib = "") =>
    circles({
      "lib.rs": `mod a; mod b; ${lib}`,
      "a.rs": "use crate::b::B; pub struct A; pub fn make() {}",
      "b.rs": `pub struct B; ${b}`,
    });

  const closing = [
    ["use crate::a::A;"],
    ["use super::{a::{self as other}}; fn f() { other::make() }"],
    ["fn f() { use crate::a::make; }"],
    ["fn f() -> Vec<super::a::A> { vec![] }"],
    ['fn f() { println!("{}", crate::a::make()) }'],
    ["macro_rules! m { () => { $crate::a::make() } }"],
    ['#[serde(default = "crate::a::make")] struct C;'],
    ["fn f<'x>(c: &'x char) { let _ = ('\"', crate::a::make, '\"'); }"],
    ["mod inner { use super::super::a::A; }"],
    ["use crate::Renamed;", "pub use a::A as Renamed;"],
    ["use crate::A;", "pub use self::a::*;"],
    ["use super::*; fn f(_: A) {}", "pub(crate) use a::A;"],
  ];
  for (const [b, lib] of closing) test(b, () => assert.deepEqual(withB(b, lib), ["a.rs -> b.rs -> a.rs"]));

  const harmless = [
    ['// crate::a::A\n/* crate::a::A */ const C: &str = r#"use "crate::a::A";"#;'],
    ["#[cfg(test)] mod tests { use crate::a::A; }"],
    ["use super::*; enum E { A(u8) } fn f(make: E) { g(make).make() }", "pub use a::{A, make};"],
    ["use other::A; use super::*; fn f(_: A) {}", "pub use a::A;"],
    ["use crate::Shared;", "pub use a::A; pub struct Shared;"],
  ];
  for (const [b, lib] of harmless) test(`none: ${b}`, () => assert.deepEqual(withB(b, lib), []));

  test("a parent that uses a child, which uses what the parent defines", () => {
    const files = {
      "src/main.rs": "mod parent;",
      "src/parent/mod.rs": "mod child; const LIMIT: u8 = 1; fn f() { child::work() }",
      "src/parent/child.rs": "pub fn work() { let _ = super::LIMIT; }",
    };
    assert.deepEqual(faults(importCircles, files), [
      "src/parent/child.rs\n  -> src/parent/mod.rs: LIMIT\n  -> src/parent/child.rs: work",
    ]);
  });

  test("through what a macro generates", () => {
    const files = { "lib.rs": "mod a; mod b;", "a.rs": "bindgen!(crate::b::B);", "b.rs": "struct B(crate::a::Made);" };
    assert.deepEqual(circles(files), ["a.rs -> b.rs -> a.rs"]);
  });
});

describe("methods in several files", () => {
  const withB = (b) =>
    faults(spreadMethods, {
      "lib.rs": "mod a; mod b; pub use a::A;",
      "a.rs": "pub struct A<T>(T); impl A<u8> {} impl A<i8> {}",
      "b.rs": b,
    });

  for (const b of [
    "impl crate::A<()> {}",
    "use crate::A as C; #[cfg(unix)] impl<T: Fn() -> u8> C<T> where T: Send {}",
  ]) {
    test(b, () => assert.deepEqual(withB(b), ["A (a.rs) has methods in a.rs, b.rs"]));
  }
  for (const b of ["use crate::A; impl<T> Drop for A<T> {}", "struct A; impl A {}"]) {
    test(`none: ${b}`, () => assert.deepEqual(withB(b), []));
  }
});

describe("Core's dependencies", () => {
  const lock = '[[package]]\nname = "helper"\ndependencies = [\n "hyper 1.0.0",\n "serde",\n]\n';
  const withManifest = (text) => faults(impureDependencies, { "host/core/Cargo.toml": text, "Cargo.lock": lock });

  const cases = [
    ["[dependencies]\nserde = '1'\nutoipa.workspace = true", "utoipa"],
    ["[dependencies.wasmtime-wasi]\nversion = '1'", "wasmtime-wasi"],
    ["[target.'cfg(unix)'.dependencies]\ndb = { package = \"rusqlite\" }", "rusqlite"],
    ["[dependencies]\nhelper = '1'", "helper -> hyper"],
  ];
  for (const [text, way] of cases) {
    test(way, () => assert.deepEqual(withManifest(text), [`host/core depends on ${way}`]));
  }

  test("its tests may have any", () => assert.deepEqual(withManifest("[dev-dependencies]\nhelper = '1'"), []));
});

test("SQLite is found under host/, outside the store", () => {
  const text = "\nuse insula_store::SqliteStore;";
  const files = { "host/cli/src/main.rs": text, "host/store/src/lib.rs": text, "tests/upkeep/a.js": text };
  assert.deepEqual(faults(sqliteOutsideTheStore, files), ["host/cli/src/main.rs:2: use insula_store::SqliteStore;"]);
});
