import { api } from "../../api";
import type { BotEvent, TranscriptEntry } from "../../api/types";
import { store } from "../../lib/store";
import { TERMINAL } from "./timeline";

const LINES_PAGE = 50;
const ENTRIES_PAGE = 200;
/** After missing this much, starting again from the newest page is better than filling the gap. */
const CATCH_UP = 500;

/** An unbroken run that ends at the newest item. */
export interface Tail<T> {
  items: T[];
  hasOlder: boolean;
}

export interface Loaded {
  lines: Tail<BotEvent>;
  entries: Tail<TranscriptEntry>;
}

/** The loaded part of a bot's conversation and transcript, which are paged separately. */
export function chatHistory(bot: string) {
  const loaded = store<Loaded | undefined>(undefined);
  let queue: Promise<unknown> = Promise.resolve();

  // One change at a time, or a refresh would overwrite an older page that arrived meanwhile.
  function update(change: (old?: Loaded) => Promise<Loaded | undefined>): Promise<true> {
    const done = queue.then(async () => {
      loaded.set(await change(loaded.get()));
      return true as const;
    });
    queue = done.catch(() => undefined);
    return done;
  }

  async function linesBefore(newer: BotEvent[], signal?: AbortSignal): Promise<Tail<BotEvent>> {
    const toCursor = newer[0] && newer[0].cursor - 1;
    const { events } = await api.events(bot, { source: TERMINAL, toCursor, limit: LINES_PAGE }, signal);
    return { items: [...events, ...newer], hasOlder: events.length === LINES_PAGE };
  }

  async function entriesBefore(newer: TranscriptEntry[], signal?: AbortSignal): Promise<Tail<TranscriptEntry>> {
    const { entries } = await api.transcript(bot, { before: newer[0]?.id, limit: ENTRIES_PAGE }, signal);
    return { items: [...entries, ...newer], hasOlder: entries.length === ENTRIES_PAGE };
  }

  async function freshLines(old: Tail<BotEvent> | undefined, signal: AbortSignal): Promise<Tail<BotEvent>> {
    // A waiting line will change its state, so it is read again.
    const from = old?.items.find(isWaiting) ?? old?.items.at(-1);
    if (!old || !from) return linesBefore([], signal);
    const { events } = await api.events(bot, { source: TERMINAL, fromCursor: from.cursor, limit: CATCH_UP }, signal);
    if (events.length === CATCH_UP) return { items: events, hasOlder: true };
    return { ...old, items: [...old.items.filter(({ cursor }) => cursor < from.cursor), ...events] };
  }

  async function freshEntries(old: Tail<TranscriptEntry> | undefined, signal: AbortSignal) {
    const last = old?.items.at(-1);
    if (!old || !last) return entriesBefore([], signal);
    const { entries } = await api.transcript(bot, { after: last.id, limit: CATCH_UP }, signal);
    if (entries.length === CATCH_UP) return entriesBefore([], signal);
    return { ...old, items: [...old.items, ...entries] };
  }

  return {
    loaded,
    refresh: (signal: AbortSignal) =>
      update(async (old) => {
        const [lines, entries] = await Promise.all([
          freshLines(old?.lines, signal),
          freshEntries(old?.entries, signal),
        ]);
        return { lines, entries };
      }),
    loadOlder: () =>
      update(async (old) => {
        if (!old) return old;
        const [lines, entries] = await Promise.all([
          old.lines.hasOlder ? linesBefore(old.lines.items) : old.lines,
          old.entries.hasOlder ? entriesBefore(old.entries.items) : old.entries,
        ]);
        return { lines, entries };
      }),
  };
}

function isWaiting({ delivery }: BotEvent): boolean {
  return delivery === "pending" || delivery === "candidate";
}
