import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Badge } from "../../ui/Badge";
import { Icon, type IconName } from "../../ui/Icon";
import { Time } from "../../ui/Time";
import type { CallRow, DeliveryRow, ThoughtRow } from "./timeline";
import { useChatText } from "./strings";

const GIST_LENGTH = 200;

export function Call({ row }: { row: CallRow }) {
  const m = useChatText();
  const { name, outcome } = row;
  const title = (
    <>
      <code>{name}</code> {outcome?.failed && <Badge tone="bad">{m.failed}</Badge>}
    </>
  );
  return (
    <Fold icon="tool" label={`${m.toolCall} ${name}`} title={title} gist={outcome?.text ?? m.noResult} ms={row.ms}>
      <p class="caption">{m.arguments}</p>
      <pre class="block">{row.arguments}</pre>
      <p class="caption">{m.result}</p>
      <pre class="block">{outcome?.text ?? m.noResult}</pre>
    </Fold>
  );
}

export function Delivery({ row: { events, ms } }: { row: DeliveryRow }) {
  const m = useChatText();
  const title = events[0]?.span ? m.events(events.length) : m.delivery;
  return (
    <Fold icon="event" label={title} title={title} gist={events[0]?.text ?? ""} ms={ms}>
      {events.map(({ span, text }, index) => (
        <div key={index}>
          {span && (
            <p class="caption">
              {span.source} · {span.type}
            </p>
          )}
          <pre class="block">{text}</pre>
        </div>
      ))}
    </Fold>
  );
}

export function Thought({ row: { kind, text, ms } }: { row: ThoughtRow }) {
  const title = useChatText()[kind];
  return (
    <Fold icon="thought" label={title} title={title} gist={text} ms={ms}>
      <p class="plain">{text}</p>
    </Fold>
  );
}

interface FoldProps {
  icon: IconName;
  label: string;
  title: ComponentChildren;
  gist: string;
  ms: number;
  children: ComponentChildren;
}

/** One quiet line. Its body, which can be long, enters the page only when it is opened. */
function Fold({ icon, label, title, gist, ms, children }: FoldProps) {
  const [open, setOpen] = useState(false);
  return (
    <details class="activity" aria-label={label} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name={icon} />
        <span class="activity-title">{title}</span>
        <span class="clip grow">{!open && gist.slice(0, GIST_LENGTH)}</span>
        <Time ms={ms} />
      </summary>
      {open && <div class="activity-body">{children}</div>}
    </details>
  );
}
