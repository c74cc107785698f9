import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";

interface Props {
  tone: "info" | "good" | "warn" | "bad";
  title?: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

const ROLES = { info: "note", good: "status", warn: "alert", bad: "alert" } as const;
const ICONS = { info: "info", good: "check", warn: "warning", bad: "warning" } as const;

export function Notice({ tone, title, action, children }: Props) {
  return (
    <div class={`notice ${tone}`} role={ROLES[tone]}>
      <Icon name={ICONS[tone]} />
      <div class="grow">
        {title && <strong>{title}</strong>}
        {children}
      </div>
      {action}
    </div>
  );
}

/** Nothing, unless there is an error. */
export function ErrorNotice({ error }: { error?: string | null }) {
  return error ? <Notice tone="bad">{error}</Notice> : null;
}
