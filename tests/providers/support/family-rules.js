// What a family of models refuses, whichever protocol or gateway it is reached through.

import { Refusal } from "./rules.js";

const FRAME = "external_event_frame";

/** The kinds of thinking that each Claude takes, and the efforts that other models do not. */
const CLAUDE_THINKING = {
  "claude-haiku-4-5": ["enabled", "disabled"],
  "claude-sonnet-5": ["adaptive", "disabled"],
  "claude-sonnet-5-5": ["adaptive", "between_tools"],
  "claude-sonnet-5-6": ["adaptive"],
};
const ALWAYS_THINKS = /gpt-6-astra|gpt-6\.1-sol|gemini-3|claude-sonnet-5.6|kimi-k2-thinking/;

function must(holds, message) {
  if (!holds) throw new Refusal(message);
}

function chatSteps({ messages }) {
  return messages.map(({ role, tool_calls: calls = [], reasoning_details: details = [], ...message }) => ({
    isUser: role === "user",
    calls: calls.map((call) => ({ id: call.id, name: call.function.name })),
    reasoning: message.reasoning_content ?? message.reasoning ?? details[0]?.text,
    isSigned:
      Boolean(calls[0]?.extra_content?.google?.thought_signature) ||
      details.some((detail) => detail.type === "reasoning.encrypted" && detail.id === calls[0]?.id),
  }));
}

function messagesSteps({ messages }) {
  return messages.map(({ role, content }) => ({
    isUser: role === "user" && content.some((block) => block.type === "text"),
    calls: content.filter((block) => block.type === "tool_use"),
    reasoning: content[0].thinking,
  }));
}

function responsesSteps({ input }) {
  let reasoning;
  return input.map(({ type, role, content, call_id: id, name }) => {
    if (type === "reasoning") reasoning = content?.[0]?.text;
    else if (role === "user" || type === "function_call_output") reasoning = undefined;
    return { isUser: role === "user", calls: type === "function_call" ? [{ id, name }] : [], reasoning };
  });
}

const STEPS = { "openai-chat": chatSteps, "openai-responses": responsesSteps, anthropic: messagesSteps };

function asksNotToThink({ thinking, reasoning, reasoning_effort: effort = reasoning?.effort }) {
  return thinking?.type === "disabled" || reasoning?.enabled === false || effort === "none";
}

/** Throws a `Refusal`, or returns. */
export function checkFamily(kind, body) {
  const { model, thinking } = body;
  const steps = STEPS[kind](body);
  const withCalls = steps.filter((step) => step.calls.length > 0);
  const hasFrame = withCalls.some((step) => step.calls.some((call) => call.name === FRAME));

  must(!(ALWAYS_THINKS.test(model) && asksNotToThink(body)), "this model cannot stop thinking");
  if (kind === "anthropic" && thinking) {
    const taken = CLAUDE_THINKING[model] ?? [
      "adaptive",
      "between_tools",
      ...(/^(kimi|deep)/.test(model) ? ["disabled"] : []),
    ];
    must(taken.includes(thinking.type), "this kind of thinking is unsupported");
    must(!thinking.display || /adaptive|enabled/.test(thinking.type), "display goes only with thinking");
    must(!(thinking.budget_tokens >= body.max_tokens), "the budget must be below max_tokens");
  }
  if (/kimi-k(2\.|2-thinking|3)|mimo-|deepseek-(v4|flash)/.test(model) && !asksNotToThink(body)) {
    for (const { reasoning } of withCalls) must(reasoning, "thinking is enabled but reasoning_content is missing");
  }
  // A router may pick any of the families.
  if (kind === "openai-chat" && /deepseek-(v4|flash)|openrouter\/auto/.test(model)) {
    must(!hasFrame, "inserted calls are not supported");
  }
  if (/gemini-3/.test(model)) {
    const thisTurn = steps.slice(steps.findLastIndex((step) => step.isUser));
    for (const { calls, isSigned } of thisTurn.filter((step) => step.calls.length > 0)) {
      // Where the protocol has no place for a signature, a gateway remembers those of the calls that it relayed.
      must(isSigned ?? calls[0].id.startsWith("call_s"), "a call is missing its thought_signature");
    }
  }
  if (kind === "openai-chat" && /mistral|gemma/.test(model)) {
    must(!/user,user/.test(body.messages.map((message) => message.role).join()), "roles must alternate");
  }
}
