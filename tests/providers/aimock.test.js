// Each protocol against a mock that others wrote, so that our own reading of it is not the only one.

import assert from "node:assert/strict";
import test from "node:test";
import { LLMock } from "@copilotkit/aimock";
import { PROTOCOLS, attempts, happen, replies, startBot, transcript } from "./support/bots.js";

const send = (text) => ({ name: "terminal_send", arguments: JSON.stringify({ text }) });
const END = { name: "end_turn", arguments: "{}" };

async function start(t, kind) {
  const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 5 });
  const url = await mock.start();
  t.after(() => mock.stop());
  const host = await startBot(t, { mock: { kind, base_url: `${url}/v1`, model: "m" } });
  /** The nth answer is for the nth request. Each is a fixture without its `match`. */
  const answer = (...fixtures) => {
    const from = mock.getRequests().length;
    const asked = () =>
      mock
        .getRequests()
        .slice(from)
        .filter((request) => request.method === "POST" && request.path.startsWith("/v1/")).length;
    mock.addFixtures(fixtures.map((fixture, at) => ({ match: { predicate: () => asked() === at }, ...fixture })));
  };
  return { mock, host, answer };
}

const outcomes = async (host) => (await attempts(host)).map((row) => `${row.status} ${row.outcome}`);

for (const kind of PROTOCOLS) {
  test(`${kind}: an event leads to a call, whose result goes back`, async (t) => {
    const { mock, host } = await start(t, kind);
    await host.mount("probe");
    const echo = { id: "call_echo", name: "act", arguments: '{"op": "echo", "value": "héllo 世界"}' };
    mock.on({ toolCallId: "call_echo", toolResultContains: "héllo 世界" }, { toolCalls: [send("echoed"), END] });
    mock.on({ toolResultContains: "The door opened." }, { toolCalls: [echo] });
    await happen(host, "The door opened.");
    assert.deepEqual(await replies(host), ["echoed"]);
    assert.deepEqual(await outcomes(host), ["200 completed", "200 completed"]);
  });

  test(`${kind}: parallel calls run in order, and reasoning is kept apart from text`, async (t) => {
    const { host, answer } = await start(t, kind);
    const toolCalls = [send("one"), send("two"), send("three"), END];
    answer({ response: { reasoning: "Count to three.", content: "Counting.", toolCalls } });
    assert.deepEqual(await host.say("Count."), ["one", "two", "three"]);
    const items = (await transcript(host)).flatMap((entry) => entry.record?.item ?? []);
    assert.equal(items.find((item) => item.type === "reasoning").text, "Count to three.");
    assert.equal(items.find((item) => item.role === "assistant").text, "Counting.");
  });

  test(`${kind}: a 429 is tried again`, async (t) => {
    const { host, answer } = await start(t, kind);
    const error = { message: "slow down", type: "rate_limit_error" };
    answer({ response: { status: 429, error } }, { response: { toolCalls: [send("at last"), END] } });
    assert.deepEqual(await host.say("Hello."), ["at last"]);
    assert.deepEqual(await outcomes(host), ["429 failed", "200 completed"]);
    assert.match(host.output, /slow down/);
  });

  test(`${kind}: a stream dropped inside a call runs nothing, and is tried again`, async (t) => {
    const { host, answer } = await start(t, kind);
    answer(
      { response: { toolCalls: [send("never ".repeat(30))] }, truncateAfterChunks: 10, latency: 5 },
      { response: { toolCalls: [send("whole"), END] } },
    );
    assert.deepEqual(await host.say("Hello."), ["whole"]);
    assert.deepEqual(await outcomes(host), ["200 failed", "200 completed"]);
  });
}
