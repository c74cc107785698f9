// From `plugin new` in an empty directory to a mounted plugin, in any language.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { LANGUAGES } from "../conformance/guests.js";
import { Bot } from "../support/bot.js";
import { ROOT } from "../support/host.js";
import { texts } from "../support/requests.js";
import { Author } from "./author.js";

/** `unitTest` has the commands that the template's README gives, and `passed` is how they report their one test. */
const TEMPLATES = {
  // With the build's profile and a target named, the SDK's macros, which take most of the time, are not compiled again.
  rust: {
    source: "src/lib.rs",
    program: "cargo",
    unitTest: [["cargo", "test", "--release", "--target", "host-tuple"]],
    passed: /\b1 passed/,
  },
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

export const insula = (...words) => ["insula", ...words];
export const greeting = (author, world) => author.works(insula("world", "call", world, "greet", '{"name": "世界"}'));

async function passesItsOwnTest(author, project, { unitTest, passed }) {
  let printed;
  for (const command of unitTest) {
    const { code, stdout, stderr } = await author.run(command, { within: project });
    printed = stdout + stderr;
    assert.equal(code, 0, printed);
  }
  assert.match(printed, passed);
}

export function testProjectIn(language) {
  if (!LANGUAGES.includes(language)) return;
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
