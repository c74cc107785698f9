// A bot's settings, between the API's form and the text of the fields.

import { LIMITS } from "../../api/limits";
import type { BotSettings, SettingsChange } from "./api";

export const WAITS = ["quietGapMs", "burstGapMs", "minAgeMs", "maxAgeMs"] as const;
export const KEPT = ["eventsDays", "attachmentsDays", "transcriptDays", "memoryDays", "conversationsDays"] as const;
export const GUEST_FIGURES = [
  "turnsAtOnce",
  "awakeAtOnce",
  "guestSharePercent",
  "allGuestsPercent",
  "sleepAfterSeconds",
] as const;
/** What a blank field means, where that is not for ever. */
export const USUAL_DAYS: Partial<Record<(typeof KEPT)[number], number>> = { memoryDays: LIMITS.defaults.memoryDays };

/** Waits are in seconds here, and a blank zone is the system's. */
export type Draft = Record<
  (typeof WAITS | typeof KEPT | typeof GUEST_FIGURES)[number] | "maxSize" | "timezone",
  string
> & {
  keepPastThinking: boolean;
  botSleeps: boolean;
};

export function draftOf(settings: BotSettings): Draft {
  const { timezone, followsSystemZone, batching, retention, conversations, keepPastThinking } = settings;
  const figures = GUEST_FIGURES.map((key) => [key, String(conversations[key])]);
  const waits = WAITS.map((wait) => [wait, String(batching[wait] / 1000)]);
  const days = KEPT.map((kind) => [kind, String(retention[kind] ?? "")]);
  return {
    ...(Object.fromEntries([...waits, ...days, ...figures]) as Draft),
    timezone: followsSystemZone ? "" : timezone,
    maxSize: String(batching.maxSize),
    keepPastThinking,
    botSleeps: conversations.botSleeps,
  };
}

/** The fields in which a draft differs from what is saved. */
export function editsOf(saved: Draft, draft: Draft): Partial<Draft> {
  return Object.fromEntries(Object.entries(draft).filter(([key, value]) => value !== saved[key as keyof Draft]));
}

/** Only what was edited, so that defaults stay defaults. */
export function changeOf(edits: Partial<Draft>): SettingsChange {
  const read = <T>(
    keys: readonly Exclude<keyof Draft, "keepPastThinking" | "botSleeps">[],
    parse: (text: string) => T,
  ) => Object.fromEntries(keys.flatMap((key) => (edits[key] === undefined ? [] : [[key, parse(edits[key])] as const])));
  const zone = edits.timezone?.trim();
  return {
    ...(zone === "" ? { followsSystemZone: true } : { timezone: zone }),
    keepPastThinking: edits.keepPastThinking,
    batching: { ...read(WAITS, (seconds) => Math.round(Number(seconds) * 1000)), ...read(["maxSize"], Number) },
    conversations: { ...read(GUEST_FIGURES, Number), botSleeps: edits.botSleeps },
    retention: read(KEPT, (days) => (days ? Number(days) : null)),
  };
}

export function keepsLess(before: Draft, after: Draft): boolean {
  const days = (draft: Draft, kind: (typeof KEPT)[number]) => Number(draft[kind] || (USUAL_DAYS[kind] ?? Infinity));
  return KEPT.some((kind) => days(after, kind) < days(before, kind));
}
