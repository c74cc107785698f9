import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api";
import type { BotCommand, BotStatus } from "../../api/types";
import { useConversation } from "../../app/conversation";
import { useWords } from "../../i18n/words";
import { useAction } from "../../lib/useAction";
import { Badge } from "../../ui/Badge";
import { BotState } from "../../ui/BotState";
import { Confirm } from "../../ui/Confirm";
import { Icon } from "../../ui/Icon";
import { CheckField } from "../../ui/inputs";
import { ErrorNotice } from "../../ui/Notice";
import { PageHeader } from "../../ui/PageHeader";
import { useChatText } from "./strings";

/** What heads a guest's timeline. */
export interface GuestHeading {
  title: string;
  detail: string;
  tabs: ComponentChildren;
  /** The size of its context is then not known. */
  asleep: boolean;
}

interface Props {
  bot: BotStatus;
  guest?: GuestHeading;
  /** The operator's lines that wait, which the host does not count in `behind`. */
  queuedLines: number;
  withActivity: boolean;
  onActivity: (shown: boolean) => void;
}

export function ChatHeader({ bot, guest, queuedLines, withActivity, onActivity }: Props) {
  const m = useChatText();
  const action = useAction();
  const words = useWords();
  const [asking, setAsking] = useState<"discard-pending" | "clear">();
  const conversation = useConversation();
  const command = (name: BotCommand) => action.run(() => api.command(bot.name, name, conversation));
  const queued = bot.behind + queuedLines;
  const model = bot.standIn ? m.asFallback(bot.standIn.model) : (bot.provider.model ?? bot.provider.name);
  const limit = bot.context.hardTokens;
  const tokens = m.tokens(bot.estTokens, limit);

  return (
    <>
      <PageHeader title={guest?.title ?? m.title} detail={guest?.detail ?? `${bot.name} · ${words.host(model)}`}>
        <div class="vitals">
          <span role="status" aria-label={m.phase}>
            <BotState bot={{ ...bot, asleep: guest?.asleep }} />
          </span>
          {bot.truncating && bot.phase !== "handoff" && bot.phase !== "idle" && (
            <Badge tone="info">{m.handsOffNext}</Badge>
          )}
          {bot.clearing && <Badge tone="info">{m.clearsNext}</Badge>}
          {bot.scheduleBlocked && (
            <span title={m.gatedHint}>
              <Badge>{m.gated}</Badge>
            </span>
          )}
          {!guest?.asleep && (
            <span class="row">
              {limit ? (
                <meter aria-label={m.context} value={bot.estTokens} max={limit} high={limit * 0.85} />
              ) : (
                m.context
              )}{" "}
              {tokens}
            </span>
          )}
          <span class="row">
            {m.queue} <b>{queued}</b>
            {queued > 0 && (
              <button class="link" onClick={() => setAsking("discard-pending")}>
                {m.discard}
              </button>
            )}
          </span>
          <CheckField label={m.showActivity} checked={withActivity} onChange={onActivity} />
        </div>
        <div class="row steering">
          <button onClick={() => command(bot.paused ? "resume" : "pause")}>
            <Icon name={bot.paused ? "play" : "pause"} />
            {bot.paused ? m.resume : m.pause}
          </button>
          {/* After a failure, an idle bot may have a turn that waits to be tried again. */}
          <button disabled={bot.phase === "idle" && !bot.lastError && !bot.retryAt} onClick={() => command("stop")}>
            <Icon name="stop" />
            {m.stop}
          </button>
          <button disabled={bot.truncating} title={m.handOffHint} onClick={() => command("handoff")}>
            <Icon name="handoff" />
            {m.handOff}
          </button>
          <button class="danger" onClick={() => setAsking("clear")}>
            {m.clear}
          </button>
        </div>
      </PageHeader>
      {guest?.tabs}
      <ErrorNotice error={action.error} />
      {asking && (
        <Confirm
          title={asking === "clear" ? m.clearTitle : m.discardTitle}
          confirm={asking === "clear" ? m.clear : m.discard}
          onConfirm={() => api.command(bot.name, asking, conversation)}
          onClose={() => setAsking(undefined)}
        >
          <p>{asking === "clear" ? m.clearHint : m.discardHint}</p>
        </Confirm>
      )}
    </>
  );
}
