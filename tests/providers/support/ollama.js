import { serve } from "../../support/model.js";

/** An Ollama whose model gets `window` tokens once it is loaded. */
export async function startOllama(t, window) {
  const ollama = { window, isLoaded: false, chats: 0 };
  ollama.url = await serve(t, (request, response) => {
    const answer = (body) => response.end(JSON.stringify(body));
    if (request.url === "/api/show") return answer({ capabilities: ["tools", "vision"] });
    if (request.url === "/api/generate") return answer({ done: (ollama.isLoaded = true) });
    if (request.url === "/api/ps") {
      return answer({ models: ollama.isLoaded ? [{ name: "m:latest", context_length: ollama.window }] : [] });
    }
    if (request.url !== "/v1/chat/completions") return response.writeHead(404).end();
    ollama.chats++;
    answer({ choices: [{ message: { content: "Room enough." }, finish_reason: "stop" }] });
  });
  return ollama;
}
