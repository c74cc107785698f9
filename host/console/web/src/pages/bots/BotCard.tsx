import { useMemo, useState } from "preact/hooks";
import { api } from "../../api";
import type { BotSummary } from "../../api/types";
import { href } from "../../app/route";
import { useMessages } from "../../i18n";
import { number } from "../../lib/format";
import { useAction } from "../../lib/useAction";
import { BotState } from "../../ui/BotState";
import { ConfirmButton } from "../../ui/Confirm";
import { Facts } from "../../ui/Facts";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { RedLamps, useRedLamps } from "../../ui/RedLamps";
import { Troubles } from "../../ui/Troubles";
import { botApi } from "./api";
import { SettingsDialog } from "./SettingsDialog";
import { useBotsText } from "./strings";

export function BotCard({ bot, onRemoved }: { bot: BotSummary; onRemoved: (movedTo: string) => void }) {
  const m = useBotsText();
  const { common, pages, shell } = useMessages();
  const { name, provider, paused } = bot;
  const [editing, setEditing] = useState(false);
  const pausing = useAction();
  const lamps = useRedLamps(useMemo(() => [bot], [bot]));
  const chat = href(name, "chat");

  return (
    <article class="card stack tight" aria-label={name}>
      <div class="card-head">
        <h2 class="grow">{name}</h2>
        <BotState bot={bot} />
      </div>
      {provider && (
        <Facts
          items={[
            [pages.persona, bot.persona],
            [
              m.provider,
              provider.model && provider.kind !== "offline" ? `${provider.name} · ${provider.model}` : provider.name,
            ],
            [m.fallback, provider.fallback],
            [pages.worlds, number(bot.worlds)],
          ]}
        />
      )}
      {bot.waiting > 0 && (
        <Notice tone="warn">
          <a href={chat}>{shell.waiting(bot.waiting)}</a>
        </Notice>
      )}
      <Troubles bot={bot} />
      <RedLamps lamps={lamps.data ?? []} />
      <ErrorNotice error={pausing.error} />
      <div class="card-actions">
        {!bot.error && (
          <>
            <a class="button" href={chat}>
              {m.open}
            </a>
            <button
              aria-busy={pausing.busy}
              onClick={() => pausing.run(() => api.command(name, paused ? "resume" : "pause"))}
            >
              {paused ? m.resume : m.pause}
            </button>
            <button onClick={() => setEditing(true)}>{m.settings}</button>
          </>
        )}
        <ConfirmButton
          title={m.removeTitle(name)}
          confirm={common.remove}
          onConfirm={async () => onRemoved((await botApi.remove(name)).movedTo)}
        >
          <p>{m.removeHint}</p>
        </ConfirmButton>
      </div>
      {editing && <SettingsDialog bot={name} onClose={() => setEditing(false)} />}
    </article>
  );
}
