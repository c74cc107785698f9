import { useEffect, useState } from "preact/hooks";
import type { StreamMessage } from "../../api/types";
import type { Emitter } from "../../lib/emitter";
import { useChatText } from "./strings";

const NOTHING = { reasoning: "", text: "" };

/** The response being written. It keeps its own state so that each piece redraws nothing else. */
export function LiveRound({ stream }: { stream: Emitter<StreamMessage> }) {
  const m = useChatText();
  const [live, setLive] = useState(NOTHING);

  useEffect(
    () =>
      stream.listen((message) => {
        if (message.type === "round-ended") setLive(NOTHING);
        else if (message.type !== "changed")
          setLive((old) => ({ ...old, [message.type]: old[message.type] + message.text }));
      }),
    [stream],
  );

  return (
    <>
      <Piece label={m.reasoning} text={live.reasoning} />
      <Piece label={m.thought} text={live.text} />
    </>
  );
}

function Piece({ label, text }: { label: string; text: string }) {
  if (!text.trim()) return null;
  return (
    <div class="live">
      <p class="caption">{label}</p>
      <p class="plain">{text.trim()}</p>
    </div>
  );
}
