import type { TranscriptEntry, TranscriptRecord } from "../../api/types";
import type { Attempt } from "../../request/ledger";
import { isOperators, type CallRow, type DeliveryRow, type Row, type ThoughtRow } from "./rows";

const FRAME_TOOL = "external_event_frame";

/**
 * What the main session took in and did. `attempts` has the ledger's rows by round,
 * and `inBubbles` the cursors of the events that are on screen already.
 */
export function transcriptRows(
  entries: TranscriptEntry[],
  attempts: Map<number, Attempt>,
  inBubbles: Set<number>,
): Row[] {
  const rows: Row[] = [];
  // Some providers reuse call ids, so a result belongs to the latest call with its id.
  const calls = new Map<string, CallRow>();
  let response: { round: number; began: number; ms: number; text?: ThoughtRow } | undefined;
  let previous = -Infinity;

  for (const { id, ts, round, carried, boundary, record, replyTo } of entries) {
    if (carried) continue;
    if (record?.maker && round && round !== response?.round) {
      // A round is stored once its calls have run. The ledger knows when the model wrote it.
      const attempt = attempts.get(round);
      response = { round, began: attempt?.ts ?? previous, ms: attempt ? attempt.ts + attempt.elapsedMs : ts };
      rows.push({ kind: "round", key: `r${round}`, ms: attempt?.ts ?? ts, round, fork: false, attempt });
    }
    previous = ts;
    const written = record?.maker ? response : undefined;
    const at = { key: `t${id}`, ms: Math.min(written?.ms ?? ts, ts) };
    if (boundary === "handoff" || boundary === "clear") rows.push({ ...at, kind: boundary });
    if (!record) continue;

    const { item, blobs } = record;
    const answered = item.type === "result" ? calls.get(item.callId) : undefined;
    if (item.type === "call") {
      const span: CallRow["span"] = [written?.began ?? ts, ts];
      const call: CallRow = { ...at, kind: "call", name: item.name, arguments: item.arguments, span };
      calls.set(item.id, call);
      if (item.name !== FRAME_TOOL) rows.push(call);
    } else if (answered && answered.name !== FRAME_TOOL) {
      answered.result = record;
    } else if (record.events?.length) {
      const events = outsideEvents(record, item.text, inBubbles);
      // A bubble's images are on screen with it.
      const others = events.length === record.events.length ? blobs : [];
      const last = rows.at(-1);
      // One batch makes two records: its internal events, and its external ones.
      if (last?.kind === "delivery" && last.ms === ts) {
        last.events.push(...events);
        last.blobs = [...(last.blobs ?? []), ...(others ?? [])];
      } else if (events.length > 0) rows.push({ ...at, kind: "delivery", events, blobs: others });
    } else if (item.type === "result") {
      if (answered) rows.push({ ...at, kind: "delivery", events: [{ text: item.text }], blobs });
    } else if (item.type === "reasoning") {
      rows.push({ ...at, kind: "reasoning", text: item.text });
    } else if (item.role === "assistant") {
      // A response's text counts as one, also when calls stand between its parts.
      if (written?.text) written.text.text += item.text;
      else {
        const text: ThoughtRow = { ...at, kind: "thought", text: item.text, replyTo };
        if (written) written.text = text;
        rows.push(text);
      }
    }
  }
  return rows.filter((row) => !("text" in row) || row.text.trim() !== "");
}

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Leaves out the lines of the operator and of a guest, which are on screen already. */
function outsideEvents(record: TranscriptRecord, text: string, inBubbles: Set<number>): DeliveryRow["events"] {
  const spans = (record.events ?? []).filter((span) => !isOperators(span) && !inBubbles.has(span.cursor));
  if (spans.length === 0) return [];
  // Spans count UTF-8 bytes, and strings are indexed in UTF-16.
  const bytes = encoder.encode(text);
  return spans.map((span) => ({ span, text: decoder.decode(bytes.subarray(span.start, span.start + span.len)) }));
}
