import type { BotSummary } from "../api/types";
import { emitter } from "./emitter";

/** Fires with the name of a bot that is gone, so that nothing typed for it shows in a later bot of that name. */
export const botRemoved = emitter<string>();

/** Fires for a conversation that was erased here, so that nothing typed for it is left. */
export const conversationErased = emitter<{ bot: string; conversation: string }>();

let known: BotSummary[] = [];

export function noteBots(bots: BotSummary[]): void {
  const gone = known.filter((old) => !bots.some(({ name, created }) => name === old.name && created === old.created));
  known = bots;
  gone.forEach(({ name }) => botRemoved.emit(name));
}

/** For drafts whose keys begin with `KIND/BOT/`. */
export function withoutBot<T>(drafts: ReadonlyMap<string, T>, bot: string): ReadonlyMap<string, T> {
  return new Map([...drafts].filter(([key]) => key.split("/")[1] !== bot));
}
