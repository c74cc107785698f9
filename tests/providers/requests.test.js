// How settings and the environment shape what goes on the wire.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import test from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { serve } from "../support/model.js";
import { PROTOCOLS, attempts, saying, startBot, tell } from "./support/bots.js";
import { StrictModel } from "./support/strict.js";

for (const kind of PROTOCOLS) {
  test(`${kind}: the tier asked for is sent, and the tier reported sets the price`, async (t) => {
    const model = await StrictModel.start(t);
    const prices = [{ currency: "USD", input: 2, output: 10, tiers: { flex: { input: 1, output: 5 } } }];
    const host = await startBot(t, { mock: model.provider(kind, { service_tier: "flex", prices }) });
    const usage = { input: 3000, output: 100 };
    for (const [tier, total] of [
      ["flex", 0.0035],
      ["default", 0.0105],
    ]) {
      model.queue.push({ usage, tier });
      await host.say("Hello.");
      assert.equal(model.requests.at(-1).body.service_tier, "flex");
      assert.equal((await attempts(host)).at(-1).serviceTier, tier);
      assert.equal((await host.api("GET", "/bots/main/usage")).totals.cost, total);
    }
  });
}

for (const [vendor, field] of [
  ["openrouter", "reasoning"],
  ["deepseek", "reasoning"],
  ["anthropic", "output_config"],
]) {
  test(`${vendor}: extra headers are sent, and the extra body is merged into Insula's own`, async (t) => {
    const model = await StrictModel.start(t);
    const extra = { headers: { "X-Title": "A test" }, extra_body: { [field]: { extra: [1, "two"] } } };
    const host = await startBot(t, { mock: model.provider(vendor, { reasoning_effort: "low", ...extra }) });
    await host.say("Hello.");
    const [{ headers, body }] = model.requests;
    assert.equal(headers["x-title"], "A test");
    assert.deepEqual(body[field], { effort: "low", extra: [1, "two"] });
  });
}

test("extras cannot carry a key or replace the history", async (t) => {
  const model = await StrictModel.start(t);
  const host = await startBot(t, { mock: model.provider("openai-chat") });
  for (const extra of [{ headers: { Authorization: "Bearer sk-misplaced" } }, { extra_body: { messages: [] } }]) {
    const { status, body } = await host.request("PUT", "/providers/mock", {
      settings: model.provider("gemini", extra),
    });
    assert.equal(status, 400);
    assert.match(JSON.stringify(body), /must not hold/);
    assert.doesNotMatch(JSON.stringify(body) + host.read("insula.toml"), /sk-misplaced/);
  }
});

test("thinking = false is sent in a form that the anthropic preset's model takes", async (t) => {
  const model = await StrictModel.start(t);
  const host = await startBot(t, { mock: model.provider("anthropic", { model: undefined, thinking: false }) });
  await host.say("Hello.");
  assert.deepEqual(model.refusals, []);
  assert.ok(model.requests[0].body.thinking);
});

for (const variable of ["HTTP_PROXY", "http_proxy", "ALL_PROXY"]) {
  test(`${variable} is honoured, but not for loopback`, async (t) => {
    const model = await StrictModel.start(t, () => saying("Through."));
    const proxy = await serve(t, (request, response) => model.handle(request, response));
    const providers = {
      mock: model.provider("openai-chat", { base_url: "http://model.invalid/openai-chat/v1" }),
      near: model.provider("openai-chat"),
    };
    const host = await startBot(t, providers, { env: { [variable]: proxy } });
    assert.deepEqual(await host.say("Hello."), ["Through."]);
    await works(host, ["provider", "test", "near"]);
    const path = "/openai-chat/v1/chat/completions";
    const targets = model.requests.map((request) => request.url);
    assert.deepEqual(targets, [`http://model.invalid${path}`, path]);
  });
}

test("HTTPS_PROXY is asked for a tunnel, and is not shown the key", async (t) => {
  const tunnels = [];
  const proxy = http.createServer().listen(0, "127.0.0.1");
  proxy.on("connect", (request, socket) => {
    tunnels.push(request);
    socket.on("error", () => {}).end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  });
  await once(proxy, "listening");
  t.after(() => proxy.close());
  const mock = { kind: "anthropic", base_url: "https://model.invalid", model: "m", secret: "MOCK_KEY" };
  const env = { HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`, MOCK_KEY: "sk-tunnelled" };
  const host = await startBot(t, { mock }, { env });
  await tell(host, "Hello.");
  await until("the failure", () => host.output.includes("could not reach https://model.invalid"));
  assert.deepEqual(new Set(tunnels.map((request) => request.url)), new Set(["model.invalid:443"]));
  assert.doesNotMatch(tunnels.flatMap((request) => request.rawHeaders).join(), /sk-tunnelled/);
});
