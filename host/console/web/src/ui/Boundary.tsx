import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { useMessages } from "../i18n";
import { messageOf } from "../lib/errors";
import { Notice } from "./Notice";

/** Keeps a fault in one page from taking the navigation with it. */
export function Boundary({ children }: { children: ComponentChildren }) {
  const m = useMessages();
  const [error, reset] = useErrorBoundary((caught) => console.error(caught)) as [unknown, () => void];
  if (!error) return <>{children}</>;
  return (
    <Notice tone="bad" title={m.common.crashed} action={<button onClick={reset}>{m.common.retry}</button>}>
      {messageOf(error)}
    </Notice>
  );
}
