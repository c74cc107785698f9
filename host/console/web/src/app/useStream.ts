import { useEffect, useState } from "preact/hooks";
import { followStream } from "../api/stream";
import type { StreamMessage } from "../api/types";
import { changes } from "../lib/changes";
import { emitter } from "../lib/emitter";

export function useStream(bot: string) {
  const [stream] = useState(() => emitter<StreamMessage>());
  const [dropped, setDropped] = useState(false);

  useEffect(
    () =>
      followStream(bot, {
        message(message) {
          if (message.type === "changed") changes.emit();
          stream.emit(message);
        },
        connected() {
          setDropped(false);
          // The end of the round on screen may have been missed.
          stream.emit({ type: "round-ended" });
        },
        dropped() {
          setDropped(true);
          // EventSource hides the status code; an ordinary request finds out whether the session ended.
          changes.emit();
        },
      }),
    [bot, stream],
  );

  return { stream, dropped };
}
