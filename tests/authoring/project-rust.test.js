// A project in Rust, and the loop of `plugin dev`.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { Host } from "../support/host.js";
import { sized } from "../support/length.js";
import { Author } from "./author.js";
import { greeting, insula, testProjectIn } from "./project.js";

// The template's own profile takes minutes to optimise the SDK and its libraries.
Object.assign(process.env, sized({ CARGO_PROFILE_RELEASE_OPT_LEVEL: "0", CARGO_PROFILE_RELEASE_LTO: "off" }, {}));

testProjectIn("rust");

test("`plugin dev` upgrades the mount at each save, shows its log, and outlasts a compile error", async (t) => {
  const author = new Author(t, await Host.start(t));
  const source = "live/src/lib.rs";
  await author.works(insula("plugin", "new", "live", "--lang", "rust"));
  const dev = author.develop(t, "live");

  await dev.prints(/Mounted live/);
  assert.equal(await greeting(author, "live"), "Hello, 世界!\n");
  await dev.prints(/greeting 世界/);

  author.edit(source, 'Ok(format!("Hello, {name}!"))', "Ok(oops)");
  await dev.prints(/cannot find value `oops`[^]*goes on serving/);
  assert.equal(await greeting(author, "live"), "Hello, 世界!\n");

  const panics =
    'assert_ne!(name, "trouble", "no trouble here");\nif name == "late" { panic!("{:?}", std::time::Duration::MAX * 2) }';
  author.edit(source, "Ok(oops)", `${panics}\nOk(format!("Welcome, {name}!"))`);
  await dev.prints(/Upgraded live/);
  assert.equal(await greeting(author, "live"), "Welcome, 世界!\n");

  const lines = fs.readFileSync(author.path(source), "utf8").split("\n");
  const place = (code) => `src/lib\\.rs:${lines.findIndex((line) => line.includes(code)) + 1}\\b`;
  const failure = async (name) => {
    const { stdout, stderr } = await author.run(insula("world", "call", "live", "greet", JSON.stringify({ name })));
    return stdout + stderr;
  };
  const ownLine = `panicked at ${place("assert_ne!")}[^]*no trouble here[^]*right: "trouble"`;
  assert.match(await failure("trouble"), new RegExp(ownLine));
  await dev.prints(new RegExp(`${ownLine}[^]*wasm backtrace[^]*live\\.wasm!`));
  // The standard library names a line of its own for this one.
  assert.match(await failure("late"), new RegExp(`overflow.*in the tool declared at ${place("Tool::new")}`));
  assert.deepEqual(await dev.stop(), [0, null]);
});

test("`plugin new` refuses a bad name, and touches no directory that has files", async (t) => {
  const author = new Author(t, new Host(t));
  const refusal = (name) => author.fails(insula("plugin", "new", name, "--lang", "rust"));
  fs.mkdirSync(author.path("taken"));
  fs.writeFileSync(author.path("taken/README.md"), "mine");

  assert.match(await refusal("My Plugin"), /My Plugin/);
  assert.match(await refusal("webhook"), /bundled/);
  assert.match(await refusal("taken"), /already exists/);

  assert.deepEqual(fs.readdirSync(author.directory, { recursive: true }), ["taken", "taken/README.md"]);
  assert.match(await author.fails(insula("plugin", "build", "taken")), /insula plugin new/);
});
