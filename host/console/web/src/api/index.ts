import { json, path, send } from "./http";
import type * as T from "./types";

/** One function for each route that the console uses. */
export const api = {
  signIn: (token: string) => send("POST", "/session", { body: { token } }),
  signOut: () => send("DELETE", "/session"),

  host: (signal: AbortSignal) => json<T.Host>("GET", "/host", { signal }),
  bots: (signal: AbortSignal) => json<T.BotList>("GET", "/bots", { signal }),
  plugins: (signal: AbortSignal) => json<T.PluginList>("GET", "/plugins", { signal }),

  /** It wakes the bot, and the conversation that it names. */
  status: (bot: string, signal: AbortSignal, conversation?: string) =>
    json<T.BotStatus>("GET", path`/bots/${bot}`, { query: { conversation }, signal }),
  command: (bot: string, command: T.BotCommand, conversation?: string) =>
    send("POST", path`/bots/${bot}/${command}`, { query: { conversation } }),
  decide: (bot: string, id: string, allow: boolean) =>
    send("POST", path`/bots/${bot}/approvals/${id}`, { body: { allow } }),
  chat: (bot: string, line: T.Schemas["ChatLine"], signal?: AbortSignal) =>
    json<T.Accepted>("POST", path`/bots/${bot}/chat`, { body: line, signal }),
  events: (bot: string, query: T.EventQuery, signal?: AbortSignal) =>
    json<T.EventList>("GET", path`/bots/${bot}/events`, { query, signal }),
  transcript: (bot: string, query: T.TranscriptQuery, signal?: AbortSignal) =>
    json<T.Transcript>("GET", path`/bots/${bot}/transcript`, { query, signal }),
};
