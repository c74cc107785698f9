import type { BotSummary } from "../api/types";
import { useMessages } from "../i18n";
import { Light } from "./Badge";

type Known = Pick<BotSummary, "error" | "paused" | "phase" | "alarms" | "retryAt"> & {
  troubledMounts?: string[];
  starting?: boolean;
  asleep?: boolean;
};

export function BotState({ bot, brief }: { bot: Known; brief?: boolean }) {
  const m = useMessages().bot;
  const phase = bot.retryAt && !bot.paused ? "backoff" : (bot.phase ?? "idle");
  if (bot.starting) return <Light tone="info">{m.starting}</Light>;
  if (bot.error) return <Light tone="bad">{m.failed}</Light>;
  // A paused bot may still be finishing its turn.
  if (bot.paused)
    return <Light tone="warn">{brief || phase === "idle" ? m.paused : `${m.paused} · ${m.phases[phase]}`}</Light>;
  if (bot.alarms.some(({ kind }) => kind === "slow")) return <Light tone="warn">{m.slow}</Light>;
  if (phase === "idle" && (bot.alarms.length > 0 || bot.troubledMounts?.length))
    return <Light tone="bad">{m.needsAttention}</Light>;
  if (bot.asleep) return <Light>{m.asleep}</Light>;
  return <Light tone={phase === "idle" ? "good" : phase === "backoff" ? "warn" : "info"}>{m.phases[phase]}</Light>;
}
