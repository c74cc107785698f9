import type { Incident } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Exact } from "../../ui/Exact";
import { Time } from "../../ui/Time";
import { useWorldsText } from "./strings";

export function Incidents({ incidents }: { incidents: Incident[] }) {
  const m = useWorldsText();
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
