import type { BotSummary, Schemas } from "../api/types";
import { hostHref, href } from "../app/route";
import { useMessages } from "../i18n";
import { Notice } from "./Notice";
import { Time } from "./Time";

/** The bot still works under these. */
const WARNINGS: Schemas["AlarmKind"][] = ["budget-warning", "slow", "flood", "unanswered"];

export function isTroubled({ error, alarms, troubledMounts }: BotSummary): boolean {
  return Boolean(error) || alarms.length + troubledMounts.length > 0;
}

/** All that is wrong with a bot, each with the way to where it is mended. */
export function Troubles({ bot }: { bot: BotSummary }) {
  const m = useMessages().bot;
  return (
    <>
      {bot.error && (
        <Notice tone={bot.starting ? "info" : "bad"} title={bot.starting ? m.starting : m.cannotStart(bot.name)}>
          {bot.error}
        </Notice>
      )}
      <Alarms bot={bot.name} alarms={bot.alarms} />
      {bot.troubledMounts.map((id) => (
        <Notice key={id} tone="warn">
          <a href={id === "persona" ? href(bot.name, "persona") : href(bot.name, "worlds", [id])}>{m.notRunning(id)}</a>
        </Notice>
      ))}
    </>
  );
}

export function Alarms({ bot, alarms }: { bot: string; alarms: Schemas["Alarm"][] }) {
  const { bot: m, pages } = useMessages();
  const remedies: Partial<Record<Schemas["AlarmKind"], [string, string]>> = {
    provider: [pages.providers, hostHref("providers", [], { bot })],
    slow: [pages.providers, hostHref("providers", [], { bot })],
    flood: [pages.worlds, href(bot, "worlds")],
    "budget-warning": [pages.usage, href(bot, "usage")],
    budget: [pages.usage, href(bot, "usage")],
    persona: [pages.persona, href(bot, "persona")],
    "tool-clash": [pages.worlds, href(bot, "worlds")],
  };
  return (
    <>
      {alarms.map(({ kind, since, message }) => {
        const [page, address] = remedies[kind] ?? [m.log, hostHref("diagnostics", ["logs"], { bot, level: "warn" })];
        return (
          <Notice key={`${kind} ${since}`} tone={WARNINGS.includes(kind) ? "warn" : "bad"} title={message}>
            <small>
              {m.since} <Time ms={since} /> · <a href={address}>{m.goTo(page)}</a>
            </small>
          </Notice>
        );
      })}
    </>
  );
}
