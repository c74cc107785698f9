import { json, path, send } from "./http";
import type * as T from "./types";

/** One function for each route that the console uses. */
export const api = {
  signIn: (token: string) => send("POST", "/session", { body: { token } }),
  signOut: () => send("DELETE", "/session"),

  host: (signal: AbortSignal) => json<T.Host>("GET", "/host", { signal }),
  bots: (signal: AbortSignal) => json<T.BotList>("GET", "/bots", { signal }),
  plugins: (signal: AbortSignal) => json<T.PluginList>("GET", "/plugins", { signal }),
  preview: (plugin: string, signal: AbortSignal) =>
    json<T.Preview>("GET", path`/plugins/${plugin}/preview`, { signal }),

  status: (bot: string, signal: AbortSignal) => json<T.BotStatus>("GET", path`/bots/${bot}`, { signal }),
  command: (bot: string, command: T.BotCommand) => send("POST", path`/bots/${bot}/${command}`),
  decide: (bot: string, id: string, allow: boolean) =>
    send("POST", path`/bots/${bot}/approvals/${id}`, { body: { allow } }),
  chat: (bot: string, text: string) => json<T.Accepted>("POST", path`/bots/${bot}/chat`, { body: { text } }),
  events: (bot: string, query: T.EventQuery, signal?: AbortSignal) =>
    json<T.EventList>("GET", path`/bots/${bot}/events`, { query, signal }),
  transcript: (bot: string, query: T.TranscriptQuery, signal?: AbortSignal) =>
    json<T.Transcript>("GET", path`/bots/${bot}/transcript`, { query, signal }),

  mount: (bot: string, world: string, body: T.MountRequest) =>
    json<T.World>("PUT", path`/bots/${bot}/worlds/${world}`, { body }),
  unmount: (bot: string, world: string) => json<T.Unmounted>("DELETE", path`/bots/${bot}/worlds/${world}`),
  worldCommand: (bot: string, world: string, command: T.WorldCommand) =>
    send("POST", path`/bots/${bot}/worlds/${world}/${command}`),
  setGrant: (bot: string, world: string, id: string, revoked: boolean) =>
    send("POST", path`/bots/${bot}/worlds/${world}/grants`, { body: { id, revoked } }),
  setPolicy: (bot: string, world: string, tool: string, policy: T.ToolPolicy) =>
    send("PUT", path`/bots/${bot}/worlds/${world}/tools/${tool}/policy`, { body: { policy } }),
  callTool: (bot: string, world: string, tool: string, body: T.JsonObject) =>
    json<T.ToolOutcome>("POST", path`/bots/${bot}/worlds/${world}/tools/${tool}`, { body }),
};
