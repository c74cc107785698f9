import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";

interface Props {
  tone: "info" | "warn" | "bad";
  title?: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone, title, action, children }: Props) {
  return (
    <div class={`notice ${tone}`} role={tone === "info" ? "note" : "alert"}>
      <Icon name={tone === "info" ? "info" : "warning"} />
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
