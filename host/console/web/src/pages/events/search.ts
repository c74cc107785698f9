// From the filters in the address to a page of events.

import { api } from "../../api";
import { json, path } from "../../api/http";
import type { BotEvent, EventList, EventQuery, Schemas } from "../../api/types";

const PAGE_SIZE = 50;

/** The names in the address, and the API's for them. */
const FILTERS = {
  conversation: "conversation",
  source: "source",
  type: "type",
  sender: "senderKey",
  origin: "origin",
  delivery: "delivery",
  from: "fromTs",
  to: "toTs",
} as const satisfies Record<string, keyof EventQuery>;

export type FilterName = keyof typeof FILTERS | "q";
export const FILTER_NAMES = ["q", ...Object.keys(FILTERS)] as FilterName[];

/** Newest first. One more than a page is asked for, which tells whether there is another. */
export async function findEvents(bot: string, address: URLSearchParams, signal: AbortSignal) {
  const given = Object.entries(FILTERS).map(([name, parameter]) => [parameter, address.get(name)?.trim() || undefined]);
  // The host checks the values, and its refusal is shown.
  const filter = Object.fromEntries([
    ...given,
    ["toCursor", address.get("upto")],
    ["limit", PAGE_SIZE + 1],
  ]) as EventQuery;
  const keyword = address.get("q");
  let events: BotEvent[];
  if (keyword) {
    const query = { ...filter, keyword, newest: true };
    const { hits } = await json<Schemas["Hits"]>("GET", path`/bots/${bot}/events/grep`, { query, signal });
    events = hits.flatMap((hit) => hit.events);
  } else {
    events = (await api.events(bot, filter, signal)).events.toReversed();
  }
  return { events: events.slice(0, PAGE_SIZE), next: events[PAGE_SIZE]?.cursor };
}

export async function eventsAround(
  bot: string,
  query: { cursor: string; before: number; after: number; conversation?: string },
  signal: AbortSignal,
) {
  return (await json<EventList>("GET", path`/bots/${bot}/events/around`, { query, signal })).events;
}
