import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { ScriptedModel, serve } from "../support/model.js";

test("the provider, usage and secret commands", async (t) => {
  const usage = { prompt_tokens: 1000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 400 } };
  const model = await ScriptedModel.start(t, () => ({ usage }));
  let presented;
  const catalogue = await serve(t, (request, response) => {
    presented = request.headers.authorization;
    response.writeHead(200, { "content-type": "application/json" }).end('{"data": [{"id": "the-only-one"}]}');
  });
  const prices = 'prices = [{ currency = "USD", uncached_input = 1.0, cached_input = 0.1, output = 4.0 }]';
  const env = { OPENAI_API_KEY: "not-asked-for", NAMED_KEY: "asked-for" };
  const host = await Host.start(t, { "insula.toml": model.settings(prices) }, { env });
  const add = (name, ...more) => ["provider", "add", name, "--base-url", `${catalogue}/v1`, ...more];
  const keyOf = async (name) => {
    assert.match(await works(host, ["provider", "models", name]), /the-only-one/);
    return presented;
  };

  await t.test("`provider add` finds the only model, and keeps the key in secrets.env alone", async () => {
    assert.match(await works(host, add("local", "--key-stdin"), "sk-piped\n"), /the-only-one/);
    assert.equal(await keyOf("local"), "Bearer sk-piped");
    assert.equal(host.read("secrets.env"), "LOCAL_API_KEY=sk-piped\n");
    const listings = [
      await works(host, ["provider", "list", "--json"]),
      await works(host, ["secret", "list", "--json"]),
    ];
    for (const text of [host.read("insula.toml"), host.output, ...listings]) assert.doesNotMatch(text, /sk-piped/);
    await fails(host, add("local"), /already.*--replace/);
    await fails(host, ["provider", "add", "unheard-of"], /not a preset/);
  });

  await t.test("a key comes from the environment only when `secret` names it", async () => {
    await works(host, add("keyless"));
    assert.equal(await keyOf("keyless"), undefined);
    await works(host, add("named", "--model", "m", "--secret", "NAMED_KEY"));
    assert.equal(await keyOf("named"), "Bearer asked-for");
  });

  await t.test("`secret set` and `secret remove` apply at once, and the file stays private", async () => {
    await works(host, ["secret", "set", "LOCAL_API_KEY", 'with "quotes" # and \\ more']);
    assert.equal(await keyOf("local"), 'Bearer with "quotes" # and \\ more');
    assert.equal(fs.statSync(host.path("secrets.env")).mode & 0o777, 0o600);
    await works(host, ["secret", "remove", "LOCAL_API_KEY"]);
    assert.match(await works(host, ["provider", "list"]), /local .*its key is missing/);
    await fails(host, ["secret", "remove", "LOCAL_API_KEY"], /no secret/);
    await fails(host, ["secret", "set", "TWO WORDS", "value"], /name/);
  });

  await t.test("`provider use` moves the bot, and `usage` prices its call", async () => {
    await fails(host, ["provider", "use", "mokc"], /did you mean "mock"/);
    await works(host, ["provider", "use", "mock"]);
    await host.say("Hello");
    const calls = model.requests.length;
    const cost = ((calls * (600 * 1.0 + 400 * 0.1 + 50 * 4.0)) / 1e6).toFixed(6);
    const csv = await works(host, ["usage", "--by", "provider", "--csv"]);
    assert.equal(csv.split("\n")[1], ["mock", calls, calls * 1000, calls * 400, calls * 50, cost, "USD", 0].join());
    assert.match(await works(host, ["usage", "--attempts"]), /scripted +completed +1000 +400 +50/);
    assert.equal((await host.api("GET", "/bots/main/usage?from=2020-01-01&to=2020-01-02&bucket=day")).totals.calls, 0);
  });

  await t.test("`provider test` says whether the model calls tools", async () => {
    model.script = () => ({ calls: [["echo", { word: "hello" }]] });
    assert.match(await works(host, ["provider", "test"]), /it called the test tool/);
    model.script = () => ({ text: "I would rather talk" });
    assert.match((await host.cli(["provider", "test", "mock"])).stdout, /did not call.*I would rather talk/);
  });

  await t.test("`provider remove` spares one that a bot uses or falls back on", async () => {
    await works(host, ["provider", "use", "keyless", "--fallback"]);
    for (const name of ["mock", "keyless"]) await fails(host, ["provider", "remove", name], /`main` uses/);
    await works(host, ["provider", "remove", "local"]);
    assert.doesNotMatch(host.read("insula.toml"), /providers\.local/);
  });
});
