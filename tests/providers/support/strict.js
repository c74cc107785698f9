// A mock of several vendors that refuses what they refuse, and otherwise answers from a script.

import { once } from "node:events";
import { json } from "node:stream/consumers";
import { serve } from "../../support/model.js";
import { checkFamily } from "./family-rules.js";
import { checkInputs } from "./input-rules.js";
import * as rules from "./rules.js";
import { HALF, STREAMS, sse } from "./streams.js";

const [CHAT, RESPONSES] = ["openai-chat", "openai-responses"];
export const PATHS = { [CHAT]: "chat/completions", [RESPONSES]: "responses", anthropic: "messages" };

export const VENDORS = {
  [RESPONSES]: { kind: RESPONSES, preset: "openai", check: rules.openaiResponses, reasoning: "encrypted" },
  [CHAT]: { kind: CHAT, preset: "openai", check: rules.openaiChat },
  anthropic: { kind: "anthropic", preset: "anthropic", check: rules.anthropic, reasoning: "signed" },
  gemini: { kind: CHAT, preset: "gemini", check: rules.gemini, signsCalls: true },
  deepseek: { kind: RESPONSES, preset: "deepseek", check: rules.deepseekResponses, reasoning: "plain" },
  "deepseek-chat": { kind: CHAT, preset: "deepseek", check: rules.deepseekChat, reasoning: "reasoning_content" },
  openrouter: { kind: CHAT, preset: "openrouter", check: rules.openrouter, reasoning: "reasoning_details" },
  mistral: { kind: CHAT, check: rules.mistral },
  vllm: { kind: CHAT, preset: "vllm", check: rules.vllm, reasoning: "reasoning" },
  llamacpp: { kind: CHAT, preset: "llamacpp-server", check: rules.llamacpp, reasoning: "reasoning_content" },
};

/** With those that have no dialect of their own to test. */
const SERVERS = {
  ...VENDORS,
  ollama: { ...VENDORS.vllm, preset: "ollama" },
  gateway: { kind: CHAT, check: rules.gatewayChat, reasoning: "reasoning_content" },
  "gateway-responses": { kind: RESPONSES, check: rules.responses, reasoning: "plain" },
  "gateway-messages": { kind: "anthropic", check: rules.gatewayMessages, reasoning: "signed" },
};

function fail(response, { status, message, code, headers }) {
  const error = { type: status >= 500 ? "server_error" : "invalid_request_error", message, code };
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify({ error }));
}

export class StrictModel {
  /** `{ vendor, url, headers, body }` of each request for an answer, in order. */
  requests = [];
  /** Why each refused one broke its vendor's rules. */
  refusals = [];
  /** What `GET models` lists. */
  models = [];
  /** Answers that come first, one for each request. */
  queue = [];
  #ids = 0;

  /**
   * Once the queue is empty, `script(request)` answers. An answer is `{ status, message, code, headers }`, or any of
   * `{ reasoning, text, calls: [[name, arguments, id]], usage: { input, cached, output, more }, tier, end }`. `more`
   * is added to Chat's usage, and `end` is `declined` or `length`. With `midCall`, the stream gets as far as the middle
   * of the last call, and then `midCall(response, nextEvent)` takes over.
   */
  static async start(test, script = () => ({})) {
    const model = Object.assign(new StrictModel(), { script });
    model.url = await serve(test, (request, response) => model.handle(request, response));
    return model;
  }

  /** A provider's table. A protocol's name stands for the vendor that made the protocol. */
  provider(vendor, more = {}) {
    const { kind, preset } = SERVERS[vendor];
    return { kind, preset, base_url: `${this.url}/${vendor}/v1`, model: `${vendor}-model`, ...more };
  }

  async handle(request, response) {
    const [, name, route] = /^\/([^/]+)\/v1\/(.*)/.exec(new URL(request.url, this.url).pathname) ?? [];
    const vendor = SERVERS[name];
    if (vendor && route === "models") return response.end(JSON.stringify({ data: this.models }));
    if (!vendor || route !== PATHS[vendor.kind]) return fail(response, { status: 404, message: "no such route" });
    const body = await json(request).catch(() => undefined);
    if (!body) return response.destroy();
    const asked = { vendor: name, url: request.url, headers: request.headers, body };
    this.requests.push(asked);
    try {
      checkInputs(name, body);
      vendor.check(body);
      checkFamily(vendor.kind, body);
    } catch (why) {
      this.refusals.push(`${name}: ${why.message}`);
      return fail(response, { status: why.status ?? 400, message: why.message, code: why.code });
    }
    const answer = this.queue.shift() ?? (await this.script(asked));
    if (answer.status) return fail(response, answer);
    await this.#stream(response, answer, body, vendor);
  }

  async #stream(response, answer, body, vendor) {
    const calls = (answer.calls ?? []).map(([name, args = {}, id = `call_s${++this.#ids}`]) => {
      return { id, name, args: typeof args === "string" ? args : JSON.stringify(args) };
    });
    const usage = answer.usage && { cached: 0, ...answer.usage };
    const all = [...STREAMS[vendor.kind]({ ...answer, id: ++this.#ids, calls, usage }, body, vendor)];
    const events = all.slice(0, answer.midCall && all.lastIndexOf(HALF)).filter((event) => event !== HALF);
    response.writeHead(200, { "content-type": "text/event-stream" });
    await new Promise((flushed) => response.write(events.map(sse).join(""), flushed));
    if (answer.midCall) await answer.midCall(response, all[all.lastIndexOf(HALF) + 1]);
    else response.end();
  }
}

/** Writes this again and again until the client hangs up. */
export async function flood(response, text) {
  const closed = new Promise((resolve) => response.once("close", resolve));
  while (!response.destroyed) {
    if (!response.write(text)) await Promise.race([once(response, "drain"), closed]);
  }
}
