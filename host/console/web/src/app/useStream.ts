import { useEffect, useMemo, useState } from "preact/hooks";
import { followStream } from "../api/stream";
import type { StreamMessage } from "../api/types";
import { changes } from "../lib/changes";
import { emitter } from "../lib/emitter";
import { useSettled } from "../lib/useSettled";

export function useStream(bot?: string, guest?: string) {
  const stream = useMemo(() => emitter<StreamMessage>(), []);
  const [dropped, setDropped] = useState(false);
  // A connection that is back at once is not worth a banner.
  const lasts = useSettled(String(dropped));

  useEffect(() => {
    setDropped(false);
    if (!bot) return;
    return followStream(bot, guest, {
      message(message) {
        if (message.type === "changed") changes.emit();
        stream.emit(message);
      },
      connected() {
        setDropped(false);
        // The end of the round on screen may have been missed, and so may the start of another.
        stream.emit({ type: "round-ended" });
        stream.emit({ type: "lagged" });
      },
      dropped() {
        setDropped(true);
        // EventSource hides the status code; an ordinary request finds out whether the session ended.
        changes.emit();
      },
    });
  }, [bot, guest, stream]);

  return { stream, dropped: dropped && lasts };
}
