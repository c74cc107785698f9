import type { BotSummary } from "../api/types";
import { useMessages } from "../i18n";
import { Light } from "./Badge";

type Known = Pick<BotSummary, "error" | "paused" | "phase" | "alarms"> & { troubledMounts?: string[] };

export function BotState({ bot, brief }: { bot: Known; brief?: boolean }) {
  const m = useMessages().bot;
  const phase = bot.phase ?? "idle";
  if (bot.error) return <Light tone="bad">{m.failed}</Light>;
  // A paused bot may still be finishing its turn.
  if (bot.paused)
    return <Light tone="warn">{brief || phase === "idle" ? m.paused : `${m.paused} · ${m.phases[phase]}`}</Light>;
  if (phase === "idle" && (bot.alarms.length > 0 || bot.troubledMounts?.length))
    return <Light tone="bad">{m.needsAttention}</Light>;
  return <Light tone={phase === "idle" ? "good" : phase === "backoff" ? "warn" : "info"}>{m.phases[phase]}</Light>;
}
