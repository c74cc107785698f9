import type { ComponentChildren } from "preact";
import { useMessages } from "../i18n";
import type { Resource } from "../lib/useResource";
import { Hint } from "./Hint";
import { Notice } from "./Notice";

export function Loading({ label }: { label?: string }) {
  const m = useMessages();
  return (
    <p class="loading" role="status">
      {label ?? m.common.loading}
    </p>
  );
}

export function Empty({ title, hint, children }: { title: string; hint?: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {hint && (
        <p>
          <Hint text={hint} />
        </p>
      )}
      {children}
    </div>
  );
}

/** A resource's error with a way to retry, or a spinner until its first answer. Otherwise nothing. */
export function Pending({ resource, label, title }: { resource: Resource<unknown>; label?: string; title?: string }) {
  const m = useMessages();
  if (!resource.error) return resource.data === undefined ? <Loading label={label} /> : null;
  return (
    <Notice
      tone="bad"
      title={title}
      action={
        <button type="button" onClick={resource.retry}>
          {m.common.retry}
        </button>
      }
    >
      {resource.error}
    </Notice>
  );
}
