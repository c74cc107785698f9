import type { BotEvent, EventSpan, ToolOutcome, TranscriptEntry, TranscriptRecord } from "../../api/types";
import type { Loaded } from "./history";

export const TERMINAL = "terminal";
const OPERATOR_LINE = "terminal.line";
const BOT_REPLY = "terminal.reply";
const SEND_TOOL = "terminal_send";
const FRAME_TOOL = "external_event_frame";

type At = { key: string; ms: number };
export type MessageRow = At & { kind: "message"; fromOperator: boolean; event: BotEvent };
export type CallRow = At & { kind: "call"; name: string; arguments: string; outcome?: ToolOutcome };
export type DeliveryRow = At & { kind: "delivery"; events: { span?: EventSpan; text: string }[] };
export type ThoughtRow = At & { kind: "thought" | "reasoning"; text: string };
export type Row = MessageRow | CallRow | DeliveryRow | ThoughtRow | (At & { kind: "handoff" | "clear" });

export interface Timeline {
  rows: Row[];
  hasOlder: boolean;
}

/** Merges conversation and activity by time, back to the point up to which both are loaded. */
export function timeline({ lines, entries }: Loaded, withActivity: boolean): Timeline {
  const linesFrom = lines.hasOlder && lines.items[0] ? Date.parse(lines.items[0].ts) : -Infinity;
  const entriesFrom = withActivity && entries.hasOlder && entries.items[0] ? entries.items[0].ts : -Infinity;
  const from = Math.max(linesFrom, entriesFrom);

  const rows = merge(messages(lines.items), withActivity ? activity(entries.items) : []);
  return { rows: rows.filter(({ ms }) => ms >= from), hasOlder: from > -Infinity };
}

/** Unlike a sort, this keeps each list's own order when the clock was set back. */
function merge(said: MessageRow[], done: Row[]): Row[] {
  const rows: Row[] = [];
  let next = 0;
  for (const message of said) {
    // Within one millisecond, a line comes before what it caused, and a reply after what led to it.
    const until = message.fromOperator ? message.ms - 1 : message.ms;
    for (let row = done[next]; row && row.ms <= until; row = done[++next]) rows.push(row);
    rows.push(message);
  }
  return rows.concat(done.slice(next));
}

function messages(events: BotEvent[]): MessageRow[] {
  return events
    .filter(({ type }) => type === OPERATOR_LINE || type === BOT_REPLY)
    .map((event) => ({
      kind: "message",
      key: `e${event.cursor}`,
      ms: Date.parse(event.ts),
      fromOperator: event.type === OPERATOR_LINE,
      event,
    }));
}

function activity(entries: TranscriptEntry[]): Row[] {
  const rows: Row[] = [];
  // Some providers reuse call ids, so a result belongs to the latest call with its id.
  const calls = new Map<string, CallRow>();

  for (const { id, ts, carried, boundary, record } of entries) {
    if (carried) continue;
    const at = { key: `t${id}`, ms: ts };
    if (boundary === "handoff" || boundary === "clear") rows.push({ ...at, kind: boundary });
    if (!record) continue;

    const { item } = record;
    if (item.type === "call") {
      const call: CallRow = { ...at, kind: "call", name: item.name, arguments: item.arguments };
      calls.set(item.id, call);
      rows.push(call);
    } else if (record.events?.length) {
      rows.push({ ...at, kind: "delivery", events: outsideEvents(record, item.text) });
    } else if (item.type === "result") {
      const call = calls.get(item.callId);
      if (call?.name === FRAME_TOOL) rows.push({ ...at, kind: "delivery", events: [{ text: item.text }] });
      else if (call) call.outcome = item;
    } else if (item.type === "reasoning" || item.role === "assistant") {
      rows.push({ ...at, kind: item.type === "reasoning" ? "reasoning" : "thought", text: item.text.trim() });
    }
  }
  return rows.filter(isWorthShowing);
}

function isWorthShowing(row: Row): boolean {
  switch (row.kind) {
    case "call":
      // A send that worked is already on screen as the reply.
      return row.name !== FRAME_TOOL && (row.name !== SEND_TOOL || row.outcome?.failed === true);
    case "delivery":
      return row.events.length > 0;
    case "thought":
    case "reasoning":
      return row.text !== "";
    default:
      return true;
  }
}

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Leaves out the operator's lines, which are on screen already. */
function outsideEvents(record: TranscriptRecord, text: string): DeliveryRow["events"] {
  const spans = (record.events ?? []).filter(({ source, type }) => source !== TERMINAL || type !== OPERATOR_LINE);
  if (spans.length === 0) return [];
  // Spans count UTF-8 bytes, and strings are indexed in UTF-16.
  const bytes = encoder.encode(text);
  return spans.map((span) => ({ span, text: decoder.decode(bytes.subarray(span.start, span.start + span.len)) }));
}
