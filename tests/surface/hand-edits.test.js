import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { plugin } from "../support/plugins.js";

const BOT = "bots/main/bot.toml";

test("a file edited by hand", async (t) => {
  const model = await ScriptedModel.start(t);
  const host = await Host.start(t, { "plugins/dice.wasm": plugin("dice") });

  await t.test("changes the time zone, also when it is saved in place", async () => {
    fs.writeFileSync(host.path(BOT), 'provider = "offline"\ntimezone = "Asia/Kolkata"\n');
    await until("the new zone", async () => (await host.status()).timezone === "Asia/Kolkata");
    await host.say("What time is it?");
    assert.match((await host.events()).at(-1).ts, /\+05:30$/);
  });

  await t.test("mounts and unmounts a World", async () => {
    host.write(BOT, 'provider = "offline"\n[worlds.terminal]\n[worlds.dice]\n');
    await until("dice to run", async () => (await host.world("dice"))?.state === "running");
    assert.match((await host.say("/tool roll"))[0], /Rolled 1d6/);
    host.write(BOT, 'provider = "offline"\n');
    await until("dice to go", async () => !(await host.world("dice")));
  });

  await t.test("adds a provider, moves the bot to it, and changes its model", async () => {
    host.write(BOT, 'provider = "mock"\n');
    for (const name of ["first", "second"]) {
      host.write("insula.toml", model.settings().replace("scripted", name));
      await until(`the model ${name}`, async () => (await host.status()).provider.model === name);
      await host.say("Hello");
      assert.equal(model.requests.at(-1).model, name);
    }
  });

  await t.test("adds a bot", async () => {
    host.write("bots/scout/bot.toml", 'provider = "offline"\n');
    await until("the bot to start", async () => (await host.request("GET", "/bots/scout")).status === 200);
    assert.equal((await host.say("Hello", "scout")).length, 1);
  });

  await t.test("keeps its comments when the host saves it", async () => {
    const files = {
      [BOT]: '# about the bot\nprovider = "mock" # for now\n\n# about the chat\n[worlds.terminal]\n\n# the end\n',
      "insula.toml": `# about the host\n${model.settings("max_tokens = 500 # enough")}`,
      "secrets.env": "# about the keys\nKEPT=value # mine\n",
    };
    for (const [name, text] of Object.entries(files)) host.write(name, text);
    await until("the secret", async () => (await host.api("GET", "/secrets")).secrets.includes("KEPT"));

    await host.mount("webhook", { secrets: { token: "a-token" }, config: { about: "From CI." } });
    await host.mount("dice");
    await host.api("DELETE", "/bots/main/worlds/dice");
    await host.api("PUT", "/bots/main/provider", { name: "offline" });
    await works(host, [
      "provider",
      "add",
      "mock",
      "--replace",
      "--base-url",
      `${model.url}/v1`,
      "--model",
      "third",
      "--max-tokens",
      "600",
    ]);

    for (const [name, text] of Object.entries(files)) {
      assert.notEqual(host.read(name), text);
      assert.deepEqual(host.read(name).match(/#.*/g), text.match(/#.*/g));
    }
    assert.match(host.read(BOT), /provider = "offline" # for now/);
    assert.match(host.read("insula.toml"), /max_tokens = 600 # enough/);
  });

  await t.test("changes a World's settings", async () => {
    host.write(BOT, host.read(BOT).replace("From CI.", "From the greenhouse."));
    await until("the new prompt", async () => (await host.prefix()).includes("From the greenhouse."));
    await host.problem();
  });
});
