// What each vendor is known to refuse. Each function takes a request's body, and throws a `Refusal` or returns.

import { createHash } from "node:crypto";

export class Refusal extends Error {
  constructor(message, { status = 400, code } = {}) {
    super(message);
    Object.assign(this, { status, code });
  }
}

function must(holds, message, details) {
  if (!holds) throw new Refusal(message, details);
}

/** Stands in for a vendor's signature or encryption: only the same parts give the same seal. */
export function seal(...parts) {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

/** Anthropic binds a thinking block to the model, the prefix, the tools and all messages before it. */
export function thinkingSignature(body, messages, thinking) {
  return seal(body.model, body.system, body.tools, messages, thinking);
}

const NAME = /^[\w-]{1,64}$/;
const ID = /^[\w-]{1,40}$/;

function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function parses(text) {
  try {
    return isObject(JSON.parse(text));
  } catch {
    return false;
  }
}

function onlyFields(object, allowed) {
  for (const field of Object.keys(object)) must(allowed.split(" ").includes(field), `unknown field ${field}`);
}

/** Takes `{ calls: [{ id, name }] }`, `{ result: id }` or `{}` for each step of a history. */
function paired(steps) {
  const [seen, open] = [new Set(), new Set()];
  for (const { calls = [], result } of [...steps, {}]) {
    if (result !== undefined) must(open.delete(result), "a result answers no open call");
    else must(open.size === 0, "a call has no result");
    for (const { id, name } of calls) {
      must(ID.test(id), "illegal call id");
      must(NAME.test(name), "illegal tool name");
      must(!seen.has(id), "repeated call id");
      seen.add(id);
      open.add(id);
    }
  }
}

const callsOf = (message) => message.tool_calls ?? [];
const turnsOf = (body) => body.messages.filter((message) => message.role !== "system");
const CHAT_OPTIONS = "model messages tools stream stream_options temperature reasoning_effort";

function chat(body, assistantFields = "") {
  for (const tool of body.tools ?? []) must(NAME.test(tool.function.name), "illegal tool name");
  for (const message of body.messages) {
    must(["system", "user", "assistant", "tool"].includes(message.role), `unknown role ${message.role}`);
    if (message.role === "tool") must(typeof message.content === "string", "a tool message holds only text");
    if (message.role !== "assistant") continue;
    onlyFields(message, `role content tool_calls ${assistantFields}`);
    must(message.content || callsOf(message).length > 0, "an assistant message is empty");
  }
  const step = (message) => ({
    result: message.tool_call_id,
    calls: callsOf(message).map((call) => ({ id: call.id, name: call.function.name })),
  });
  paired(body.messages.map(step));
}

function noExtraContent(body) {
  for (const call of body.messages.flatMap(callsOf)) onlyFields(call, "id type function");
}

function noImages(body) {
  must(!JSON.stringify(body.messages).includes('"image_url"'), "this model takes no images");
}

export function openaiChat(body) {
  onlyFields(body, `${CHAT_OPTIONS} max_completion_tokens service_tier`);
  chat(body);
  noExtraContent(body);
}

export function gemini(body) {
  onlyFields(body, `${CHAT_OPTIONS} max_tokens`);
  chat(body);
  const turns = turnsOf(body);
  must(turns[0].role === "user", "the history must start with a user turn");
  turns.forEach((message, at) => {
    const [first] = callsOf(message);
    if (!first) return;
    must(turns[at - 1].role !== "assistant", "a call must follow a user turn or a result");
    const signature = first.extra_content?.google?.thought_signature;
    must(signature, "a call is missing its thought_signature");
    must(["skip_thought_signature_validator", seal(body.model)].includes(signature), "corrupted thought signature");
  });
}

export function deepseekChat(body) {
  onlyFields(body, `${CHAT_OPTIONS} max_tokens thinking`);
  chat(body, "reasoning_content");
  noExtraContent(body);
  noImages(body);
  for (const message of body.messages.filter((message) => callsOf(message).length > 0)) {
    must(typeof message.reasoning_content === "string", "reasoning_content must be passed back");
    const offered = (call) => call.function.name !== "external_event_frame";
    must(callsOf(message).every(offered), "inserted calls are not supported");
  }
}

export function mistral(body) {
  chat(body);
  noExtraContent(body);
  for (const call of body.messages.flatMap(callsOf)) {
    must(/^[a-zA-Z0-9]{9}$/.test(call.id), "a call id must be 9 letters or digits");
  }
  const roles = turnsOf(body).map((message) => message.role);
  must(!/tool,user|user,user|assistant,assistant/.test(roles.join()), "roles must alternate");
  must(roles.at(-1) !== "assistant", "the last message must not be the assistant's");
}

export function llamacpp(body) {
  chat(body, "reasoning_content");
  must(body.messages.findLastIndex((message) => message.role === "system") <= 0, "a system message must come first");
  must(turnsOf(body)[0].role === "user", "the history must start with a user turn");
  for (const call of body.messages.flatMap(callsOf)) {
    must(parses(call.function.arguments), "failed to parse a call's arguments as JSON", { status: 500 });
  }
}

export function openrouter(body) {
  chat(body, "reasoning reasoning_details");
  for (const detail of body.messages.flatMap((message) => message.reasoning_details ?? [])) {
    if (detail.data === "skip_thought_signature_validator") continue;
    must(detail.signature === seal(body.model, detail.text), "invalid signature in a thinking block");
  }
}

export function vllm(body) {
  chat(body, "reasoning");
}

/** Gateways pass on what they are given, so that beyond the protocol only the model's own rules count. */
export function gatewayChat(body) {
  chat(body, "reasoning_content");
}

export function gatewayMessages(body) {
  must(body.max_tokens > 0, "max_tokens is required");
}

export function responses(body) {
  const steps = [];
  body.input.forEach((item, at) => {
    const previous = body.input[at - 1];
    if (item.type === "function_call") {
      const call = { id: item.call_id, name: item.name };
      if (previous?.type === "function_call") steps.at(-1).calls.push(call);
      else steps.push({ calls: [call] });
    } else {
      steps.push({ result: item.type === "function_call_output" ? item.call_id : undefined });
    }
    if (item.type !== "message") return;
    for (const { type } of item.content) {
      must(type.startsWith(item.role === "assistant" ? "output_" : "input_"), `${type} is not for ${item.role}`);
    }
  });
  paired(steps);
}

export function openaiResponses(body) {
  const options = "model input instructions tools stream store include max_output_tokens reasoning temperature";
  onlyFields(body, `${options} service_tier`);
  responses(body);
  for (const tool of body.tools ?? []) {
    must(tool.strict === false || tool.parameters.additionalProperties === false, "the schema is not strict");
  }
  body.input.forEach((item, at) => {
    if (item.type !== "reasoning") {
      return must(!item.id || body.input[at - 1]?.id, "an item came without its reasoning item");
    }
    const next = body.input[at + 1];
    must(next?.type === "function_call" || next?.role === "assistant", "reasoning came without its following item");
    must(Array.isArray(item.summary) && !item.content?.length, "reasoning takes a summary and no content");
    must(item.encrypted_content, "the item was not stored", { status: 404 });
    const details = { code: "invalid_encrypted_content" };
    must(item.encrypted_content === seal(body.model, item.id), "the encrypted content is invalid", details);
  });
}

export function deepseekResponses(body) {
  responses(body);
  const hasImages = JSON.stringify(body.input).includes('"input_image"');
  must(!hasImages || body.model === "deepseek-flash", "this model takes no images");
  for (const item of body.input) must(!item.encrypted_content, "encrypted reasoning is not supported");
  if (body.reasoning?.effort === "none") return;
  let hasReasoned = false;
  for (const { type, role, content } of body.input) {
    if (type === "reasoning") hasReasoned ||= content?.some((part) => part.type === "reasoning_text" && part.text);
    else if (type === "function_call") must(hasReasoned, "the reasoning_text in the thinking mode must be passed back");
    else if (role !== "assistant") hasReasoned = false;
  }
}

export function anthropic(body) {
  onlyFields(body, "model messages system tools stream max_tokens cache_control thinking output_config service_tier");
  must(body.max_tokens > 0, "max_tokens is required");
  must(body.messages.length % 2 === 1, "prefill is not supported");
  const steps = [];
  body.messages.forEach(({ role, content }, at) => {
    must(role === (at % 2 ? "assistant" : "user"), "roles must alternate, from user");
    must(content.length > 0, "a message is empty");
    must(content.at(-1).type !== "thinking", "a message cannot end with thinking");
    for (const block of content) {
      if (block.type === "text") must(block.text.trim(), "a text block is empty");
      if (block.type === "tool_use") must(isObject(block.input), "a call's input must be an object");
      if (block.type === "thinking") {
        const signature = thinkingSignature(body, body.messages.slice(0, at), block.thinking);
        must(block.signature === signature, "invalid signature in a thinking block");
      }
    }
    if (role === "user") steps.push(...content.map((block) => ({ result: block.tool_use_id })));
    else steps.push({ calls: content.filter((block) => block.type === "tool_use") });
  });
  paired(steps);
}
