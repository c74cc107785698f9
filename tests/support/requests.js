// Reads the Chat Completions requests that a scripted model has received.

import assert from "node:assert/strict";

/** What the model client adds to suit strict servers. */
const FILLERS = ["(The session begins.)", "(The session continues.)"];

function contentOf({ content }) {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : (content ?? "");
}

/** The text of each message in one of these roles, or in any. */
export function texts(request, ...roles) {
  const messages = request.messages.filter(({ role }) => roles.length === 0 || roles.includes(role));
  return messages.map(contentOf).filter((text) => text && !FILLERS.includes(text));
}

export function textOf(request, ...roles) {
  return texts(request, ...roles).join("\n");
}

/** The text of all that follows the model's last answer. */
export function newest(request) {
  const isOwn = (message) => message.role === "assistant" && !isFrameCall(message);
  return textOf({ messages: request.messages.slice(request.messages.findLastIndex(isOwn) + 1) });
}

function isFrameCall(message) {
  return !message.content && message.tool_calls?.every((call) => call.function.name === "external_event_frame");
}

/** The result of each call to a tool, in order. */
export function results(request, tool) {
  const calls = request.messages.flatMap((message) => message.tool_calls ?? []);
  const ids = new Set(calls.filter((call) => call.function.name === tool).map((call) => call.id));
  return request.messages.filter((message) => ids.has(message.tool_call_id)).map(contentOf);
}

export function frames(request) {
  return results(request, "external_event_frame");
}

export function toolNames(request) {
  return (request.tools ?? []).map((tool) => tool.function.name);
}

/** Each call has an id of its own and is followed by its one result, before any other message. */
export function assertPaired(request) {
  const ids = new Set();
  let open = [];
  for (const message of request.messages) {
    if (message.role === "tool") {
      assert.equal(message.tool_call_id, open.shift(), "a result answers the next open call");
      continue;
    }
    assert.deepEqual(open, [], "no call is left open");
    open = (message.tool_calls ?? []).map((call) => call.id);
    for (const id of open) {
      assert.ok(!ids.has(id), `the call id ${id} is used once`);
      ids.add(id);
    }
  }
  assert.deepEqual(open, [], "no call is left open");
}
