// The hard caps on spending.

import assert from "node:assert/strict";
import test from "node:test";
import { isProblem, works } from "../support/expect.js";
import { until } from "../support/host.js";
import { alarm, botSettings, replied, replies, saying, startBot, tell } from "./support/bots.js";
import { sse } from "./support/streams.js";
import { StrictModel } from "./support/strict.js";

/** Costs 0.021 at `PRICES`. */
const USAGE = { input: 19_000, output: 1000 };
const PRICES = [{ currency: "USD", input: 1, output: 2 }];

async function start(t, budget, more = { prices: PRICES }) {
  const model = await StrictModel.start(t, () => saying(`Answer ${model.requests.length}.`, { usage: USAGE }));
  const mock = model.provider("openai-chat", { max_tokens: 1000, ...more });
  return { model, mock, host: await startBot(t, { mock }, { bot: { budget } }) };
}

const used = async (host) => (await host.status()).caps[0].used;

for (const [key, cap, spent] of [
  ["daily_tokens", 50_000, 40_000],
  ["monthly_tokens", 50_000, 40_000],
  ["daily_cost", 0.05, 0.042],
  ["monthly_cost", 0.05, 0.042],
]) {
  test(`${key} holds the bot through a restart and a crash, keeps events, and lets go when raised`, async (t) => {
    const { model, host } = await start(t, { [key]: cap });
    const noRoom = new RegExp(`cap of ${cap} \\w+ a ${key.startsWith("daily") ? "day" : "month"} leaves no room`);
    await host.say("One.");
    await host.say("Two.");
    await tell(host, "Three.");
    assert.match(await alarm(host, "budget"), noRoom);
    assert.match(await works(host, ["status"]), new RegExp(`${noRoom.source}.*insula cap`));
    await until("the log", () => noRoom.test(host.output));

    for (const signal of ["SIGTERM", "SIGKILL"]) {
      await host.stop(signal);
      await host.start();
      await tell(host, `After ${signal}.`);
      await alarm(host, "budget");
      assert.equal(await used(host), spent);
    }
    assert.equal(model.requests.length, 2);

    host.write("bots/main/bot.toml", botSettings({ budget: { [key]: cap * 10 } }));
    await until("all that was kept", () =>
      /Three.*After SIGTERM.*After SIGKILL/.test(JSON.stringify(model.requests.at(-1))),
    );
    assert.deepEqual((await replied(host, "Answer 3.")).alarms, []);
  });
}

test("under a cap on cost an unpriced model is refused, until it has a price of zero", async (t) => {
  const { model, mock, host } = await start(t, { daily_cost: 1 }, {});
  await tell(host, "Hello.");
  assert.match(await alarm(host, "budget"), /openai-chat-model.* no price in USD/);
  assert.deepEqual(model.requests, []);
  await host.api("PUT", "/providers/mock", {
    settings: { ...mock, prices: [{ currency: "USD", input: 0, output: 0 }] },
  });
  await replied(host, "Answer 1.");
});

for (const [what, price] of [
  ["another currency", { currency: "EUR" }],
  ["the equivalent basis", { basis: "equivalent" }],
]) {
  test(`a price in ${what} does not satisfy a cap on cost`, async (t) => {
    const { model, host } = await start(t, { daily_cost: 1 }, { prices: [{ ...PRICES[0], ...price }] });
    await tell(host, "Hello.");
    assert.match(await alarm(host, "budget"), /no price in USD/);
    assert.deepEqual(model.requests, []);
  });
}

test("a provider that reports no usage still reaches the cap, within a turn", async (t) => {
  const { model, host } = await start(t, { daily_tokens: 10_000 });
  model.script = () => ({ calls: [["memory_list"]] });
  await tell(host, "Go on for ever.");
  await alarm(host, "budget");
  assert.ok(model.requests.length >= 2 && model.requests.length <= 5, `${model.requests.length} calls`);
  assert.ok((await used(host)) <= 10_000);
});

test("a call that a crash cuts short still counts", async (t) => {
  const { model, host } = await start(t, { daily_tokens: 4000 });
  model.queue.push(saying("Never.", { midCall: () => {} }));
  await tell(host, "Hello.");
  await until("the call", () => model.requests.length === 1);
  await host.kill();
  await host.start();
  await until(
    "the cap, or another call",
    async () => (await host.status()).alarms.some(({ kind }) => kind === "budget") || model.requests.length > 1,
  );
  assert.equal(model.requests.length, 1, "a host that keeps crashing could spend without limit");
  assert.ok((await used(host)) > 1000);
  assert.deepEqual(await replies(host), []);
});

test("what a World says that its own model used does not count", async (t) => {
  const { host } = await start(t, { daily_tokens: 50_000 });
  await host.mount("probe");
  const reported = await host.call("probe", "act", { op: "report-usage", model: "own", input: 1e6, output: 1e6 });
  assert.equal(reported.failed, false, reported.text);
  assert.deepEqual(await host.say("Hello."), ["Answer 1."]);
  assert.equal(await used(host), 20_000);
});

test("the call that tests a provider is under the cap too", async (t) => {
  const { model, host } = await start(t, { daily_tokens: 15_000 });
  await works(host, ["provider", "test"]);
  assert.match((await host.cli(["provider", "test"])).stderr, /15000 tokens a day leaves no room/);
  assert.equal(model.requests.length, 1);
});

test("an answer that ends in an error after it began still counts", async (t) => {
  const { model, host } = await start(t, { daily_tokens: 50_000 });
  const error = { code: 502, message: "The upstream provider hung up." };
  model.queue.push(saying("Never.", { text: "Paid for.", midCall: (stream) => stream.end(sse({ error })) }));
  await host.say("Hello.");
  assert.ok((await used(host)) > 21_000, "only the second attempt was counted");
});

test("a cap limits a response only when it is near", async (t) => {
  const { model, mock, host } = await start(t, { daily_tokens: 30_000 });
  await host.api("PUT", "/providers/mock", { settings: { ...mock, max_tokens: undefined } });
  await host.say("One.");
  await host.api("PUT", "/bots/main/settings", { budget: { dailyTokens: null, monthlyTokens: 1e9 } });
  await host.say("Two.");

  const [near, far] = model.requests.map(({ body }) => body.max_completion_tokens);
  assert.ok(near > 4096 && near <= 15_000, `${near}`);
  assert.equal(far, undefined);
});

test("`extra_body` cannot make a response longer than the caps allow for", async (t) => {
  const { mock, host } = await start(t, { daily_tokens: 100_000 });
  const settings = { ...mock, extra_body: { max_tokens: 8 } };
  isProblem(await host.request("PUT", "/providers/mock", { settings }), 400, /must not hold "max_tokens"/);
});
