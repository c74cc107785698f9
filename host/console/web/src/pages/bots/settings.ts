// A bot's settings, between the API's form and the text of the fields.

import type { BotSettings } from "./api";

export const WAITS = ["quietGapMs", "minAgeMs", "maxAgeMs"] as const;
export const KEPT = ["eventsDays", "attachmentsDays", "transcriptDays"] as const;

/** Waits are in seconds here. */
export type Draft = Record<(typeof WAITS | typeof KEPT)[number] | "maxSize" | "timezone", string> & {
  keepPastThinking: boolean;
};

export function draftOf({ timezone, batching, retention, keepPastThinking }: BotSettings): Draft {
  const seconds = (ms = 0) => String(ms / 1000);
  return {
    timezone: timezone ?? "",
    keepPastThinking: keepPastThinking ?? true,
    quietGapMs: seconds(batching?.quietGapMs),
    minAgeMs: seconds(batching?.minAgeMs),
    maxAgeMs: seconds(batching?.maxAgeMs),
    maxSize: String(batching?.maxSize ?? ""),
    eventsDays: String(retention?.eventsDays ?? ""),
    attachmentsDays: String(retention?.attachmentsDays ?? ""),
    transcriptDays: String(retention?.transcriptDays ?? ""),
  };
}

function settingsOf(draft: Draft): BotSettings {
  const ms = (seconds: string) => Math.round(Number(seconds) * 1000);
  const days = (text: string) => (text ? Number(text) : undefined);
  return {
    timezone: draft.timezone.trim(),
    keepPastThinking: draft.keepPastThinking,
    batching: {
      quietGapMs: ms(draft.quietGapMs),
      minAgeMs: ms(draft.minAgeMs),
      maxAgeMs: ms(draft.maxAgeMs),
      maxSize: Number(draft.maxSize),
    },
    retention: {
      eventsDays: days(draft.eventsDays),
      attachmentsDays: days(draft.attachmentsDays),
      transcriptDays: days(draft.transcriptDays),
    },
  };
}

/** Only what was edited, so that defaults stay defaults and a change made elsewhere meanwhile stays too. */
export function changesOf(before: Draft, after: Draft): BotSettings {
  const old: Record<string, unknown> = settingsOf(before);
  return Object.fromEntries(
    Object.entries(settingsOf(after)).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(old[key])),
  );
}

export function keepsLess(before: Draft, after: Draft): boolean {
  return KEPT.some((kind) => Number(after[kind] || Infinity) < Number(before[kind] || Infinity));
}
