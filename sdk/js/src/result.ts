// Turns what a tool returns into its result.

import type { ToolResult } from "./contract/generated.js";

/** Text, a `ToolResult`, or any other data, which the model gets as JSON. */
export type Answer = string | ToolResult | object | number | bigint | boolean | null;

const RESULT_KEYS = ["text", "attachments", "failed", "handBack"];

/** Data that merely has a `text` among its members is data. */
function isResult(answer: unknown): answer is ToolResult {
  const { text } = Object(answer) as { text?: unknown };
  return typeof text === "string" && Object.keys(answer as object).every((key) => RESULT_KEYS.includes(key));
}

/** `JSON.stringify` by itself writes `{}` for all of these, or throws. */
function simplify(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof Map) return Object.fromEntries(value as Map<PropertyKey, unknown>);
  if (value instanceof Set) return [...(value as Set<unknown>)];
  if (value instanceof Error || value instanceof RegExp) return String(value);
  if (typeof (value as { then?: unknown } | null)?.then === "function")
    throw new TypeError("it holds a promise, which needs an `await`");
  if (value instanceof Response) throw new TypeError("it holds a Response; return its `text()` or `json()`");
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value))
    throw new TypeError("it holds bytes; return `{ text, attachments }`");
  return value;
}

export function resultOf(tool: string, answer: unknown): ToolResult {
  if (typeof answer === "string") return { text: answer };
  if (isResult(answer)) return answer;
  let text: string | undefined;
  try {
    text = JSON.stringify(answer, simplify);
  } catch (why) {
    throw new TypeError(`what the tool ${tool} returned cannot be written as JSON: ${(why as Error).message}`);
  }
  if (text === undefined) throw new TypeError(`the tool ${tool} must return a string, or data that can be JSON`);
  return { text };
}
