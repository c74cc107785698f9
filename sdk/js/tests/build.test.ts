import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test, type TestContext } from "node:test";

const SDK = path.resolve(import.meta.dirname, "..");
const ROOT = path.resolve(SDK, "../..");
const INSULA_TOOLCHAINS = process.env.INSULA_TOOLCHAINS ?? path.join(ROOT, "target/test-tools/toolchains");
const IMPORT = 'import { defineWorld, tool } from "insula";\n';

function build(t: TestContext, files: Record<string, string>, env = {}) {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "insula-js-"));
  t.after(() => fs.rmSync(cwd, { recursive: true }));
  for (const [name, text] of Object.entries({ "package.json": '{ "version": "1.2.3" }', ...files }))
    fs.writeFileSync(path.join(cwd, name), text);
  const words = [
    path.join(SDK, "build.mjs"),
    "--wit",
    path.join(ROOT, "wit"),
    "--out",
    "a.wasm",
    "--manifest",
    "a.json",
  ];
  const run = spawnSync(process.execPath, words, {
    cwd,
    encoding: "utf8",
    env: { ...process.env, INSULA_TOOLCHAINS, ...env },
  });
  return { ...run, read: (name: string) => fs.readFileSync(path.join(cwd, name)) };
}

test("plain JavaScript becomes a component and a manifest", (t) => {
  const { status, stderr, stdout, read } = build(t, {
    "index.js": `${IMPORT}export default defineWorld({ id: "a" });`,
  });

  assert.equal(status, 0, stderr);
  assert.equal(stdout, "");
  assert.deepEqual([...read("a.wasm").subarray(0, 8)], [0, 0x61, 0x73, 0x6d, 0x0d, 0, 1, 0]);
  assert.deepEqual(JSON.parse(String(read("a.json"))), { api: 1, kind: "world", id: "a", version: "1.2.3" });
});

const FAULTS: Record<string, [source: string, message: RegExp]> = {
  "a syntax error": ["const = 1;", /Expected identifier[^]*index\.ts:2:6/],
  "a missing package": ['import "left-out";', /run `npm install left-out`[^]*index\.ts:2:7/],
  "a module of Node's": ['import "node:fs";', /node:fs is part of Node[^]*index\.ts:2:7/],
  "a global of Node's": ["\nprocess.exit();", /index\.ts:3: process is not defined; a plugin has/],
  "a top-level await": ["await fetch('');", /move this into its `start` hook[^]*index\.ts:2:0/],
  "randomness at load time": ["crypto.randomUUID();", /index\.ts:2: there is no host while/],
  "a bad tool": [
    "export default defineWorld({ id: 'a', tools: {\n a: tool({ run() {} }) } });",
    /index\.ts:3: .*`description`/,
  ],
  "no default export": ["defineWorld({ id: 'a' });", /index\.ts must have `export default defineWorld/],
};

for (const [fault, [source, message]] of Object.entries(FAULTS)) {
  test(`${fault} is explained`, (t) => {
    const { status, stderr } = build(t, { "index.ts": IMPORT + source });

    assert.equal(status, 1);
    assert.match(stderr, message);
  });
}

test("a project with no entry, no version or no npm is explained", (t) => {
  assert.match(build(t, {}).stderr, /name the plugin's file as "main"/);
  assert.match(build(t, { "package.json": "{}" }).stderr, /needs a "version"/);
  assert.match(build(t, {}, { PATH: "", INSULA_TOOLCHAINS: "" }).stderr, /npm cannot be run .*nodejs\.org/);
});
