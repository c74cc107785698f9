import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, isProblem, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";

const BOT = "bots/main/bot.toml";
const RUN = ["run", "--listen", "127.0.0.1:0"];

test("a broken file stops the start with its name, the line and the cause, and is left as it is", async (t) => {
  const cases = [
    ["insula.toml", '# mine\nlisen = "127.0.0.1:0"\n', /insula\.toml, line 2: .*did you mean `listen`/],
    ["secrets.env", "A=1\nsk-pasted-alone\n", /secrets\.env, line 2: .*NAME=value/],
    ["token", "short", /token must hold.*delete it/],
  ];
  for (const [name, text, message] of cases) {
    const host = new Host(t);
    host.write(name, text);
    assert.doesNotMatch(await fails(host, RUN, message), /sk-pasted/);
    assert.equal(host.read(name), text);
  }
});

test("a bot with broken settings is listed with the cause, spares the others, and starts once mended", async (t) => {
  const host = await Host.start(t, {
    [BOT]: 'provider = "offline"\n',
    "bots/scout/bot.toml": '\nprovder = "offline"\n',
  });
  const cause = /bot\.toml, line 2: .*did you mean `provider`/;
  assert.match(host.output, cause);
  assert.match(await works(host, ["bot", "list"]), cause);
  isProblem(await host.request("GET", "/bots/scout"), 503, cause);
  assert.equal((await host.say("Hello")).length, 1);

  host.write("bots/scout/bot.toml", 'provider = "offline"\n');
  await host.problem();
  assert.equal((await host.say("Hello", "scout")).length, 1);
});

test("a bad edit while the host runs", async (t) => {
  const model = await ScriptedModel.start(t);
  const good = {
    "insula.toml": model.settings(),
    [BOT]: 'provider = "mock"\ntimezone = "Asia/Tokyo"\n',
    "secrets.env": "KEY=value\n",
  };
  const host = await Host.start(t, good);
  const cases = [
    [
      "a misspelt key",
      BOT,
      `${good[BOT]}[batching]\nquiet_gap = 1\n`,
      /bot\.toml, line 4: .*did you mean `quiet_gap_ms`/,
    ],
    ["an emptied file", BOT, "", /bot\.toml.*`provider`/],
    ["an unknown provider", BOT, good[BOT].replace("mock", "mokc"), /bot\.toml, line 1: .*did you mean "mock"/],
    ["a misspelt provider key", "insula.toml", model.settings("max_token = 5"), /insula\.toml, line 5: .*`max_tokens`/],
    ["a stray line among the secrets", "secrets.env", "stray\n", /secrets\.env, line 1: /],
  ];

  for (const [what, name, text, message] of cases) {
    await t.test(`is reported, and the last good settings stay: ${what}`, async (t) => {
      t.after(() => {
        host.write(name, good[name]);
        return host.problem();
      });
      host.write(name, text);
      assert.match(await host.problem(/./), message);
      assert.match(await works(host, ["status"]), message);

      const asked = model.requests.length;
      await host.say("Hello");
      assert.ok(model.requests.length > asked);
      assert.equal((await host.status()).timezone, "Asia/Tokyo");
      assert.deepEqual((await host.api("GET", "/secrets")).secrets, ["KEY"]);
    });
  }

  await t.test("is never overwritten by a change from the console", async () => {
    const changes = [
      [BOT, "/bots/main/worlds/webhook", { plugin: "webhook", approve: true, secrets: { token: "t" } }],
      ["insula.toml", "/providers/spare", { settings: { kind: "offline" } }],
      ["secrets.env", "/secrets/MORE", { value: "v" }],
    ];
    for (const [name, route, body] of changes) {
      host.write(name, "half written\n");
      isProblem(await host.request("PUT", route, body), 409, /mend/);
      assert.equal(host.read(name), "half written\n");
      host.write(name, good[name]);
    }
  });
});
