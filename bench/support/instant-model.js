// A model that answers at once, notes when each request had arrived whole, and keeps none.

import { EventEmitter, on } from "node:events";
import { ScriptedModel, serve } from "../../tests/support/model.js";
import { PATIENCE_MS } from "./host.js";

const CHOICES = [{ delta: { role: "assistant", content: "Noted." } }, { delta: {}, finish_reason: "stop" }];
const ANSWER = [...CHOICES.map((choice) => JSON.stringify({ choices: [{ index: 0, ...choice }] })), "[DONE]"]
  .map((data) => `data: ${data}\n\n`)
  .join("");

export class InstantModel extends ScriptedModel {
  #arrivals = new EventEmitter().setMaxListeners(0);

  static async start(scope) {
    const model = new InstantModel();
    model.url = await serve(scope, (request, response) => {
      if (request.url !== "/v1/chat/completions") return response.writeHead(404).end();
      const chunks = [];
      request.on("data", (chunk) => chunks.push(chunk));
      request.on("end", () => {
        model.#arrivals.emit("request", performance.now(), Buffer.concat(chunks));
        response.writeHead(200, { "content-type": "text/event-stream" }).end(ANSWER);
      });
    });
    return model;
  }

  /** Gives `{ at, bytes, body }` for the next request that holds this text. */
  async arrivalOf(text) {
    for await (const [at, body] of on(this.#arrivals, "request", { signal: AbortSignal.timeout(PATIENCE_MS) })) {
      if (body.includes(text)) return { at, bytes: body.length, body };
    }
  }
}
