import { store, useStore } from "../lib/store";

/** `#/bots/BOT/PAGE/REST?QUERY` for a page of a bot, and `#/PAGE/REST?QUERY` for one of the host. */
export interface Route {
  bot?: string;
  page?: string;
  rest: string[];
  query: URLSearchParams;
}

export type Query = Record<string, string | number | undefined>;

export const hash = store(location.hash);
addEventListener("hashchange", () => hash.set(location.hash));

export function href(bot: string, page: string, rest: string[] = [], query: Query = {}): string {
  return hostHref("bots", [bot, page, ...rest], query);
}

export function hostHref(page: string, rest: string[] = [], query: Query = {}): string {
  return withQuery(`#/${[page, ...rest].map(encodeURIComponent).join("/")}`, query);
}

export function useRoute(): Route {
  const [address, query] = split(useStore(hash));
  const parts = address.split("/").slice(1).filter(Boolean).map(decode);
  const [first, bot, page, ...rest] = parts;
  return first === "bots" && bot ? { bot, page, rest, query } : { page: first, rest: parts.slice(1), query };
}

export function navigate(target: string): void {
  location.hash = target;
}

/** Changes the address without adding to the history. */
export function redirect(target: string): void {
  // The user has gone elsewhere, and `hashchange` is still to come.
  if (location.hash !== hash.get()) return;
  history.replaceState(null, "", target);
  hash.set(location.hash);
}

/** Keeps filters in the address, so that a view can be reloaded and shared. An empty value removes its name. */
export function setQuery(changes: Query): void {
  const [address, query] = split(hash.get());
  redirect(withQuery(address, { ...Object.fromEntries(query), ...changes }));
}

function withQuery(address: string, query: Query): string {
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(pairs.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${address}?${text}` : address;
}

function split(target: string): [string, URLSearchParams] {
  const [address = "", ...query] = target.split("?");
  return [address, new URLSearchParams(query.join("?"))];
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
