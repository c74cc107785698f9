import { useEffect } from "preact/hooks";
import { changes } from "./changes";

/** Refreshes the screen now and then, for what changes without the host saying so. */
export function usePolling(everyMs = 3000): void {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || changes.emit(), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
}
