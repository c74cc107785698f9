import type { ComponentChildren } from "preact";
import { HostText } from "./HostText";
import { Icon } from "./Icon";

interface Props {
  tone: "info" | "good" | "warn" | "bad";
  title?: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

const ROLES = { info: "note", good: "status", warn: "alert", bad: "alert" } as const;
const ICONS = { info: "info", good: "check", warn: "warning", bad: "warning" } as const;

/** A title, and a body that is only text, may be the host's words. */
export function Notice({ tone, title, action, children }: Props) {
  return (
    <div class={`notice ${tone}`} role={ROLES[tone]}>
      <Icon name={ICONS[tone]} />
      <div class="grow">
        {title && (
          <strong>
            <HostText text={title} />
          </strong>
        )}
        {typeof children === "string" ? <HostText text={children} /> : children}
      </div>
      {action}
    </div>
  );
}

/** Nothing, unless there is an error. */
export function ErrorNotice({ error }: { error?: string | null }) {
  return error ? <Notice tone="bad">{error}</Notice> : null;
}
