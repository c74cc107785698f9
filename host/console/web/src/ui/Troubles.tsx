import { Fragment } from "preact";
import type { BotSummary, Schemas } from "../api/types";
import { MAIN } from "../app/conversation";
import { hostHref, href } from "../app/route";
import { SettingNames } from "../app/SettingNames";
import { useMessages } from "../i18n";
import { Whose } from "./ConversationLink";
import { HostText } from "./HostText";
import { Notice } from "./Notice";
import { Time } from "./Time";

/** The bot still works under these. */
const WARNINGS: Schemas["AlarmKind"][] = ["budget-warning", "slow", "flood", "unanswered"];
/** These quote a plugin, whose settings are its own. */
const OF_PLUGINS: Schemas["AlarmKind"][] = ["parked", "persona"];

type Calls = Pick<BotSummary, "name" | "alarms" | "lastError" | "retryAt" | "standIn">;

export function isTroubled({ error, lastError, standIn, alarms, troubledMounts }: BotSummary): boolean {
  return Boolean(error ?? lastError ?? standIn) || alarms.length + troubledMounts.length > 0;
}

/** All that is wrong with a bot, each with the way to where it is mended. */
export function Troubles({ bot }: { bot: BotSummary }) {
  const m = useMessages().bot;
  return (
    <>
      {bot.error && (
        <Notice tone={bot.starting ? "info" : "bad"} title={bot.starting ? m.starting : m.cannotStart(bot.name)}>
          <HostText text={bot.error} />
          <div>
            <small>
              <Cures bot={bot.name} cure="log" />
            </small>
          </div>
        </Notice>
      )}
      <Alarms bot={bot} />
      {bot.troubledMounts.map((id) => (
        <Notice key={id} tone="warn">
          <a href={id === "persona" ? href(bot.name, "persona") : href(bot.name, "worlds", [id])}>{m.notRunning(id)}</a>
        </Notice>
      ))}
    </>
  );
}

/** A bot's alarms, and failed model calls that are no alarm yet. */
export function Alarms({ bot: { name, alarms, lastError, retryAt, standIn } }: { bot: Calls }) {
  const m = useMessages().bot;
  const toProviders = <Cures bot={name} cure="provider" />;
  return (
    <>
      {alarms.map(({ kind, cure, since, message, conversation }) => {
        const Names = OF_PLUGINS.includes(kind) ? Fragment : SettingNames;
        return (
          <Names key={`${kind} ${since} ${conversation}`}>
            <Notice tone={WARNINGS.includes(kind) ? "warn" : "bad"} title={message}>
              <small>
                {m.since} <Time ms={since} /> · <Cures bot={name} cure={cure} />
                {conversation !== MAIN && " · "}
                <Whose bot={name} id={conversation} />
              </small>
            </Notice>
          </Names>
        );
      })}
      {lastError && !alarms.some(({ message }) => message.includes(lastError)) && (
        <Notice tone="warn" title={m.callFailed}>
          <SettingNames>
            <HostText text={lastError} />
          </SettingNames>
          <div>
            <small>
              {retryAt && (
                <>
                  {m.nextTry} <Time ms={retryAt} exact /> ·{" "}
                </>
              )}
              {toProviders}
            </small>
          </div>
        </Notice>
      )}
      {standIn && (
        <Notice tone="warn" title={m.standsIn(standIn.provider)}>
          <small>{toProviders}</small>
        </Notice>
      )}
    </>
  );
}

/** Links to where something is mended. */
export function Cures({ bot, cure }: { bot: string; cure: Schemas["Cure"] }) {
  const { bot: m, pages } = useMessages();
  const providers = [pages.providers, hostHref("providers", [], { bot })];
  const own = (page: "usage" | "worlds" | "persona") => [pages[page], href(bot, page)];
  const places = {
    provider: [providers],
    price: [providers, own("usage")],
    caps: [own("usage")],
    worlds: [own("worlds")],
    persona: [own("persona")],
    prefix: [own("persona"), own("worlds"), providers],
    storage: [
      [m.storage, hostHref("diagnostics", ["storage"], { bot })],
      [pages.bots, hostHref("bots")],
    ],
    log: [[m.log, hostHref("diagnostics", ["logs"], { bot, level: "warn" })]],
  }[cure];
  return (
    <>
      {places.map(([page = "", address], index) => (
        <Fragment key={address}>
          {index > 0 && " · "}
          <a href={address}>{m.goTo(page)}</a>
        </Fragment>
      ))}
    </>
  );
}
