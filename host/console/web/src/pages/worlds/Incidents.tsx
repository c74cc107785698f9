import type { Incident } from "../../api/types";
import { useMessages } from "../../i18n";
import { Badge } from "../../ui/Badge";
import { Exact } from "../../ui/Exact";
import { Time } from "../../ui/Time";

export function Incidents({ incidents }: { incidents: Incident[] }) {
  const m = useMessages().worlds;
  return (
    <ul class="incidents bare stack tight" aria-label={m.incidents} tabIndex={0}>
      {incidents.map(({ kind, message, count, ts }) => (
        <li key={`${kind} ${message}`}>
          <Badge tone={kind === "denial" ? "bad" : "info"}>{m.incidentKinds[kind]}</Badge> <Exact text={message} />{" "}
          <small>
            {m.times(count)} · <Time ms={ts} />
          </small>
        </li>
      ))}
    </ul>
  );
}
