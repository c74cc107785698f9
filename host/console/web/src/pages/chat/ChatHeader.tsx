import { useState } from "preact/hooks";
import { api } from "../../api";
import type { BotCommand, BotStatus } from "../../api/types";
import { useAction } from "../../lib/useAction";
import { BotState } from "../../ui/BotState";
import { Icon } from "../../ui/Icon";
import { ErrorNotice } from "../../ui/Notice";
import { PageHeader } from "../../ui/PageHeader";
import { DiscardDialog } from "./DiscardDialog";
import { useChatText } from "./strings";

interface Props {
  bot: BotStatus;
  /** The operator's lines that wait, which the host does not count in `behind`. */
  queuedLines: number;
  withActivity: boolean;
  onActivity: (shown: boolean) => void;
}

export function ChatHeader({ bot, queuedLines, withActivity, onActivity }: Props) {
  const m = useChatText();
  const action = useAction();
  const [discarding, setDiscarding] = useState(false);
  const command = (name: BotCommand) => action.run(() => api.command(bot.name, name));
  const queued = bot.behind + queuedLines;
  const limit = bot.context.hardTokens;
  const tokens = m.tokens(bot.estTokens, limit);

  return (
    <>
      <PageHeader title={m.title} detail={`${bot.name} · ${bot.provider.model ?? bot.provider.name}`}>
        <div class="vitals">
          <span role="status" aria-label={m.phase}>
            <BotState bot={bot} />
          </span>
          <span class="row">
            {limit ? <meter aria-label={m.context} value={bot.estTokens} max={limit} high={limit * 0.85} /> : m.context}{" "}
            {tokens}
          </span>
          <span class="row">
            {m.queue} <b>{queued}</b>
            {queued > 0 && (
              <button class="link" onClick={() => setDiscarding(true)}>
                {m.discard}
              </button>
            )}
          </span>
          <label class="row">
            <input
              type="checkbox"
              checked={withActivity}
              onChange={(event) => onActivity(event.currentTarget.checked)}
            />
            {m.showActivity}
          </label>
        </div>
        <div class="row steering">
          <button onClick={() => command(bot.paused ? "resume" : "pause")}>
            <Icon name={bot.paused ? "play" : "pause"} />
            {bot.paused ? m.resume : m.pause}
          </button>
          <button disabled={bot.phase === "idle"} onClick={() => command("stop")}>
            <Icon name="stop" />
            {m.stop}
          </button>
          <button disabled={bot.truncating} title={m.handOffHint} onClick={() => command("handoff")}>
            <Icon name="handoff" />
            {m.handOff}
          </button>
        </div>
      </PageHeader>
      <ErrorNotice error={action.error} />
      {discarding && <DiscardDialog bot={bot.name} onClose={() => setDiscarding(false)} />}
    </>
  );
}
