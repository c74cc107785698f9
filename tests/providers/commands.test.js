// `insula provider`, as a new operator would use it.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { serve } from "../support/model.js";
import { attempts, saying, startBot } from "./support/bots.js";
import { StrictModel } from "./support/strict.js";

const KEY = "sk-test-71c04e9b3d";
const HOSTED = {
  openai: "openai-responses",
  anthropic: "anthropic",
  deepseek: "deepseek",
  openrouter: "openrouter",
  gemini: "gemini",
};

async function listed(host, name) {
  return (await host.api("GET", "/providers")).providers.find((provider) => provider.name === name);
}

for (const [preset, vendor] of Object.entries(HOSTED)) {
  test(`the preset ${preset} needs only a key`, async (t) => {
    const model = await StrictModel.start(t, () => saying("Hello."));
    // A dead end, so that not even a fault could reach the vendor while the preset has its real address.
    const proxy = await serve(t, (_, response) => response.destroy());
    const host = await Host.start(t, {}, { env: { ALL_PROXY: proxy } });
    await works(host, ["provider", "add", preset, "--key-stdin"], `${KEY}\n`);
    const { settings, keyMissing } = await listed(host, preset);
    assert.equal(keyMissing, false);
    assert.match(settings.base_url, /^https:/);
    assert.ok(!host.read("insula.toml").includes(KEY));
    assert.equal(fs.statSync(host.path("secrets.env")).mode & 0o077, 0);
    assert.match(
      await works(host, ["provider", "list"]),
      new RegExp(`^${preset} +${settings.kind} +${settings.model}`, "m"),
    );

    const address = model.provider(vendor).base_url;
    host.write("insula.toml", host.read("insula.toml").replace(settings.base_url, address));
    await until("the new address", async () => (await listed(host, preset)).settings.base_url === address);
    await works(host, ["provider", "use", preset]);
    assert.deepEqual(await host.say("Hello?"), ["Hello."]);
    const [{ headers, body }] = model.requests;
    assert.equal(body.model, settings.model);
    if (preset === "anthropic") assert.deepEqual([headers["x-api-key"], headers.authorization], [KEY, undefined]);
    else assert.equal(headers.authorization, `Bearer ${KEY}`);
  });
}

test("models lists what the endpoint offers, and the chosen one's window is detected", async (t) => {
  const model = await StrictModel.start(t);
  model.models = [
    { id: "small", max_model_len: 8192 },
    { id: "large", max_model_len: 131072 },
  ];
  const host = await Host.start(t);
  const address = model.provider("vllm").base_url;
  await works(host, ["provider", "add", "vllm", "--base-url", address, "--model", "small"]);
  assert.match(await works(host, ["provider", "models", "vllm"]), /large +131072\nsmall +8192\n/);
  await works(host, ["provider", "use", "vllm"]);
  await until("the window", async () => (await listed(host, "vllm")).window === 8192);
  assert.deepEqual(model.requests, []);
});

test("Ollama's window is the one that it serves, not the one that the model was trained for", async (t) => {
  const answers = {
    "/api/ps": { models: [{ name: "small:latest", context_length: 4096 }] },
    "/api/show": { capabilities: ["completion"], model_info: { "llama.context_length": 131072 } },
  };
  const url = await serve(t, ({ url }, response) => {
    response.writeHead(answers[url] ? 200 : 404).end(JSON.stringify(answers[url]));
  });
  const host = await startBot(t, {
    mock: { kind: "openai-chat", preset: "ollama", base_url: `${url}/v1`, model: "small" },
  });
  await until("the window", async () => (await listed(host, "mock")).window === 4096);
  await until("the warning", () => host.output.includes("cannot call tools"));
});

test("test makes one metered call, and says whether the model can call tools", async (t) => {
  const model = await StrictModel.start(t);
  const host = await startBot(t, { mock: model.provider("anthropic") });
  const { messageCount } = await host.status();
  const usage = { input: 40, output: 7 };
  model.queue.push({ calls: [["echo", { word: "hello" }]], usage }, { text: "hello", usage });
  const able = await works(host, ["provider", "test"]);
  assert.match(able, /40 in, 7 out/);
  assert.doesNotMatch(able, /did not call/);
  assert.match(await works(host, ["provider", "test", "mock"]), /did not call the test tool/);

  model.queue.push({ status: 503, message: "Down for repairs." });
  const failed = await host.cli(["provider", "test"]);
  assert.notEqual(failed.code, 0);
  assert.match(failed.stderr, /Down for repairs/);
  assert.equal(model.requests.length, 3);
  const ledger = (await attempts(host)).map((row) => `${row.diagnostic} ${row.meters.input}`);
  assert.deepEqual(ledger, ["true 40", "true 40", "true null"]);
  assert.equal((await host.status()).messageCount, messageCount);
});

test("use lasts through a restart, and mistakes say what to do", async (t) => {
  const model = await StrictModel.start(t, ({ vendor }) => saying(vendor));
  const host = await startBot(t, { mock: model.provider("anthropic"), other: model.provider("gemini") });
  await works(host, ["provider", "use", "other"]);
  await host.stop();
  await host.start();
  assert.deepEqual(await host.say("Who is it?"), ["gemini"]);

  const address = ["--base-url", model.provider("vllm").base_url];
  for (const [words, advice] of [
    [["use", "othre"], /did you mean "other"/],
    [["remove", "other"], /another provider first/],
    [["add", "other", "--kind", "openai-chat", "--model", "m", ...address], /--replace/],
    [["add", "vllm", ...address], /model/],
  ]) {
    const { code, stderr } = await host.cli(["provider", ...words]);
    assert.notEqual(code, 0, words.join(" "));
    assert.match(stderr, advice);
  }
  assert.equal((await listed(host, "other")).model, "gemini-model");
});

test("--replace keeps what no flag names, and a second account keeps the first's key", async (t) => {
  const model = await StrictModel.start(t);
  const own = { secret: "OPENAI_API_KEY", headers: { team: "a" }, prices: [{ currency: "USD", input: 1, output: 2 }] };
  const files = { "secrets.env": `OPENAI_API_KEY=${KEY}\n` };
  const host = await startBot(t, { mock: model.provider("openai-chat", own) }, { files });
  const { settings } = await listed(host, "mock");
  await works(host, ["provider", "add", "mock", "--replace", "--model", "newer"]);
  assert.deepEqual((await listed(host, "mock")).settings, { ...settings, model: "newer" });

  const second = ["provider", "add", "work", "--preset", "openai", "--base-url", settings.base_url, "--key-stdin"];
  await works(host, second, "sk-test-second-5b1d\n");
  assert.equal((await listed(host, "work")).settings.secret, "WORK_API_KEY");
  assert.ok(host.read("secrets.env").includes(KEY));
});
