// Asking for a guest's status would wake it, so that of a sleeping one is made from what the store has.

import { api } from "../../api";
import { conversationApi } from "../../api/conversations";
import type { BotStatus, Conversation } from "../../api/types";

/** Of a sleeper's queue, no more is counted. */
const MOST_COUNTED = 100;

interface Seen {
  /** Absent while it sleeps. */
  status?: BotStatus;
  waiting: number;
}

export async function lookAt(bot: string, conversation: string, signal: AbortSignal): Promise<Seen> {
  // Asked afresh, since the change that led here may have been its falling asleep.
  const { awake } = await conversationApi(bot).get(conversation, signal);
  if (awake) {
    const status = await api.status(bot, signal, conversation);
    return { status, waiting: status.behind };
  }
  const queue = { conversation, delivery: "pending", origin: "external", limit: MOST_COUNTED } as const;
  return { waiting: (await api.events(bot, queue, signal)).events.length };
}

/** The status that a guest's timeline shows. What belongs to the whole bot is always that of `bot`. */
export function statusOf(bot: BotStatus, { activity, paused }: Conversation, seen?: Seen): BotStatus {
  const own = seen?.status;
  return {
    ...bot,
    paused,
    phase: own?.phase ?? activity ?? "idle",
    behind: seen?.waiting ?? 0,
    estTokens: own?.estTokens ?? 0,
    truncating: own?.truncating ?? false,
    clearing: own?.clearing ?? false,
    scheduleBlocked: own?.scheduleBlocked ?? false,
    alarms: own?.alarms ?? [],
    call: own?.call,
    lastTurn: own?.lastTurn,
    lastError: own?.lastError,
    retryAt: own?.retryAt,
  };
}
