// Streams that go wrong in the middle of a call.

import assert from "node:assert/strict";
import { once } from "node:events";
import test from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { PROTOCOLS, attempts, replies, saying, startBot, tell } from "./support/bots.js";
import { sse } from "./support/streams.js";
import { StrictModel, flood } from "./support/strict.js";

/** The event that would carry the rest of the arguments, with a great deal more in it. */
const swollen = (next) => sse(next).replace('\\"}', "x".repeat(1 << 16));

const BREAKS = {
  ends: (stream) => stream.end(),
  "loses its connection": (stream) => stream.destroy(),
  "ends inside an event": (stream, next) => stream.end(sse(next).slice(0, -12)),
  "turns into garbage": (stream) => stream.end(Buffer.from("data: {\xff\xfe<html>\n\n", "latin1")),
  "reports an error": (stream) =>
    stream.end(sse({ type: "error", error: { type: "overloaded_error", message: "Busy." } })),
  "has arguments without end": (stream, next) => flood(stream, swollen(next)),
  "has a line without end": (stream) => flood(stream, "x".repeat(1 << 16)),
};

const HALF_WRITTEN = { text: "I will", calls: [["terminal_send", { text: "This must never be sent." }]] };

for (const kind of PROTOCOLS) {
  test(`${kind}: a half-written call never runs, and the session stays legal`, { concurrency: 4 }, async (t) => {
    const through = (midCall) => async (t) => {
      const model = await StrictModel.start(t);
      const host = await startBot(t, { mock: model.provider(kind) });
      model.queue.push({ ...HALF_WRITTEN, reasoning: "Hm.", midCall }, saying("Whole."), saying("Still here."));
      assert.deepEqual(await host.say("Hello."), ["Whole."]);
      assert.deepEqual(await host.say("Again."), ["Still here."]);
      assert.deepEqual(model.refusals, []);
      assert.ok(JSON.stringify(model.requests.at(-1).body).length < 20_000, "the flood is in the session");
      const outcomes = (await attempts(host)).map((row) => row.outcome);
      assert.deepEqual(outcomes, ["failed", "completed", "completed"]);
    };
    await Promise.all(Object.entries(BREAKS).map(([name, midCall]) => t.test(`the stream ${name}`, through(midCall))));
  });

  test(`${kind}: a stream that hangs inside a call can be stopped, or cut by a crash`, async (t) => {
    const model = await StrictModel.start(t, () => saying("Whole."));
    const host = await startBot(t, { mock: model.provider(kind) });
    const hang = async (text) => {
      let stream;
      model.queue.push({ ...HALF_WRITTEN, midCall: (open) => (stream = { closed: once(open, "close") }) });
      await tell(host, text);
      return until("the stream to hang", () => stream);
    };
    const first = await hang("Hello.");
    await works(host, ["bot", "stop"]);
    await first.closed;
    await until("the turn to end", async () => (await host.status()).lastTurn?.outcome === "stopped");

    await hang("Again.");
    await host.kill();
    await host.start();
    await until("the turn to be taken up", async () => (await replies(host)).length > 0);
    assert.deepEqual(await replies(host), ["Whole."]);
    assert.deepEqual(model.refusals, []);
  });
}
