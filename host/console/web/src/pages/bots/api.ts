import { json, path, send } from "../../api/http";
import type { Schemas } from "../../api/types";

export type BotSettings = Schemas["BotSettings"];
export type SettingsChange = Schemas["SettingsChange"];

export const botApi = {
  add: (bot: string, body: Schemas["NewBot"]) => send("PUT", path`/bots/${bot}`, { body }),
  setSecret: (name: string, value: string) => send("PUT", path`/secrets/${name}`, { body: { value } }),
  remove: (bot: string) => json<Schemas["Removed"]>("DELETE", path`/bots/${bot}`),
  settings: (bot: string, signal: AbortSignal) => json<BotSettings>("GET", path`/bots/${bot}/settings`, { signal }),
  change: (bot: string, body: SettingsChange) => send("PUT", path`/bots/${bot}/settings`, { body }),
};
