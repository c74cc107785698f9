import type { BotStatus } from "../api/types";
import { useMessages } from "../i18n";
import { Hint } from "../ui/Hint";
import { Lapses } from "../ui/Lapses";
import { Notice } from "../ui/Notice";
import { RedLamps, redLampsIn } from "../ui/RedLamps";
import { Alarms } from "../ui/Troubles";
import { hostHref } from "./route";

/** Here one would wonder what became of a message. A red lamp may tell, as when a chat World asks who the owner is. */
const WITH_LAMPS = ["chat", "conversations"];

/** What keeps a bot from working, above each of its pages. */
export function Banners({ bot, page }: { bot: BotStatus; page: string }) {
  const { name, alarms, lapses, provider } = bot;
  const { bot: m, pages } = useMessages();
  const linkTo = (page: string, text: string) => (
    <a class="button" href={hostHref(page, [], { bot: name })}>
      {text}
    </a>
  );
  return (
    <>
      <Alarms bot={bot} />
      {WITH_LAMPS.includes(page) && <RedLamps lamps={redLampsIn(name, bot.worlds)} />}
      <Lapses bot={name} lapses={lapses} />
      {!provider.kind && !alarms.some(({ kind }) => kind === "provider") && (
        <Notice tone="bad" action={linkTo("providers", pages.providers)}>
          {m.noProvider(provider.name)}
        </Notice>
      )}
      {provider.kind === "offline" && (
        <Notice tone="info" action={linkTo("welcome", m.connect)}>
          <Hint text={m.offline} />
        </Notice>
      )}
    </>
  );
}
