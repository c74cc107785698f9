import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";
import { works } from "../support/expect.js";
import { BINARY, Host } from "../support/host.js";

const mode = (file) => fs.statSync(file).mode & 0o777;

test("the first run", async (t) => {
  const host = await Host.start(t);

  await t.test("makes the home, with its token and secrets for the owner alone", () => {
    for (const file of ["insula.toml", "bots/main/bot.toml"]) assert.ok(fs.statSync(host.path(file)).isFile());
    for (const directory of ["plugins", "bots/main/memory", "bots/main/prompts", "bots/main/data"]) {
      assert.ok(fs.statSync(host.path(directory)).isDirectory());
    }
    assert.deepEqual([mode(host.path("token")), mode(host.path("secrets.env"))], [0o600, 0o600]);
  });

  await t.test("prints the console's address with the token, and the plugins directory", async () => {
    assert.equal(host.token, host.read("token").trim());
    assert.ok(host.output.includes(host.path("plugins")));
    assert.match(await (await fetch(host.url)).text(), /<title>Insula/);
    assert.equal((await fetch(`${host.url}/healthz`)).status, 200);
  });

  await t.test("starts `main` with the companion, the terminal and the offline provider", async () => {
    const { persona, provider, worlds } = await host.status();
    assert.deepEqual([persona, provider.kind], ["companion", "offline"]);
    assert.deepEqual(
      worlds.map(({ id, state }) => [id, state]),
      [["terminal", "running"]],
    );
  });

  await t.test("says everywhere that `offline` is not a language model", async () => {
    const [reply] = await host.say("Hello");
    const listings = [await works(host, ["status"]), await works(host, ["provider", "list"])];
    for (const text of [host.output, host.read("bots/main/bot.toml"), reply, ...listings]) {
      assert.match(text, /not a language model/);
    }
  });

  await t.test("makes a token that a restart keeps and another home does not share", async (t) => {
    const { token } = host;
    await host.stop();
    assert.equal((await host.start()).token, token);
    assert.notEqual((await Host.start(t)).token, token);
  });
});

test("the home is --home, else INSULA_HOME, else the system's data directory", async (t) => {
  const scratch = new Host(t);
  const homeWith = async (env, ...options) => {
    const words = [...options, "--json", "prompt", "list"];
    const { stdout } = await promisify(execFile)(BINARY, words, { env: { HOME: scratch.home, ...env } });
    return JSON.parse(stdout).prompts[0].file.split("/bots/main/")[0];
  };
  const usual = await homeWith({});
  assert.match(usual.replace(scratch.home, ""), /^\/(\.local\/share|Library\/Application Support)\/insula$/);
  assert.equal(mode(usual), 0o700);
  assert.equal(await homeWith({ INSULA_HOME: scratch.home }), scratch.home);
  assert.equal(await homeWith({ INSULA_HOME: usual }, "--home", scratch.home), scratch.home);
});
