import { path } from "../api/http";
import { store, useStore } from "../lib/store";

/** `#/bots/BOT/PAGE`. A missing part means the first bot or the first page. */
export interface Route {
  bot?: string;
  page?: string;
}

export const hash = store(location.hash);
addEventListener("hashchange", () => hash.set(location.hash));

export function href(bot: string, page: string): string {
  return path`#/bots/${bot}/${page}`;
}

export function useRoute(): Route {
  const [first, bot, page] = useStore(hash).split("/").slice(1).map(decode);
  return first === "bots" ? { bot, page } : { page: first };
}

/** Changes the address without adding to the history. */
export function redirect(target: string): void {
  history.replaceState(null, "", target);
  hash.set(target);
}

function decode(segment: string): string | undefined {
  try {
    return decodeURIComponent(segment) || undefined;
  } catch {
    return segment;
  }
}
