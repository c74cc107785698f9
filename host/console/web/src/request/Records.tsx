import { useState } from "preact/hooks";
import type { TranscriptRecord } from "../api/types";
import { Attachments } from "../ui/Attachments";
import { Fold } from "../ui/Fold";
import { LongText } from "../ui/LongText";
import { useRequestText } from "./strings";

const FIRST_SHOWN = 12;
const STEP = 200;

/** A model's context, of which the end is shown first. */
export function Records({ bot, records }: { bot: string; records: TranscriptRecord[] }) {
  const m = useRequestText();
  const [from, setFrom] = useState(Math.max(0, records.length - FIRST_SHOWN));
  return (
    <div>
      {from > 0 && (
        <button class="link" onClick={() => setFrom(Math.max(0, from - STEP))}>
          {m.earlier(from)}
        </button>
      )}
      {records.slice(from).map((record, index) => (
        <Record key={from + index} bot={bot} record={record} />
      ))}
    </div>
  );
}

function Record({ bot, record: { item, blobs, head, ts, events } }: { bot: string; record: TranscriptRecord }) {
  const m = useRequestText();
  const text = item.type === "call" ? item.arguments : item.text;

  function name() {
    switch (item.type) {
      case "message":
        return m.roles[item.role];
      case "reasoning":
        return m.reasoning;
      case "call":
        return m.callOf(item.name);
      case "result":
        return item.failed ? m.failedResult : m.result;
    }
  }

  const isOfTool = item.type === "call" || item.type === "result";
  const look = events?.length
    ? ({ icon: "event", kind: "event" } as const)
    : isOfTool
      ? ({ icon: "tool", kind: "call" } as const)
      : ({ icon: item.type === "reasoning" ? "thought" : "chat" } as const);
  return (
    <Fold {...look} label={head ? `${name()} (${m.head})` : name()} gist={text} ms={ts}>
      <LongText text={text} />
      <Attachments bot={bot} blobs={blobs} />
    </Fold>
  );
}
