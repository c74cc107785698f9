import { api } from "../../api";
import type { BotEvent, EventQuery, TranscriptEntry } from "../../api/types";
import { MAIN } from "../../app/conversation";
import { store } from "../../lib/store";
import { ledger, type Attempt } from "../../request/ledger";
import { feed, type Tail } from "./feed";
import { PERSONA, REPLY, TERMINAL } from "./rows";

export interface Loaded {
  entries: Tail<TranscriptEntry>;
  attempts: Tail<Attempt>;
  /** In `main`, the terminal's events: the operator's lines, and what the bot sent. Of a guest, all events. */
  lines: Tail<BotEvent>;
  /** What the bot said under a Persona whose text is its reply. */
  replies: Tail<BotEvent>;
}

function isWaiting({ delivery }: BotEvent): boolean {
  return delivery === "pending" || delivery === "candidate";
}

function eventsOf(bot: string, filter: EventQuery) {
  return feed<BotEvent>({
    pageSize: 50,
    idOf: ({ cursor }) => cursor,
    mayChange: isWaiting,
    async read({ before, after, limit }, signal) {
      const bounds = { toCursor: before && before - 1, fromCursor: after && after + 1 };
      return (await api.events(bot, { ...filter, ...bounds, limit }, signal)).events;
    },
  });
}

/** The loaded part of a conversation's past. `isAtEnd` says whether the reader would miss its oldest rows. */
export function chatHistory(bot: string, conversation: string, isAtEnd: () => boolean) {
  const loaded = store<Loaded | undefined>(undefined);
  const entries = feed<TranscriptEntry>({
    pageSize: 100,
    idOf: ({ id }) => id,
    read: async (range, signal) => (await api.transcript(bot, { ...range, conversation }, signal)).entries,
  });
  const attempts = feed<Attempt>({
    pageSize: 50,
    idOf: ({ id }) => id,
    read: (range, signal) => ledger.attempts(bot, { ...range, conversation }, signal),
  });
  const lines = eventsOf(bot, { conversation, source: conversation === MAIN ? TERMINAL : undefined });
  const replies = eventsOf(bot, { conversation, source: PERSONA, type: REPLY });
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

  return {
    loaded,
    refresh: (signal: AbortSignal) =>
      update(async (old) => {
        const trim = isAtEnd();
        // The transcript first: whatever a round in it said or cost is then sure to be in the other three.
        const transcript = await entries.fresh(old?.entries, trim, signal);
        const rest = await Promise.all([
          attempts.fresh(old?.attempts, trim, signal),
          lines.fresh(old?.lines, trim, signal),
          replies.fresh(old?.replies, trim, signal),
        ]);
        return { entries: transcript, attempts: rest[0], lines: rest[1], replies: rest[2] };
      }),
    loadOlder: () =>
      update(async (old) => {
        if (!old) return old;
        const all = await Promise.all([
          entries.older(old.entries),
          attempts.older(old.attempts),
          lines.older(old.lines),
          replies.older(old.replies),
        ]);
        return { entries: all[0], attempts: all[1], lines: all[2], replies: all[3] };
      }),
  };
}
