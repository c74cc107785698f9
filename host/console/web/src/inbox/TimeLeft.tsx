import { useEffect, useState } from "preact/hooks";
import { duration } from "../lib/format";

/** A countdown in the last hour, and a round figure before it. */
function worded(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds >= 3600 ? duration(ms) : `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export function TimeLeft({ until, words }: { until: number; words: (time: string) => string }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <small role="timer">{words(worded(until - now))}</small>;
}
