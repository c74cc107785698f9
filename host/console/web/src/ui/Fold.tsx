import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon, type IconName } from "./Icon";
import { Time } from "./Time";
import "./timeline-kit.css";

const GIST_LENGTH = 200;

interface Props {
  icon: IconName;
  /** Sets the colour. */
  kind?: "event" | "call" | "thought" | "fork";
  label: string;
  /** The label by default. */
  title?: ComponentChildren;
  gist: string;
  ms?: number | null;
  children: ComponentChildren;
}

/** One quiet line. Its body, which can be long, enters the page only when it is opened. */
export function Fold({ icon, kind, label, title = label, gist, ms, children }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <details class="fold" data-kind={kind} aria-label={label} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name={icon} />
        <span class="fold-title">{title}</span>
        <span class="clip grow">{!open && gist.slice(0, GIST_LENGTH)}</span>
        {ms && <Time ms={ms} />}
      </summary>
      {open && <div class="fold-body">{children}</div>}
    </details>
  );
}
