// Each protocol against llama.cpp with a real model. It is small: it calls a tool only by copying examples.

import assert from "node:assert/strict";
import test from "node:test";
import { until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { PROTOCOLS, attempts, handoffs, happen, startBot, tell, use } from "./support/bots.js";
import { needLlama, startLlama } from "./support/llama.js";

const WINDOW = 2048;
/** The model runs on the processor, beside other tests. */
const ANSWER_MS = 300_000;

/** A bot with a short prefix, on a scripted model for now, and with the provider `real`. */
async function start(t, real) {
  const teacher = await ScriptedModel.start(t);
  const providers = {
    mock: { kind: "openai-chat", base_url: `${teacher.url}/v1`, model: "teacher" },
    real: { model: "smol", temperature: 0, max_tokens: 40, ...real },
  };
  const persona = {
    plugin: "probe-persona",
    file: "probe-persona.wasm",
    approved: ["persona"],
    config: { hard: 1 },
    tools: { "*": "off" },
  };
  const host = await startBot(t, providers, { bot: { provider: "mock", persona } });
  host.turnMs = ANSWER_MS;
  return { teacher, host };
}

test("a real model behind llama-server", async (t) => {
  const program = needLlama(t);
  if (!program) return;
  const url = await startLlama(t, program, WINDOW);

  for (const kind of PROTOCOLS) {
    await t.test(`${kind}: the window is detected, frames are taken and metered, and a call runs`, async (t) => {
      const { teacher, host } = await start(t, { kind, base_url: `${url}/v1` });
      await host.mount("probe");
      await host.api("PUT", "/bots/main/worlds/probe/tools/act/policy", { policy: "allow" });
      await host.api("PUT", "/bots/main/worlds/probe/tools/*/policy", { policy: "off" });
      teacher.script = () => ({ calls: [["terminal_send", { text: "pong" }]] });
      for (let example = 0; example < 3; example++) await host.say("ping");

      await use(host, "real");
      await until("the window", async () => (await host.status()).context.hardTokens === WINDOW - 40);
      assert.deepEqual(await host.say("ping"), ["pong"]);
      const status = await happen(host, "The kettle has boiled.");
      assert.equal(status.lastError, null);

      const rows = (await attempts(host)).filter((row) => row.provider === "real");
      assert.deepEqual(
        rows.map((row) => [row.status, row.world]),
        [
          [200, "terminal"],
          [200, "probe"],
        ],
      );
      const [first, second] = rows.map((row) => row.meters);
      assert.ok(first.input > 300 && first.output > 0 && second.input > first.input, JSON.stringify(rows));
      assert.ok(second.cachedInput >= first.input - 1, "the server's cache holds the whole of the first request");
      assert.equal(second.cachedInput + second.uncachedInput, second.input);
    });

    await t.test(`${kind}: the server's overflow error leads to a handoff and an answer`, async (t) => {
      const { host } = await start(t, { kind, base_url: `${url}/v1`, max_tokens: 4 });
      // Each digit is a token, so this is far longer than it is estimated to be.
      for (let line = 0; line < 2; line++) await host.say("7".repeat(1100));
      await host.say("Noted?");
      await use(host, "real");
      const cursor = await tell(host, "ping");
      const answered = async () => (await attempts(host)).at(-1);
      await until(
        "an answer",
        async () => (await answered()).provider === "real" && (await answered()).status === 200,
        ANSWER_MS,
      );
      const status = await host.turnWith(cursor);

      const rows = (await attempts(host)).filter((row) => row.provider === "real");
      assert.deepEqual([rows[0].status, rows[0].outcome], [400, "failed"]);
      assert.equal(rows.at(-1).cause, "handoff");
      assert.ok(rows.at(-1).meters.input < WINDOW);
      assert.ok((await handoffs(host)) > 0);
      assert.deepEqual(status.alarms, []);
    });
  }
});
