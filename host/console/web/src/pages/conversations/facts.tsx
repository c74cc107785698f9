import type { Conversation } from "../../api/types";
import { MAIN } from "../../app/conversation";
import { money } from "../../lib/format";
import { BotState } from "../../ui/BotState";
import { useMessages } from "../../i18n";
import { Light } from "../../ui/Badge";
import { useConversationsText } from "./strings";

export function costOf({ cost }: Conversation): string {
  return cost.map(({ amount, currency }) => money(amount, currency)).join(" + ") || "–";
}

export function useNameOf(): (conversation: Pick<Conversation, "id" | "name">) => string {
  const m = useConversationsText();
  return ({ id, name }) => (id === MAIN ? m.yours : name || id);
}

export function Presence({ conversation: { awake, activity, paused } }: { conversation: Conversation }) {
  const m = useConversationsText();
  const words = useMessages().bot;
  if (awake && activity && activity !== "idle") return <BotState bot={{ paused, phase: activity, alarms: [] }} />;
  const state = awake ? m.awake : words.asleep;
  return (
    <Light tone={paused ? "warn" : awake ? "good" : "neutral"}>{paused ? `${words.paused} · ${state}` : state}</Light>
  );
}
