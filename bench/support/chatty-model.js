// A model that uses its tools as a bot's would, and keeps no request.

import { ScriptedModel } from "../../tests/support/model.js";

const USAGE = { prompt_tokens: 0, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 0 } };
const CHARACTERS_A_TOKEN = 4;

/** Replies in the chat, or in a fork writes to Memory, and then ends the turn. */
function answer({ messages, tools }) {
  const usage = { ...USAGE, prompt_tokens: Math.ceil(JSON.stringify([messages, tools]).length / CHARACTERS_A_TOKEN) };
  const isOwnResult = messages.at(-1).tool_call_id?.startsWith("call_m");
  if (isOwnResult) return { text: "Done.", usage };
  const canChat = tools.some((tool) => tool.function.name === "terminal_send");
  const note = { path: "notes.md", text: `Tidied at ${new Date().toISOString()}.` };
  return { calls: [canChat ? ["terminal_send", { text: "Noted." }] : ["memory_write", note]], usage };
}

/** `fault(stream)` may give something else for the model to do, as a script of `ScriptedModel` would. */
export async function chattyModel(scope, fault = () => {}) {
  const model = await ScriptedModel.start(scope, (request, stream) => {
    model.requests.length = 0;
    return fault(stream) ?? answer(request);
  });
  return model;
}
