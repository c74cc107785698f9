// An answer as the events of each protocol. `HALF` marks the middle of each call's arguments, where a test may cut.

import { seal, thinkingSignature } from "./rules.js";

export const HALF = Symbol("inside a call");

function halves(text) {
  const middle = Math.ceil(text.length / 2);
  return [text.slice(0, middle), text.slice(middle)];
}

function* chat({ reasoning, text, calls, usage, tier, end }, body, vendor) {
  const delta = (delta, reason) => ({ choices: [{ index: 0, delta, finish_reason: reason }], service_tier: tier });
  if (reasoning && vendor.reasoning === "reasoning_details") {
    const detail = (fields) => [{ type: "reasoning.text", index: 0, ...fields }];
    for (const text of halves(reasoning)) yield delta({ reasoning: text, reasoning_details: detail({ text }) });
    yield delta({ reasoning_details: detail({ signature: seal(body.model, reasoning) }) });
  } else if (reasoning && vendor.reasoning) {
    yield delta({ [vendor.reasoning]: reasoning });
  }
  if (text) yield delta({ content: text });
  for (const [index, { id, name, args }] of calls.entries()) {
    const [first, rest] = halves(args);
    const signed = vendor.signsCalls && index === 0;
    const extra = signed ? { extra_content: { google: { thought_signature: seal(body.model) } } } : {};
    yield delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: first }, ...extra }] });
    yield HALF;
    yield delta({ tool_calls: [{ index, function: { arguments: rest } }] });
  }
  yield delta({}, { declined: "content_filter", length: "length" }[end] ?? (calls.length > 0 ? "tool_calls" : "stop"));
  if (usage) {
    const details = { cached_tokens: usage.cached };
    const counts = { prompt_tokens: usage.input, completion_tokens: usage.output, prompt_tokens_details: details };
    yield { choices: [], usage: { ...counts, ...usage.more } };
  }
  yield "[DONE]";
}

function* responses({ id, reasoning, text, calls, usage, tier, end }, body, vendor) {
  const output = [];
  const event = (type, fields) => ({ type: `response.${type}`, output_index: output.length, ...fields });
  function* done(item) {
    yield event("output_item.done", { item });
    output.push(item);
  }
  yield event("created", { response: { status: "in_progress" } });
  if (reasoning) {
    const item = { type: "reasoning", id: `rs_${id}`, summary: [] };
    yield event("output_item.added", { item });
    if (vendor.reasoning === "plain") {
      yield event("reasoning_text.delta", { item_id: item.id, delta: reasoning });
      yield* done({ ...item, content: [{ type: "reasoning_text", text: reasoning }] });
    } else {
      yield event("reasoning_summary_text.delta", { item_id: item.id, delta: reasoning });
      const summary = [{ type: "summary_text", text: reasoning }];
      yield* done({ ...item, summary, encrypted_content: seal(body.model, item.id) });
    }
  }
  if (text) {
    const item = { type: "message", id: `msg_${id}`, role: "assistant", content: [] };
    yield event("output_item.added", { item });
    yield event("output_text.delta", { item_id: item.id, delta: text });
    yield* done({ ...item, content: [{ type: "output_text", text }] });
  }
  for (const call of calls) {
    const item = { type: "function_call", id: `fc_${id}_${output.length}`, call_id: call.id, name: call.name };
    const [first, rest] = halves(call.args);
    yield event("output_item.added", { item: { ...item, arguments: "" } });
    yield event("function_call_arguments.delta", { item_id: item.id, delta: first });
    yield HALF;
    yield event("function_call_arguments.delta", { item_id: item.id, delta: rest });
    yield* done({ ...item, arguments: call.args, status: "completed" });
  }
  const counts = usage && {
    input_tokens: usage.input,
    output_tokens: usage.output,
    input_tokens_details: { cached_tokens: usage.cached },
  };
  const status = end ? "incomplete" : "completed";
  const details = end && { reason: end === "declined" ? "content_filter" : "max_output_tokens" };
  const response = { status, incomplete_details: details, output, usage: counts, service_tier: tier };
  yield { type: `response.${status}`, response };
}

function* messages({ reasoning, text, calls, usage, tier, end }, body) {
  let index = 0;
  function* block(start, ...deltas) {
    yield { type: "content_block_start", index, content_block: start };
    for (const delta of deltas) yield delta === HALF ? HALF : { type: "content_block_delta", index, delta };
    yield { type: "content_block_stop", index: index++ };
  }
  const input = usage && { input_tokens: usage.input - usage.cached, cache_read_input_tokens: usage.cached };
  yield { type: "message_start", message: { role: "assistant", content: [], usage: { ...input, service_tier: tier } } };
  if (reasoning !== undefined) {
    yield* block(
      { type: "thinking", thinking: "", signature: "" },
      { type: "thinking_delta", thinking: reasoning },
      { type: "signature_delta", signature: thinkingSignature(body, body.messages, reasoning) },
    );
  }
  if (text) yield* block({ type: "text", text: "" }, { type: "text_delta", text });
  for (const { id, name, args } of calls) {
    const [first, rest] = halves(args).map((json) => ({ type: "input_json_delta", partial_json: json }));
    yield* block({ type: "tool_use", id, name, input: {} }, first, HALF, rest);
  }
  const refusal = { type: "refusal", category: "cyber", explanation: "It could enable harm." };
  const ends = { declined: { stop_reason: "refusal", stop_details: refusal }, length: { stop_reason: "max_tokens" } };
  const delta = ends[end] ?? { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" };
  yield { type: "message_delta", delta, usage: usage && { output_tokens: usage.output } };
  yield { type: "message_stop" };
}

export const STREAMS = { "openai-chat": chat, "openai-responses": responses, anthropic: messages };

export function sse(event) {
  const name = event.type ? `event: ${event.type}\n` : "";
  return `${name}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
}
