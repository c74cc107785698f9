import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { fails, isProblem, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";

test("a prompt's override", async (t) => {
  const model = await ScriptedModel.start(t);
  const host = await Host.start(t, { "insula.toml": model.settings(), "bots/main/bot.toml": 'provider = "mock"\n' });
  const { prompts } = await host.api("GET", "/bots/main/prompts");
  const { key, file, template } = prompts.find(({ mount }) => mount === "terminal");
  const own = "Write to them with the tool";
  const systemWith = async (text) => {
    await until(`the prefix to have "${text}"`, async () => (await host.prefix()).includes(text));
    await host.say("Hello");
    return model.requests.at(-1).messages[0].content;
  };

  await t.test("reaches the model from a file, with its variables filled in", async () => {
    assert.ok(template.includes(own));
    host.write(`bots/main/prompts/terminal/${key}.md`, "Be brief on {{id}}.\n");
    const system = await systemWith("Be brief");
    assert.ok(system.includes("Be brief on terminal.") && !system.includes(own));
  });

  await t.test("shows in `prompt list` and `prompt show`", async () => {
    assert.match(await works(host, ["prompt", "list"]), new RegExp(`terminal +${key} +yes`));
    assert.equal(await works(host, ["prompt", "show", "terminal", key]), "Be brief on {{id}}.\n");
    await fails(host, ["prompt", "show", "terminal", "nothing"], /insula prompt list/);
  });

  await t.test("stays in force when its file grows past the limit", async () => {
    host.write(`bots/main/prompts/terminal/${key}.md`, "x".repeat(300 << 10));
    await host.problem(/\.md is too long/);
    assert.match(await host.prefix(), /Be brief/);
  });

  await t.test("ends when its file is deleted", async () => {
    fs.rmSync(file);
    assert.doesNotMatch(await systemWith(own), /Be brief/);
  });

  await t.test("is set and reset through the API", async () => {
    await host.api("PUT", "/bots/main/prompts/persona/core", { text: "You keep a lighthouse." });
    assert.equal(host.read("bots/main/prompts/persona/core.md"), "You keep a lighthouse.");
    assert.match(await systemWith("lighthouse"), /You keep a lighthouse\./);
    await host.api("DELETE", "/bots/main/prompts/persona/core");
    await until("the plugin's own prompt", async () => !(await host.prefix()).includes("lighthouse"));
    isProblem(await host.request("PUT", "/bots/main/prompts/persona/..%2Fother", { text: "x" }), 404);
  });

  await t.test("of a World shows with no host running", async () => {
    host.write(`bots/main/prompts/terminal/${key}.md`, "Be brief.\n");
    await host.stop();
    assert.equal(await works(host, ["prompt", "show", "terminal", key]), "Be brief.\n");
  });
});
