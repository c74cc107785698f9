import { API_ROOT, json, path, send } from "./http";
import type { Accepted, Query, Schemas } from "./types";

/** Of these, only `write` wakes a conversation. */
export function conversationApi(bot: string) {
  const all = path`/bots/${bot}/conversations`;
  const one = (id: string) => all + path`/${id}`;
  return {
    list: (query: Query<"list_conversations">, signal: AbortSignal) =>
      json<Schemas["Conversations"]>("GET", all, { query, signal }),
    get: (id: string, signal: AbortSignal) => json<Schemas["ConversationDetail"]>("GET", one(id), { signal }),
    write: (id: string, text: string, signal: AbortSignal) =>
      json<Accepted>("POST", `${one(id)}/messages`, { body: { text }, signal }),
    link: (id: string, into: string) => send("PUT", `${one(id)}/link`, { body: { into } }),
    unlink: (id: string) => send("DELETE", `${one(id)}/link`),
    erase: (id: string) => json<Schemas["Forgotten"]>("DELETE", one(id)),
    exportAddress: (id: string) => `${API_ROOT}${one(id)}/export`,
  };
}
