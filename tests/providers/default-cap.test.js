// The cap that every bot starts with, the catalogue that prices its calls, and `insula cap`.

import assert from "node:assert/strict";
import test from "node:test";
import { fails, works } from "../support/expect.js";
import { until } from "../support/host.js";
import { alarm, attempts, replied, saying, startBot, tell, use } from "./support/bots.js";
import { StrictModel } from "./support/strict.js";

const BOT = { persona: { config: { tidy: false } } };

async function start(t, vendor, more, bot) {
  const model = await StrictModel.start(t, () => saying(`Answer ${model.requests.length}.`));
  return { model, host: await startBot(t, { mock: model.provider(vendor, more) }, { bot: { ...BOT, ...bot } }) };
}

/**
 * Has one call report this usage, and gives the limit on output that it was sent with. It is a test of the provider,
 * since in a turn so many tokens would count as context too.
 */
async function spend(host, model, usage) {
  model.queue.push({ text: "Spent.", usage: { input: 1000, output: 0, ...usage } });
  await host.api("POST", "/providers/mock/test", { bot: "main" });
  const { body } = model.requests.at(-1);
  return body.max_tokens ?? body.max_completion_tokens;
}

const caps = async (host) => (await host.status()).caps.map((cap) => [cap.key, cap.limit, cap.default]);
const used = async (host) => (await host.status()).caps[0].used;
const alarms = async (host) => (await host.status()).alarms.map(({ kind }) => kind);
const figures = async (host) => JSON.parse(await works(host, ["provider", "show", "mock", "--json"])).figures;

test("a preset's model is priced by the catalogue, warns at 8 USD, stops at 10, and goes on once lifted", async (t) => {
  const { model, host } = await start(t, "anthropic", { model: undefined });
  const { price } = await figures(host);
  const worth = (usd) => ({ output: Math.round((usd * 1e6) / Number(price.output)) });
  assert.equal(price.source, "catalogue");
  assert.deepEqual(await caps(host), [["daily_cost", 10, true]]);

  assert.equal(await spend(host, model, worth(7.9)), 32_768);
  assert.deepEqual(await alarms(host), []);
  await spend(host, model, worth(0.2));
  assert.match(await alarm(host, "budget-warning"), /80% of the default cap of 10 USD a day/);
  assert.match(await works(host, ["cap", "show"]), /daily-cost +8\.1\d* +10 USD +the default/);
  await spend(host, model, worth(1.9));
  await tell(host, "Still there?");
  assert.match(await alarm(host, "budget"), /default cap of 10 USD a day leaves no room/);
  assert.equal(model.requests.length, 3);

  assert.match(await works(host, ["cap", "lift"]), /No cap applies/);
  assert.deepEqual((await replied(host, "Answer 4.")).alarms, []);
  await host.stop();
  await host.start();
  assert.deepEqual(await caps(host), []);
  assert.deepEqual(model.refusals, []);
});

test("a model with no known price gets 10 million tokens, and its output is limited only near the cap", async (t) => {
  // A local server's model may have the name of a hosted one.
  const { model, host } = await start(t, "vllm", { model: "gpt-6-luna" });
  assert.deepEqual(await caps(host), [["daily_tokens", 10_000_000, true]]);
  assert.equal(await spend(host, model, { output: 9_900_000 }), undefined);
  assert.match(await alarm(host, "budget-warning"), /10000000 tokens/);
  assert.equal(await spend(host, model, { output: 70_000 }), 32_768);
  const limit = await spend(host, model, { output: 28_000 });
  assert.ok(limit > 4096 && limit < 15_000, `${limit}`);
  await tell(host, "Still there?");
  assert.match(await alarm(host, "budget"), /default cap of 10000000 tokens a day leaves no room/);

  await works(host, ["cap", "set", "--daily-tokens", "50000000"]);
  assert.deepEqual((await replied(host, "Answer 4.")).alarms, []);
  assert.equal(model.requests.at(-1).body.max_tokens, undefined);
  assert.deepEqual((await attempts(host))[0].charges, []);
});

test("a price that lacks a rate cannot slip under a cap", async (t) => {
  const { model, host } = await start(t, "openai-chat", { prices: [{ currency: "USD", input: 1 }] });
  assert.deepEqual(await caps(host), [["daily_tokens", 10_000_000, true]]);
  await spend(host, model, { output: 5000 });
  assert.equal(await used(host), 6000);
  assert.equal((await attempts(host))[0].charges[0].complete, false);
  assert.match(await works(host, ["provider", "show", "mock"]), /a rate is missing/);

  assert.match(await works(host, ["cap", "set", "--daily-cost", "5"]), /mock has no price in USD/);
  await tell(host, "Hello.");
  assert.match(await alarm(host, "budget"), /no price in USD/);
  assert.equal(model.requests.length, 1);
});

test("OpenRouter's own charge counts, with the vendor's under a key of one's own", async (t) => {
  const { model, host } = await start(t, "openrouter", { model: undefined }, { budget: { daily_cost: 1 } });
  await spend(host, model, { more: { cost: 0.25 } });
  await spend(host, model, { more: { cost: 0.05, is_byok: true, cost_details: { upstream_inference_cost: 0.75 } } });
  assert.equal(await used(host), 1.05);
  assert.equal(JSON.parse(await works(host, ["usage", "--json"])).totals.cost, 1.05);
  await tell(host, "Still there?");
  assert.match(await alarm(host, "budget"), /cap of 1 USD a day leaves no room/);
  assert.equal(model.requests.length, 2);
});

test("set-up shows the price, its source and the cap", async (t) => {
  const { model, host } = await start(t, "vllm");
  await use(host, "offline");
  assert.deepEqual(await caps(host), []);
  const added = await works(host, ["provider", "add", "gemini", "--base-url", model.provider("gemini").base_url]);
  assert.match(added, /price is [\d.]+ in and [\d.]+ out, in USD .* the catalogue of \d{4}-\d\d-\d\d/);
  assert.match(added, /10 USD a day.*insula cap/);
  assert.match(await works(host, ["provider", "use", "gemini"]), /may spend 10 USD a day.*insula cap/);
  assert.match(await works(host, ["provider", "add", "mock", "--replace"]), /not known.*\n.*10 million tokens a day/);
  assert.match(await works(host, ["provider", "use", "mock"]), /may spend 10000000 tokens a day/);
  assert.match(await works(host, ["provider", "list"]), /^gemini .* USD \(catalogue\).*\nmock .* unknown/m);
  assert.match(await works(host, ["provider", "show", "gemini"]), /Window +\d+ +the catalogue of .*genai-prices/);
});

test("`insula cap` changes one cap and keeps the others, also while no host runs", async (t) => {
  const { host } = await start(t, "openai-responses", { model: undefined });
  const byDefault = ["daily_cost", 10, true];
  const monthly = ["monthly_cost", 40, false];
  const after = async (...words) => {
    const answer = JSON.parse(await works(host, ["cap", ...words, "--json"]));
    return answer.caps.map((cap) => [cap.key, cap.limit, cap.default]);
  };
  assert.deepEqual(await after("set", "--monthly-cost", "40"), [monthly, byDefault]);
  assert.deepEqual(await after("set", "--daily-cost", "2.5"), [["daily_cost", 2.5, false], monthly]);
  assert.deepEqual(await after("lift", "daily-cost"), [monthly]);
  await fails(host, ["cap", "set", "--daily-cost", "inf"], /a number from 0 up/);
  assert.deepEqual(await after("show"), [monthly]);

  await host.stop();
  assert.deepEqual(await after("reset"), [byDefault]);
  await host.start();
  await until("the default cap", async () => (await caps(host)).length === 1);
  assert.deepEqual(await caps(host), [byDefault]);
});
