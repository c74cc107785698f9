// Real turns with a frame, for every preset and every family of models, through a mock that refuses what they refuse.

import assert from "node:assert/strict";
import test from "node:test";
import { works } from "../support/expect.js";
import { happen, startBot, use } from "./support/bots.js";
import { StrictModel } from "./support/strict.js";

const MODELS = {
  "openai-responses": ["gpt-6-luna", "gpt-6-astra"],
  anthropic: ["claude-sonnet-5-5", "claude-sonnet-5-6", "claude-haiku-4-5"],
  deepseek: ["deepseek-flash"],
  gemini: ["gemini-3.8-flash"],
  openrouter: ["openrouter/auto", "google/gemini-3.8-flash", "moonshotai/kimi-k2.6", "deepseek/deepseek-v4-pro"],
  ollama: ["gemma3"],
  vllm: ["qwen3"],
  llamacpp: ["default"],
  mistral: ["mistral-medium-latest"],
  gateway: ["kimi-k2.6", "kimi-k2-thinking", "mimo-v2.5", "deepseek-v4-pro", "gemini-3.8-flash"],
  "gateway-responses": ["deepseek-v4-pro", "gemini-3.8-flash"],
  "gateway-messages": ["kimi-k2.6", "deepseek-v4-pro"],
};

test("every preset and family takes a frame, thinking or not, after the turns of all the others", async (t) => {
  const model = await StrictModel.start(t);
  const tables = Object.entries(MODELS).flatMap(([server, names]) =>
    names.flatMap((name) =>
      [undefined, true, false].map((thinking) => model.provider(server, { model: name, thinking })),
    ),
  );
  const providers = Object.fromEntries(tables.map((table, index) => [`p${index}`, table]));
  const host = await startBot(t, providers, { bot: { provider: "p0", persona: { config: { tidy: false } } } });
  await host.mount("probe");
  const { presets } = await host.api("GET", "/providers");
  const untried = presets.filter(({ name }) => !tables.some((table) => table.preset === name));
  assert.deepEqual(untried, []);

  for (const [name, { base_url: address, model: id, thinking }] of Object.entries(providers)) {
    await use(host, name);
    const reasoning = thinking === false ? undefined : "Hm.";
    model.queue.push({ reasoning, calls: [["memory_list"]] }, { reasoning, calls: [["end_turn"]] });
    await happen(host, `For ${name}.`);
    const which = `${id} at ${address}, thinking ${thinking}`;
    assert.deepEqual([model.refusals, model.queue], [[], []], which);
    assert.ok(JSON.stringify(model.requests.at(-1).body).includes(`For ${name}.`), which);
    if (thinking !== undefined) continue;
    await host.api("POST", `/providers/${name}/test`, { bot: "main" });
  }
  assert.deepEqual(model.refusals, []);
  assert.doesNotMatch(await works(host, ["status"]), /alarm/i);
});
