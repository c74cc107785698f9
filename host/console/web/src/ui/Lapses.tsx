import type { Schemas } from "../api/types";
import { SettingNames } from "../app/SettingNames";
import { useMessages } from "../i18n";
import { HostText } from "./HostText";
import { Time } from "./Time";
import { Cures } from "./Troubles";

/** Folded away, since these are over. One that is not has its alarm too. */
export function Lapses({ bot, lapses }: { bot: string; lapses: Schemas["Lapse"][] }) {
  const m = useMessages().bot;
  if (lapses.length === 0) return null;
  return (
    <details class="lapses muted">
      <summary>
        <small>{m.lapses(lapses.length)}</small>
      </summary>
      {lapses.map(({ ts, message }) => (
        <p key={message}>
          <small>
            <Time ms={ts} />{" "}
            <SettingNames>
              <HostText text={message} />
            </SettingNames>
          </small>
        </p>
      ))}
      <small>
        <Cures bot={bot} cure="log" />
      </small>
    </details>
  );
}
