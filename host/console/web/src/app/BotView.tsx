import type { ComponentChildren } from "preact";
import { useCallback } from "preact/hooks";
import { api } from "../api";
import { useMessages } from "../i18n";
import { useResource } from "../lib/useResource";
import { Hint } from "../ui/Hint";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Pending } from "../ui/states";
import { Time } from "../ui/Time";
import { Approvals } from "./Approvals";
import type { PageProps } from "./pages";
import { useStream } from "./useStream";

interface Props {
  name: string;
  children: (live: Pick<PageProps, "bot" | "stream">) => ComponentChildren;
}

/** What all pages of a bot share: its status, its stream and its banners. */
export function BotView({ name, children }: Props) {
  const m = useMessages();
  const status = useResource(useCallback((signal: AbortSignal) => api.status(name, signal), [name]));
  const { stream, dropped } = useStream(name);
  const bot = status.data;
  if (!bot) return <Pending resource={status} />;
  const { lastError } = bot;

  return (
    <>
      <Approvals bot={name} approvals={bot.approvals} />
      {dropped ? <Notice tone="warn">{m.bot.disconnected}</Notice> : <ErrorNotice error={status.error} />}
      {bot.alarms.map((alarm) => (
        <Notice key={`${alarm.kind} ${alarm.since}`} tone="bad" title={alarm.message}>
          <small>
            {alarm.kind} · {m.bot.since} <Time ms={alarm.since} />
          </small>
        </Notice>
      ))}
      {lastError && !bot.alarms.some((alarm) => alarm.message.includes(lastError)) && (
        <Notice tone="warn" title={m.bot.callFailed}>
          {lastError}
        </Notice>
      )}
      {!bot.provider.kind && !bot.alarms.some((alarm) => alarm.kind === "provider") && (
        <Notice tone="bad">
          <Hint text={m.bot.noProvider(bot.provider.name)} />
        </Notice>
      )}
      {bot.provider.kind === "offline" && (
        <Notice tone="info">
          <Hint text={m.bot.offline} />
        </Notice>
      )}
      {children({ bot, stream })}
    </>
  );
}
