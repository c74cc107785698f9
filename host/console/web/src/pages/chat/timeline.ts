import type { BotEvent, TranscriptEntry } from "../../api/types";
import { isObject, parseJson } from "../../lib/json";
import { isFork, type Attempt } from "../../request/ledger";
import { speechIn } from "./draft";
import type { Tail } from "./feed";
import type { Loaded } from "./history";
import {
  isGuests,
  isOperators,
  isSendTool,
  isSpeech,
  PERSONA,
  REPLY,
  SENT,
  wasNotRun,
  type CallRow,
  type MessageRow,
  type RoundRow,
  type Row,
  type ThoughtRow,
} from "./rows";
import { transcriptRows } from "./transcript";

export interface Timeline {
  rows: Row[];
  hasOlder: boolean;
}

/** Merges conversation and activity by time, back to the point up to which all sources are loaded. */
export function timeline(loaded: Loaded, withActivity: boolean, isGuest: boolean): Timeline {
  const { lines, replies, entries, attempts } = loaded;
  const starts = [lines, replies].map((tail) => start(tail, ({ ts }) => Date.parse(ts)));
  if (withActivity) starts.push(start(entries, timeOf), start(attempts, timeOf));
  const from = Math.max(...starts);

  // A guest's timeline has both sides of their room as bubbles.
  const isInRoom = (event: BotEvent) => isGuest && (event.origin === "external" || isSpeech(event));
  const said = lines.items
    .filter((event) => event.source !== PERSONA && (isOperators(event) || event.type === SENT || isInRoom(event)))
    .concat(replies.items)
    .sort((a, b) => a.cursor - b.cursor)
    .map(message);
  const done = withStops(activity(loaded, new Set(said.map(({ event }) => event.cursor))), entries.items);
  const isForAll = ({ kind }: Row) => kind === "unsent" || kind === "stop";
  const rows = withActivity ? weave(said, done) : merge(said, done.filter(isForAll));
  return { rows: rows.filter(({ ms }) => ms >= from), hasOlder: from > -Infinity };
}

const timeOf = ({ ts }: { ts: number }) => ts;

function start<T>({ items: [first], hasOlder }: Tail<T>, time: (item: T) => number): number {
  return hasOlder && first ? time(first) : -Infinity;
}

function message(event: BotEvent): MessageRow {
  const fromOperator = isOperators(event);
  return { kind: "message", key: `e${event.cursor}`, ms: Date.parse(event.ts), fromOperator, event };
}

/** The transcript, and the model calls that only the ledger has: those of forks, and those that left no output. */
function activity({ entries, attempts }: Loaded, inBubbles: Set<number>): Row[] {
  const rounds = attempts.items.filter((attempt): attempt is Attempt & { round: number } => Boolean(attempt.round));
  const ofMain = new Map(rounds.filter((attempt) => !isFork(attempt)).map((attempt) => [attempt.round, attempt]));
  const rows = transcriptRows(entries.items, ofMain, inBubbles);
  const shown = new Set(rows.map((row) => row.kind === "round" && row.attempt));
  const others = rounds
    .filter((attempt) => !shown.has(attempt))
    .map((attempt): RoundRow => {
      const { id, ts, round } = attempt;
      const fork = isFork(attempt);
      return { kind: "round", key: fork ? `a${id}` : `r${round}`, ms: ts, round, fork, attempt };
    });
  return merge(
    others.sort((a, b) => a.ms - b.ms),
    rows,
  );
}

/** Marks where the operator stopped a round, and shows what a cancelled round had begun to say as speech. */
function withStops(rows: Row[], entries: TranscriptEntry[]): Row[] {
  const stops: Row[] = [];
  let attempt: Attempt | undefined;
  const shown = rows.map((row): Row => {
    if (row.kind === "round" && !row.fork) {
      attempt = row.attempt;
      if (attempt?.stopped) {
        // After all that was stored of the round.
        const stored = entries.findLast(({ round, record }) => round === row.round && record?.maker)?.ts ?? 0;
        stops.push({ kind: "stop", key: `s${row.round}`, ms: Math.max(attempt.ts + attempt.elapsedMs, stored) + 1 });
      }
    }
    if (row.kind !== "call" || attempt?.outcome !== "aborted" || !wasNotRun(row)) return row;
    const text = speechIn({ kind: "call", id: row.key, name: row.name, text: row.arguments });
    return text?.trim() ? { kind: "unsent", key: row.key, ms: row.ms, text, stopped: attempt.stopped } : row;
  });
  return merge(stops, shown);
}

/** Speech takes the place of the call or the text that it came from, so that nothing is on screen twice. */
function weave(said: MessageRow[], done: Row[]): Row[] {
  const unplaced = new Set(said);
  const replied = new Set<Row | undefined>();
  for (const { event, ms } of said) {
    const isIt = (row: ThoughtRow) =>
      event.type === REPLY ? row.text === event.text : row.replyTo === event.source && row.text.trim() === event.text;
    replied.add(done.findLast((row) => row.kind === "thought" && row.ms <= ms && isIt(row)));
  }

  function sentBy({ name, arguments: written, result, span: [from, to] }: CallRow): MessageRow | undefined {
    if (!isSendTool(name) || result?.item.type !== "result" || result.item.failed) return undefined;
    const given = parseJson(written);
    const text = isObject(given) ? given.text : undefined;
    const isIt = ({ event, ms }: MessageRow) => event.type === SENT && ms >= from && ms <= to && event.text === text;
    const found = said.find((row) => isIt(row) && unplaced.has(row));
    if (found) unplaced.delete(found);
    return found;
  }

  const rows = done.filter((row) => !replied.has(row)).map((row) => (row.kind === "call" && sentBy(row)) || row);
  return merge([...unplaced], rows);
}

/** Unlike a sort, this keeps each list's own order when the clock was set back. */
function merge(some: Row[], others: Row[]): Row[] {
  const rows: Row[] = [];
  let next = 0;
  for (const row of some) {
    // Within one millisecond, a line comes before what it caused, and anything else after what led to it.
    const until = row.kind === "message" && (row.fromOperator || isGuests(row.event)) ? row.ms - 1 : row.ms;
    for (let other = others[next]; other && other.ms <= until; other = others[++next]) rows.push(other);
    rows.push(row);
  }
  return rows.concat(others.slice(next));
}
