// Which of a bot's conversations a part of the page is about, and the addresses of each.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { href, type Query } from "./route";

/** The operator's. */
export const MAIN = "main";

/** Within this, timelines, Memory and attachments are those of that conversation. */
export const InConversation = createContext(MAIN);

export function useConversation(): string {
  return useContext(InConversation);
}

export function timelineHref(bot: string, conversation: string): string {
  return conversation === MAIN ? href(bot, "chat") : href(bot, "conversations", [conversation]);
}

export function memoryHref(bot: string, conversation: string, rest: string[] = [], query: Query = {}): string {
  return conversation === MAIN
    ? href(bot, "memory", rest, query)
    : href(bot, "conversations", [conversation, "memory", ...rest], query);
}

export function detailsHref(bot: string, conversation: string): string {
  return href(bot, "conversations", [conversation, "details"]);
}
