// An MCP server with sessions over HTTP, which a test can make misbehave.

import { json } from "node:stream/consumers";
import { serve } from "../../support/model.js";

const STREAM = { "content-type": "text/event-stream" };

export const tool = (name, more = {}) => ({ name, inputSchema: { type: "object" }, ...more });
export const saying = (text) => ({ content: [{ type: "text", text }] });

export class FakeMcp {
  /** Pages of tools. */
  pages = [[tool("act")]];
  /** `act(message, response)` gives the result of a call, or answers by itself. */
  act = () => saying("done");
  /** If set, every request is answered with this status. */
  status;
  session = 0;
  /** Each request, as `{ method, headers, message }`. */
  seen = [];
  #stream;

  static async start(test) {
    const fake = new FakeMcp();
    fake.url = `${await serve(test, (request, response) => fake.#answer(request, response))}/mcp`;
    return fake;
  }

  messages(method) {
    return this.seen.map(({ message }) => message).filter((message) => message?.method === method);
  }

  get isHeard() {
    return this.#stream?.destroyed === false;
  }

  /** Sends on the stream that the client keeps open. */
  send(message) {
    this.#stream.write(
      `: keep-alive\r\nevent: message\r\ndata: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\r\n\r\n`,
    );
  }

  async #answer(request, response) {
    const { method, headers } = request;
    const message = method === "POST" ? await json(request) : undefined;
    this.seen.push({ method, headers, message });
    const reply = (result, more) =>
      response
        .writeHead(200, { "content-type": "application/json", ...more })
        .end(JSON.stringify({ jsonrpc: "2.0", id: message.id, result }));
    if (this.status) return response.writeHead(this.status).end();
    if (message?.method === "initialize") {
      const greeting = { protocolVersion: "2025-06-18", capabilities: { tools: { listChanged: true } } };
      const about = { serverInfo: { name: "fake", version: "1" }, instructions: "Act gently." };
      return reply({ ...greeting, ...about }, { "mcp-session-id": `s${++this.session}` });
    }
    if (!headers["mcp-session-id"]) return response.writeHead(400).end("no session");
    if (headers["mcp-session-id"] !== `s${this.session}`) return response.writeHead(404).end();
    if (method === "GET") return (this.#stream = response.writeHead(200, STREAM)).flushHeaders();
    if (message?.method === "tools/list") {
      const page = Number(message.params.cursor ?? 0);
      return reply({ tools: this.pages[page], nextCursor: this.pages[page + 1] && String(page + 1) });
    }
    if (message?.method !== "tools/call") return response.writeHead(202).end();
    const result = this.act(message, response);
    if (result) reply(result);
  }

  static stream(response) {
    return response.writeHead(200, STREAM);
  }
}
