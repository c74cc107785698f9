import { useState } from "preact/hooks";
import type { BotSummary } from "../api/types";
import { useMessages } from "../i18n";
import { useAction } from "../lib/useAction";
import { BotState } from "../ui/BotState";
import { Icon } from "../ui/Icon";
import { ErrorNotice } from "../ui/Notice";
import { PAGES, type Page } from "./pages";
import { Preferences } from "./Preferences";
import { href } from "./route";
import { signOut } from "./session";

interface Props {
  version: string;
  bots: BotSummary[];
  bot?: BotSummary;
  page?: Page;
}

/** On a narrow screen it is a top bar, with all but the pages behind a menu button. */
export function Sidebar({ version, bots, bot, page }: Props) {
  const m = useMessages();
  const [open, setOpen] = useState(false);
  const leaving = useAction();
  const target = bot ?? bots[0];

  return (
    <header class="sidebar">
      <div class="brand">
        <img src="/icon.svg" alt="" width="24" height="24" />
        <strong>Insula</strong>
        <small>{version}</small>
      </div>
      <nav class="pages" aria-label={m.shell.pages}>
        {target &&
          PAGES.map(({ id, icon, title }) => (
            <a key={id} href={href(target.name, id)} aria-current={id === page?.id ? "page" : undefined}>
              <Icon name={icon} />
              {title(m)}
            </a>
          ))}
      </nav>
      <button class="menu-button" aria-label={m.shell.menu} aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="menu" />
      </button>
      <div class={open ? "menu open" : "menu"}>
        <nav aria-label={m.shell.bots}>
          <p class="caption">{m.shell.bots}</p>
          {bots.map((each) => (
            <a
              key={each.name}
              href={href(each.name, (page ?? PAGES[0]).id)}
              aria-current={each === bot}
              onClick={() => setOpen(false)}
            >
              <span class="clip">{each.name}</span> <BotState bot={each} brief />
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
