import { useState } from "preact/hooks";
import type { Schemas } from "../api/types";
import { MAIN } from "../app/conversation";
import { SettingNames } from "../app/SettingNames";
import { useMessages } from "../i18n";
import { Whose } from "./ConversationLink";
import { HostText } from "./HostText";
import { Time } from "./Time";
import { Cures } from "./Troubles";

/** Folded away, since these are over. One that is not has its alarm too. */
export function Lapses({ bot, lapses }: { bot: string; lapses: Schemas["Lapse"][] }) {
  const m = useMessages().bot;
  const [isOpen, setOpen] = useState(false);
  if (lapses.length === 0) return null;
  return (
    <details class="lapses muted" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <small>{m.lapses(lapses.length)}</small>
      </summary>
      {lapses.map(({ ts, message, conversation }) => (
        <p key={`${conversation} ${message}`}>
          <small>
            <Time ms={ts} />{" "}
            <SettingNames>
              <HostText text={message} />
            </SettingNames>{" "}
            {isOpen && conversation !== MAIN && (
              <>
                · <Whose bot={bot} id={conversation} />
              </>
            )}
          </small>
        </p>
      ))}
      <small>
        <Cures bot={bot} cure="log" />
      </small>
    </details>
  );
}
