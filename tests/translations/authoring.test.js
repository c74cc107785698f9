// A plugin's own translations, from its project to the API.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { manifest, patched, plugin } from "../support/plugins.js";

test("translations are built into a plugin, checked and served", async (t) => {
  const host = await Host.start(t);
  host.write("project/component.wasm", patched(plugin("dice"), "insula-manifest", "former-manifest"));
  host.write("project/plugin.toml", manifest("dice"));
  const [component, toml, out] = ["component.wasm", "plugin.toml", "out.wasm"].map((name) =>
    host.path("project", name),
  );
  const build = ["plugin", "build", host.path("project"), "--component", component, "--manifest", toml, "--out", out];
  const served = async (language) =>
    (await host.api("GET", `/translations/${language}`)).plugins.find(({ id }) => id === "dice").texts;
  const texts = { dice: "骰子", "cannot roll {dice}: {why}": "无法掷 {dice}：{+why}" };

  await t.test("a file with a mistake stops the build, which names it", async () => {
    for (const [language, json, fault] of [
      ["zh", '{ "a": ', /insula-translations\.zh\.json: it is not a JSON object/],
      ["zh", '{ "a": 1 }', /not a JSON object from English texts/],
      ["zh", '{ "a": " " }', /the translation of "a" is empty/],
      ["zh", '{ "no {what}": "没有{wat}" }', /"no \{what\}" does not have the same placeholders/],
      ["zh", JSON.stringify({ a: "字".repeat(90_000) }), /too long: \d+ bytes, and the limit is 262144/],
      ["zh-CN", "{}", /"zh-CN" is not a language/],
    ]) {
      const name = `project/insula-translations.${language}.json`;
      host.write(name, json);
      await fails(host, build, fault);
      fs.rmSync(host.path(name));
    }
  });

  await t.test("each language is served as it was written", async () => {
    host.write("project/insula-translations.zh.json", `\uFEFF${JSON.stringify(texts)}`);
    host.write("project/insula-translations.de.json", '{ "dice": "Würfel" }');
    await works(host, build);
    await works(host, ["plugin", "add", out]);

    assert.deepEqual(await Promise.all(["zh", "de", "fr"].map(served)), [texts, { dice: "Würfel" }, {}]);
  });

  await t.test("a section that cannot be read is a fault in `check`, and the plugin still runs", async () => {
    fs.writeFileSync(out, patched(fs.readFileSync(out), "{+why}", "{+who}"));
    const { code, stdout } = await host.cli(["plugin", "check", out]);
    assert.equal(code, 1);
    assert.match(stdout, /Fault: its translations into "zh": .* same placeholders/);

    await works(host, ["plugin", "add", out, "--replace"]);
    assert.equal((await host.mount("dice")).state, "running");
    assert.deepEqual(await served("zh"), {});
  });
});
