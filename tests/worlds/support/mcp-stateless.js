// A server on the official SDK that speaks only the stateless revision. Run as a program, it serves stdio.

import { once } from "node:events";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { McpServer, createMcpHandler, fromJsonSchema } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const state = { grown: false, waiting: 0, announce: () => {} };
const saying = (text) => ({ content: [{ type: "text", text: String(text) }] });

function build() {
  const server = new McpServer({ name: "stateless", version: "1.0.0" });
  const addLate = () => server.registerTool("late", {}, () => saying("here"));
  const properties = { city: { type: "string", "x-mcp-header": "City" } };
  const inputSchema = fromJsonSchema({ type: "object", properties });
  server.registerTool("greet", { inputSchema }, ({ city }) => saying(`hello ${city}`));
  server.registerTool("waiting", {}, () => saying(state.waiting));
  server.registerTool("wait", {}, async ({ mcpReq }) => {
    state.waiting++;
    await once(mcpReq.signal, "abort");
    return saying(state.waiting--);
  });
  if (state.grown) addLate();
  server.registerTool("grow", {}, () => {
    if (!state.grown) addLate();
    state.grown = true;
    state.announce();
    return saying("grown");
  });
  return server;
}

/** A listener for a Node HTTP server. */
export function statelessListener() {
  const handler = createMcpHandler(build, { legacy: "reject" });
  state.announce = () => handler.notify.toolsChanged();
  return async (request, response) => {
    const hangUp = new AbortController();
    response.on("close", () => hangUp.abort());
    const { method, headers } = request;
    const init = { method, headers, body: method === "POST" ? await buffer(request) : null, signal: hangUp.signal };
    const answer = await handler.fetch(new Request(`http://${headers.host}${request.url}`, init));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    const body = answer.body ? Readable.fromWeb(answer.body) : Readable.from([]);
    body.on("error", () => response.destroy()).pipe(response);
    response.on("close", () => body.destroy());
  };
}

if (process.argv[2] === "stdio") serveStdio(build, { legacy: "reject" });
