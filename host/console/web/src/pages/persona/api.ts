import { json, path, send } from "../../api/http";
import type { Schemas, World } from "../../api/types";

export type Prompt = Schemas["PromptView"];
export type Timer = Schemas["MountTimer"];

/** For a file in the Memory of `main`. */
export function isReadByGuests(file: string, persona?: World): boolean {
  return file.startsWith("shared/") || Boolean(persona?.protected.includes(file));
}

const promptRoute = (bot: string, { mount, key }: Pick<Prompt, "mount" | "key">) =>
  path`/bots/${bot}/prompts/${mount}/${key}`;

export const personaApi = {
  prompts: async (bot: string, signal?: AbortSignal) =>
    (await json<Schemas["Prompts"]>("GET", path`/bots/${bot}/prompts`, { signal })).prompts,
  override: (bot: string, prompt: Prompt, text: string, revision: string) =>
    send("PUT", promptRoute(bot, prompt), { body: { text }, query: { revision } }),
  reset: (bot: string, prompt: Prompt, revision: string) =>
    send("DELETE", promptRoute(bot, prompt), { query: { revision } }),
  preview: (bot: string, prompt: Pick<Prompt, "mount" | "key">, text: string, signal: AbortSignal) =>
    json<Schemas["PromptPreview"]>("POST", `${promptRoute(bot, prompt)}/preview`, { body: { text }, signal }),

  timers: async (bot: string, signal: AbortSignal) =>
    (await json<Schemas["Timers"]>("GET", path`/bots/${bot}/timers`, { signal })).timers,
  cancel: (bot: string, { mount, id }: Timer) => send("DELETE", path`/bots/${bot}/timers/${mount}/${id}`),
};
