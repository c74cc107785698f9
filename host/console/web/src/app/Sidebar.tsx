import { useRef, useState } from "preact/hooks";
import type { BotSummary } from "../api/types";
import { useMessages } from "../i18n";
import { useAction } from "../lib/useAction";
import { Badge } from "../ui/Badge";
import { BotState } from "../ui/BotState";
import { Icon } from "../ui/Icon";
import { ErrorNotice } from "../ui/Notice";
import { BOT_PAGES, HOST_PAGES, type Page } from "./pages";
import { Preferences } from "./Preferences";
import { hostHref, href } from "./route";
import { signOut } from "./session";

interface Props {
  version: string;
  bots: BotSummary[];
  bot?: BotSummary;
  page?: string;
  /** Requests of all bots that wait for the operator. */
  waiting: number;
}

/** On a narrow screen it is a top bar, with the rest behind a menu button. */
export function Sidebar({ version, bots, bot, page, waiting }: Props) {
  const m = useMessages();
  const [open, setOpen] = useState(false);
  const leaving = useAction();
  const menuButton = useRef<HTMLButtonElement>(null);
  const close = () => {
    // The link that has the focus is about to be hidden.
    if (open) menuButton.current?.focus();
    setOpen(false);
  };
  const botPage = BOT_PAGES.find(({ id }) => id === page)?.id ?? "chat";
  const link = ({ id, icon }: Pick<Page<unknown>, "id" | "icon">, address: string) =>
    icon && (
      <a key={id} href={address} aria-current={id === page ? "page" : undefined} onClick={close}>
        <Icon name={icon} />
        {m.pages[id]}
      </a>
    );

  return (
    <header class="sidebar">
      <div class="brand">
        <img src="/icon.svg" alt="" width="24" height="24" />
        <strong>Insula</strong>
        <small>{version}</small>
      </div>
      <button
        ref={menuButton}
        class="menu-button"
        aria-label={m.shell.menu}
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        <Waiting count={waiting} />
        <Icon name="menu" />
      </button>
      <div class={open ? "menu open" : "menu"}>
        {bot && (
          <nav aria-label={m.shell.pages}>
            <p class="caption clip">{bot.name}</p>
            {BOT_PAGES.map((each) => link(each, href(bot.name, each.id)))}
          </nav>
        )}
        <nav aria-label={m.shell.host}>
          <p class="caption">{m.shell.host}</p>
          {HOST_PAGES.map((each) => link(each, hostHref(each.id)))}
        </nav>
        <nav class="bot-list" aria-label={m.shell.bots}>
          {bots.length > 0 && <p class="caption">{m.shell.switchBot}</p>}
          {bots.map((each) => (
            <a key={each.name} href={href(each.name, botPage)} aria-current={each === bot} onClick={close}>
              <span class="clip">{each.name}</span> <Waiting count={each.waiting} /> <BotState bot={each} brief />
            </a>
          ))}
        </nav>
        <Preferences />
        <ErrorNotice error={leaving.error} />
        <button onClick={() => leaving.run(signOut)}>{m.shell.signOut}</button>
      </div>
    </header>
  );
}

function Waiting({ count }: { count: number }) {
  const text = useMessages().shell.waiting(count);
  return count > 0 ? (
    <span role="img" aria-label={text} title={text}>
      <Badge tone="warn">{count}</Badge>
    </span>
  ) : null;
}
