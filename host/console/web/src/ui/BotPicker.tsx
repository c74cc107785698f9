import type { BotSummary } from "../api/types";
import type { HostPageProps } from "../app/page-props";
import { setQuery } from "../app/route";
import { useMessages } from "../i18n";
import { Filter } from "./Toolbar";

/** The running bot that a page of the host acts for: the one in the address, or else the one looked at last. */
export function pickedBot({ bots, current, query }: HostPageProps): BotSummary | undefined {
  const running = bots.filter(({ error }) => !error);
  const named = (wanted?: string | null) => running.find(({ name }) => name === wanted);
  return named(query.get("bot")) ?? named(current?.name) ?? running[0];
}

export function BotPicker(props: HostPageProps) {
  const { bot: label } = useMessages().common;
  const names = props.bots.filter(({ error }) => !error).map(({ name }) => name);
  if (names.length < 2) return null;
  return (
    <Filter
      label={label}
      value={pickedBot(props)?.name ?? ""}
      options={names.map((name) => [name, `${label}: ${name}`])}
      onChange={(bot) => setQuery({ bot, conversation: "" })}
    />
  );
}
