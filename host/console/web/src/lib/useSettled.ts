import { useEffect, useState } from "preact/hooks";

const SETTLE_MS = 600;

/** False for a moment whenever `subject` is new, so that a click meant for something else approves nothing. */
export function useSettled(subject: string): boolean {
  const [settled, setSettled] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSettled(subject), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [subject]);
  return settled === subject;
}
