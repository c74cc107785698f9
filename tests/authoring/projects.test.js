// From `plugin new` in an empty directory to a mounted plugin, in each language, and the loop of `plugin dev`.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { LANGUAGES } from "../conformance/guests.js";
import { Bot } from "../support/bot.js";
import { Host, ROOT } from "../support/host.js";
import { texts } from "../support/requests.js";
import { Author } from "./author.js";

/** `unitTest` has the commands that the template's README gives, and `passed` is how they report their one test. */
const TEMPLATES = {
  // The release profile has already compiled the SDK's macros, which take most of the time.
  rust: { source: "src/lib.rs", program: "cargo", unitTest: [["cargo", "test", "--release"]], passed: /\b1 passed/ },
  python: { source: "plugin.py", program: "python3", unitTest: [["python3", "-m", "unittest"]], passed: /Ran [1-9]/ },
  js: {
    source: "src/index.ts",
    program: "node",
    unitTest: [
      ["npm", "run", "typecheck"],
      ["npm", "test"],
    ],
    passed: /\bpass [1-9]/,
  },
};

const insula = (...words) => ["insula", ...words];
const greeting = (author, world) => author.works(insula("world", "call", world, "greet", '{"name": "世界"}'));

async function passesItsOwnTest(author, project, { unitTest, passed }) {
  let printed;
  for (const command of unitTest) {
    const { code, stdout, stderr } = await author.run(command, { within: project });
    printed = stdout + stderr;
    assert.equal(code, 0, printed);
  }
  assert.match(printed, passed);
}

for (const language of LANGUAGES) {
  test(`a project in ${language}`, async (t) => {
    const [bot, template] = [await Bot.start(t), TEMPLATES[language]];
    const author = new Author(t, bot);
    await author.works(insula("plugin", "new", "my-greeter", "--lang", language));

    await t.test("builds, and its tool answers once mounted", async () => {
      const file = await author.build("my-greeter");
      await author.works(insula("plugin", "add", file));
      await author.works(insula("world", "mount", "my-greeter"));

      assert.equal(file, author.path("my-greeter/dist/my-greeter.wasm"));
      assert.equal(await greeting(author, "my-greeter"), "Hello, 世界!\n");
    });

    await t.test("passes its own unit test", () => passesItsOwnTest(author, "my-greeter", template));

    await t.test("needs nothing from this repository", () => {
      const files = fs.readdirSync(author.path("my-greeter"), { withFileTypes: true }).filter((file) => file.isFile());

      assert.ok(files.some(({ name }) => name === ".gitignore"));
      for (const { name } of files)
        assert.ok(!fs.readFileSync(author.path("my-greeter", name), "utf8").includes(ROOT), name);
    });

    await t.test("holds the guide that its README names", () => {
      const read = (file) => fs.readFileSync(author.path("my-greeter", file), "utf8");
      const [, guide] = /The guide is\s\[.*?\]\((.*?)\)/.exec(read("README.md"));

      assert.match(read(guide), new RegExp(`^# Plugins in[^]*--lang ${language}`));
      assert.match(read(path.join(path.dirname(guide), "plugins.md")), /^# Writing plugins/);
    });

    await t.test("names a missing toolchain, and says how to get it", async () => {
      const said = await author.fails(insula("plugin", "build", "my-greeter"), { env: { PATH: author.directory } });

      assert.match(said, new RegExp(`\`${template.program}\` is missing: install`));
    });

    await t.test("shows where a compile error is, and keeps the last good file", async () => {
      const file = author.path("my-greeter/dist/my-greeter.wasm");
      const good = fs.readFileSync(file);
      author.edit(path.join("my-greeter", template.source), /^/, "\n\nthis is no code )\n");

      const said = await author.fails(insula("plugin", "build", "my-greeter"));

      assert.match(said, new RegExp(`${path.basename(template.source)}(:|", line )3\\b`));
      assert.match(said, /the build failed/);
      assert.ok(good.equals(fs.readFileSync(file)));
    });

    await t.test("can be a Persona, which passes its own unit test", async () => {
      await author.works(insula("plugin", "new", "my-mind", "--lang", language, "--persona"));
      // The build installs what its tests need.
      if (language === "js") await author.build("my-mind");

      await passesItsOwnTest(author, "my-mind", template);
    });

    // Script engines are slow to compile, and the conformance suite mounts a Persona in each of those languages.
    if (language !== "rust") return;
    await t.test("runs a turn as a Persona", async () => {
      await author.works(insula("plugin", "add", await author.build("my-mind")));
      await author.works(insula("world", "mount", "persona", "--plugin", "my-mind", "--approve"));

      assert.match(texts(await bot.turn("hello"), "system")[0], /You are /);
    });
  });
}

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
