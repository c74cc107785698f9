import type { Incident } from "../../api/types";
import { useWords } from "../../i18n/words";
import { Badge } from "../../ui/Badge";
import { Exact } from "../../ui/Exact";
import { Time } from "../../ui/Time";
import { useWorldText } from "./strings";

export function Incidents({ incidents }: { incidents: Incident[] }) {
  const m = useWorldText();
  const words = useWords();
  if (incidents.length === 0) return <p class="muted">{m.noIncidents}</p>;
  return (
    <ul class="incidents bare card stack tight" aria-label={m.incidents}>
      {incidents.map(({ kind, message, count, ts }) => (
        <li key={`${kind} ${message}`}>
          <Badge tone={kind === "denial" ? "bad" : "info"}>{m.incidentKinds[kind]}</Badge>{" "}
          <Exact text={words.host(message)} />{" "}
          <small>
            {m.times(count)} · <Time ms={ts} />
          </small>
        </li>
      ))}
    </ul>
  );
}
