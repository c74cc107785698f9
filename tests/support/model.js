// A scripted model that speaks Chat Completions on loopback.

import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

/** Serves on a free loopback port until the test ends, and gives the address. */
export async function serve(test, handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export class ScriptedModel {
  /** The body of each request, in order. */
  requests = [];
  #calls = 0;

  /**
   * `script(body, stream)` may be async. It returns nothing for an empty answer, or any of `{ text, calls: [[name,
   * arguments]], usage }`, or `{ status, error }`. Before that it may use `stream.text(..)`, `stream.call(..)` and
   * `stream.delta(..)`, await `stream.closed`, or end with `stream.cut()`.
   */
  static async start(test, script = () => {}) {
    const model = Object.assign(new ScriptedModel(), { script });
    model.url = await serve(test, (request, response) => model.#answer(request, response));
    return model;
  }

  /** An `insula.toml` in which this is the provider `mock`. */
  settings(more = "") {
    return `[providers.mock]\nkind = "openai-chat"\nbase_url = "${this.url}/v1"\nmodel = "scripted"\n${more}\n`;
  }

  async #answer(request, response) {
    if (request.url !== "/v1/chat/completions") return response.writeHead(404).end();
    const body = await json(request).catch(() => undefined);
    if (!body) return response.destroy();
    this.requests.push(body);
    let index = 0;
    const send = (chunk) => {
      if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
      response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    };
    const delta = (delta, reason) => send({ choices: [{ index: 0, delta, finish_reason: reason }] });
    const stream = {
      closed: once(response, "close"),
      delta,
      cut: () => response.end(),
      text: (content) => delta({ content }),
      call: (name, args = {}) => {
        const called = { name, arguments: typeof args === "string" ? args : JSON.stringify(args) };
        delta({ tool_calls: [{ index: index++, id: `call_m${++this.#calls}`, type: "function", function: called }] });
      },
    };
    const { text, calls = [], usage, status, error } = (await this.script(body, stream)) ?? {};
    if (response.writableEnded || response.destroyed) return;
    if (status)
      return response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error }));
    if (text) stream.text(text);
    for (const [name, args] of calls) stream.call(name, args);
    delta({}, index > 0 ? "tool_calls" : "stop");
    if (usage) send({ choices: [], usage });
    response.end("data: [DONE]\n\n");
  }
}
