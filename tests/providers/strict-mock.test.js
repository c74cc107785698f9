// The strict mock proves nothing unless it does refuse.

import assert from "node:assert/strict";
import test from "node:test";
import { png } from "../support/pictures.js";
import { seal, thinkingSignature } from "./support/rules.js";
import { PATHS, StrictModel, VENDORS } from "./support/strict.js";

const ID = "abcdefghi";

const taking = (properties, more) => ({ type: "object", properties, ...more });
const declared = (parameters) => ({ type: "function", function: { name: "act", parameters } });
const offering = (parameters) => (body) => (body.tools = [declared(parameters)]);
const showing = (mime, bytes) => (body) => {
  const url = `data:${mime};base64,${bytes.toString("base64")}`;
  body.messages[1].content = [{ type: "image_url", image_url: { url } }];
};

function chat(call = {}, assistant = {}) {
  const called = { id: ID, type: "function", function: { name: "act", arguments: "{}" }, ...call };
  const messages = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Go." },
    { role: "assistant", content: null, tool_calls: [called], ...assistant },
    { role: "tool", tool_call_id: ID, content: "Done." },
  ];
  return { model: "m", messages };
}

function responses() {
  const input = [
    { type: "message", role: "user", content: [{ type: "input_text", text: "Go." }] },
    { type: "reasoning", id: "rs_1", summary: [], encrypted_content: seal("m", "rs_1") },
    { type: "function_call", id: "fc_1", call_id: ID, name: "act", arguments: "{}" },
    { type: "function_call_output", call_id: ID, output: "Done." },
  ];
  return { model: "m", input, tools: [{ name: "act", strict: false, parameters: taking({}) }] };
}

function messages() {
  const body = { model: "m", max_tokens: 9, system: "Be brief.", tools: [] };
  const first = { role: "user", content: [{ type: "text", text: "Go." }] };
  const thought = { type: "thinking", thinking: "Hm.", signature: thinkingSignature(body, [first], "Hm.") };
  const second = { role: "assistant", content: [thought, { type: "tool_use", id: ID, name: "act", input: {} }] };
  return { ...body, messages: [first, second, { role: "user", content: [{ type: "tool_result", tool_use_id: ID }] }] };
}

const call = (body) => body.messages[2].tool_calls[0];
const rename = (id) => (body) => (call(body).id = body.messages[3].tool_call_id = id);

/** For each vendor, a request that it takes, and changes to it with the reason for refusing each. */
const CASES = {
  "openai-chat": [
    chat,
    [/no result/, (body) => body.messages.pop()],
    [/no result/, (body) => body.messages.splice(3, 0, body.messages[1])],
    [/no open call/, (body) => body.messages.splice(2, 1)],
    [/repeated call id/, (body) => body.messages.push(...body.messages.slice(2))],
    [/illegal call id/, rename("x".repeat(41))],
    [/illegal tool name/, (body) => (call(body).function.name = "a b")],
    [/only text/, (body) => (body.messages[3].content = [{ type: "image_url" }])],
    [/is empty/, (body) => body.messages.push({ role: "assistant", content: null })],
    [/missing items/, offering(taking({ rows: { type: "array" } }))],
    [/missing properties/, offering({ type: "object" })],
    [/no alternatives/, offering(taking({}, { oneOf: [{}] }))],
    [/draft 2020-12/, offering(taking({ n: { type: "int" } }))],
    [/points at nothing/, offering(taking({ n: { $ref: "#/$defs/N" } }))],
    [/not a 'regex'/, offering(taking({ word: { pattern: "\\p{L}" } }))],
    [/maximum length 128/, (body) => (body.tools = Array(129).fill(declared(taking({}))))],
    [/media type/, showing("image/jpeg", png(1, 1))],
    [/dimensions/, showing("image/png", png(8001, 1))],
    [/field max_tokens/, (body) => (body.max_tokens = 9)],
    [/field reasoning_content/, (body) => (body.messages[2].reasoning_content = "Hm.")],
    [/field extra_content/, (body) => (call(body).extra_content = {})],
  ],
  "openai-responses": [
    responses,
    [/no result/, (body) => body.input.pop()],
    [/without its reasoning/, (body) => body.input.splice(1, 1)],
    [/without its following/, (body) => body.input.splice(2)],
    [/not stored/, (body) => delete body.input[1].encrypted_content],
    [/encrypted content is invalid/, (body) => (body.model = "another")],
    [/not strict/, (body) => delete body.tools[0].strict],
    [/not for assistant/, (body) => (body.input[0].role = "assistant")],
  ],
  anthropic: [
    messages,
    [/max_tokens/, (body) => delete body.max_tokens],
    [/invalid signature/, (body) => (body.system = "Be long.")],
    [/invalid signature/, (body) => body.tools.push({ name: "act", input_schema: taking({}) })],
    [/key is illegal/, (body) => body.tools.push({ name: "act", input_schema: taking({ $top: {} }) })],
    [/invalid signature/, (body) => (body.messages[0].content[0].text = "Stay.")],
    [/invalid signature/, (body) => (body.messages[1].content[0].thinking = "Ah.")],
    [/no result/, (body) => body.messages[2].content.unshift({ type: "text", text: "First." })],
    [/text block is empty/, (body) => body.messages[2].content.push({ type: "text", text: " " })],
    [/must be an object/, (body) => (body.messages[1].content[1].input = "{")],
    [/must alternate/, (body) => body.messages.push(body.messages[0], body.messages[0])],
    [/prefill/, (body) => body.messages.pop()],
    [/kind of thinking/, (body) => (body.thinking = { type: "enabled" })],
  ],
  gemini: [
    () => chat({ extra_content: { google: { thought_signature: seal("m") } } }),
    [/missing its thought_signature/, (body) => delete call(body).extra_content],
    [/not defined/, offering(taking({}, { required: ["gone"] }))],
    [/corrupted/, (body) => (body.model = "another")],
    [/start with a user/, (body) => body.messages.splice(1, 1)],
    [/must follow a user/, (body) => body.messages.splice(2, 0, { role: "assistant", content: "Well." })],
  ],
  deepseek: [
    () => {
      const body = responses();
      body.input[1] = { type: "reasoning", summary: [], content: [{ type: "reasoning_text", text: "Hm." }] };
      return body;
    },
    [/passed back/, (body) => body.input.splice(1, 1)],
    [/passed back/, (body) => (body.input[1].content[0].text = "")],
    [
      /passed back/,
      (body) => (body.input[1] = { type: "reasoning", summary: [{ type: "summary_text", text: "Hm." }] }),
    ],
    [/passed back/, (body) => body.input.splice(2, 0, body.input[0])],
  ],
  "deepseek-chat": [
    () => chat({}, { reasoning_content: "Hm." }),
    [/passed back/, (body) => delete body.messages[2].reasoning_content],
    [/inserted calls/, (body) => (call(body).function.name = "external_event_frame")],
    [/no images/, (body) => (body.messages[1].content = [{ type: "image_url" }])],
  ],
  mistral: [
    chat,
    [/9 letters/, rename("call_1234")],
    [/must alternate/, (body) => body.messages.push(body.messages[1])],
  ],
  openrouter: [
    () => chat({}, { reasoning_details: [{ text: "Hm.", signature: seal("m", "Hm.") }] }),
    [/invalid signature/, (body) => (body.messages[2].reasoning_details[0].text = "H")],
  ],
  llamacpp: [
    chat,
    [/parse a call's arguments/, (body) => (call(body).function.arguments = '{"cut')],
    [/must come first/, (body) => body.messages.push(body.messages[0])],
  ],
};

for (const [vendor, [legal, ...faults]] of Object.entries(CASES)) {
  test(`the strict mock takes a legal request and refuses what ${vendor} refuses`, async (t) => {
    const model = await StrictModel.start(t);
    const url = `${model.provider(vendor).base_url}/${PATHS[VENDORS[vendor].kind]}`;
    const post = (body) => fetch(url, { method: "POST", body: JSON.stringify(body) });
    assert.equal((await post(legal())).status, 200, model.refusals[0]);
    for (const [reason, spoil] of faults) {
      const body = legal();
      spoil(body);
      const answer = await post(body);
      assert.ok(answer.status >= 400, `${spoil} was taken`);
      assert.match((await answer.json()).error.message, reason);
    }
    assert.equal(model.refusals.length, faults.length);
  });
}

test("the strict mock refuses what a model's family refuses, through any gateway", async (t) => {
  const model = await StrictModel.start(t);
  const framed = () =>
    chat({ function: { name: "external_event_frame", arguments: "{}" } }, { reasoning_content: "Hm." });
  const unthought = messages();
  unthought.messages[1].content.shift();
  for (const [server, name, body, reason] of [
    ["gateway", "kimi-k2.6", chat({}, { reasoning_content: "" }), /reasoning_content is missing/],
    ["gateway-messages", "kimi-k2.6", unthought, /reasoning_content is missing/],
    ["gateway-responses", "deepseek-v4-pro", responses(), /reasoning_content is missing/],
    ["gateway", "deepseek-v4-pro", framed(), /inserted calls/],
    ["openrouter", "google/gemini-3.8-flash", chat(), /thought_signature/],
    ["gateway-responses", "gemini-3.8-flash", responses(), /thought_signature/],
    ["gateway", "gpt-6-astra", { ...chat(), reasoning_effort: "none" }, /cannot stop/],
    ["anthropic", "claude-haiku-4-5", { ...unthought, thinking: { type: "adaptive" } }, /kind of thinking/],
  ]) {
    const { base_url: base, kind } = model.provider(server);
    const answer = await fetch(`${base}/${PATHS[kind]}`, {
      method: "POST",
      body: JSON.stringify({ ...body, model: name }),
    });
    assert.match((await answer.json()).error.message, reason, name);
  }
});
