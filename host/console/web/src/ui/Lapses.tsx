import type { Schemas } from "../api/types";
import { useMessages } from "../i18n";
import { HostText } from "./HostText";
import { Time } from "./Time";

/** Folded away, since these are over. One that is not has its alarm too. */
export function Lapses({ lapses }: { lapses: Schemas["Lapse"][] }) {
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
            <Time ms={ts} /> <HostText text={message} />
          </small>
        </p>
      ))}
    </details>
  );
}
