import assert from "node:assert/strict";
import test from "node:test";
import { works } from "../support/expect.js";
import { attempts, saying, startBot } from "./support/bots.js";
import { StrictModel } from "./support/strict.js";

const DOWN = { status: 529, message: "Overloaded.", headers: { "retry-after-ms": "10" } };

async function start(t) {
  const model = await StrictModel.start(t, ({ vendor }) => saying(vendor, { reasoning: `Thought of ${vendor}.` }));
  const host = await startBot(t, { mock: model.provider("anthropic"), spare: model.provider("openai-responses") });
  await works(host, ["provider", "use", "spare", "--fallback"]);
  const ledger = async () => (await attempts(host)).map((row) => `${row.provider} ${row.status}`);
  return { model, host, ledger };
}

test("the fallback answers in an outage, with the history so far, and then stands in", async (t) => {
  const { model, host, ledger } = await start(t);
  assert.deepEqual(await host.say("Before."), ["anthropic"]);
  model.queue.push(DOWN, DOWN, DOWN);
  assert.deepEqual(await host.say("During."), ["openai-responses"]);
  assert.match(JSON.stringify(model.requests.at(-1).body), /Before\..*During\./);
  assert.deepEqual(await host.say("After."), ["openai-responses"]);
  assert.deepEqual(await ledger(), ["mock 200", "mock 529", "mock 529", "mock 529", "spare 200", "spare 200"]);
  assert.equal((await attempts(host))[4].cause, "provider");
  assert.deepEqual(model.refusals, []);
});

test("one failure does not bring the fallback in", async (t) => {
  const { model, host, ledger } = await start(t);
  model.queue.push(DOWN);
  assert.deepEqual(await host.say("Hello."), ["anthropic"]);
  assert.deepEqual(await ledger(), ["mock 529", "mock 200"]);
});

test("a wrong key brings the fallback in at once, and its failure brings the first provider back", async (t) => {
  const { model, host, ledger } = await start(t);
  model.queue.push({ status: 401, message: "Bad key." });
  assert.deepEqual(await host.say("Hello."), ["openai-responses"]);
  model.queue.push({ status: 402, message: "No credit." });
  assert.deepEqual(await host.say("Again."), ["anthropic"]);
  assert.deepEqual(await ledger(), ["mock 401", "spare 200", "spare 402", "mock 200"]);
  assert.deepEqual(model.refusals, []);
});
