import { useCallback, useEffect, useState } from "preact/hooks";
import type { Schemas, World } from "../../api/types";
import { theme } from "../../app/theme";
import { useMessages } from "../../i18n";
import { useWords } from "../../i18n/words";
import { useStore } from "../../lib/store";
import { useResource } from "../../lib/useResource";
import { Pending } from "../../ui/states";
import { worldApi } from "../worlds/api";
import { useWorldText } from "./strings";

// A frame's own policy cannot keep it from navigating; only ours can, and `'self'` would let it go to another World's
// hook. This narrows the host's policy, which cannot name the address that the browser uses. No policy can name an
// IPv6 address.
if (!location.host.startsWith("[")) {
  const policy = { httpEquiv: "Content-Security-Policy", content: `frame-src ${location.origin}/panels/` };
  document.head.append(Object.assign(document.createElement("meta"), policy));
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function useShownTheme(): "light" | "dark" {
  const chosen = useStore(theme);
  const [dark, setDark] = useState(systemIsDark.matches);
  useEffect(() => {
    const follow = () => setDark(systemIsDark.matches);
    systemIsDark.addEventListener("change", follow);
    return () => systemIsDark.removeEventListener("change", follow);
  }, []);
  return chosen === "system" ? (dark ? "dark" : "light") : chosen;
}

interface Props {
  bot: string;
  world: World;
  panel: Schemas["Panel"];
}

export function Panel({ bot, world, panel }: Props) {
  const m = useWorldText();
  const words = useWords();
  const { locale } = useMessages();
  const [reloads, setReloads] = useState(0);
  return (
    <div class="panel stack tight">
      <div class="deed">
        <div class="grow">
          <p class="plain">{words.label(panel.description)}</p>
          <small>{m.panelHint(world.id)}</small>
        </div>
        <button onClick={() => setReloads(reloads + 1)}>{m.reload}</button>
      </div>
      {/* A ticket is for one language, and a new instance has none of the old one's streams. */}
      <Frame key={[locale, world.digest, world.state, reloads].join()} bot={bot} world={world} panel={panel} />
    </div>
  );
}

function Frame({ bot, world: { id }, panel }: Props) {
  const shown = useShownTheme();
  const ticket = useResource(
    useCallback((signal: AbortSignal) => worldApi(bot, id).openPanel(panel.id, signal), [bot, id, panel.id]),
    { live: false },
  );
  if (!ticket.data) return <Pending resource={ticket} />;
  const address = `${ticket.data.url}?theme=${shown}`;
  // The key makes a new frame, where a new `src` would add to the browser's history.
  return <iframe key={address} title={panel.title || panel.id} sandbox="allow-scripts allow-forms" src={address} />;
}
