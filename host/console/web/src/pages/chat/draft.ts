// The response that the model is writing, as far as the stream has told of it.

import type { BotStatus, StreamMessage } from "../../api/types";
import { parseJson } from "../../lib/json";
import type { Loaded } from "./history";
import { isSendTool, SENT } from "./rows";

export type Piece =
  { kind: "reasoning" | "text"; text: string } | { kind: "call"; id: string; name: string; text: string };

export interface Draft {
  pieces: Piece[];
  /** The newest transcript entry and terminal event that were loaded when it began. */
  since: { entry: number; cursor: number };
  /** The model is done. The draft stays while its calls run, because the transcript has them only afterwards. */
  ended: boolean;
  /** Some of it never reached this page. */
  gap: boolean;
}

export function emptyDraft(loaded?: Loaded, gap = false): Draft {
  const since = { entry: loaded?.entries.items.at(-1)?.id ?? 0, cursor: loaded?.lines.items.at(-1)?.cursor ?? 0 };
  return { pieces: [], since, ended: false, gap };
}

/** Gives the same draft for a message that is not about it. */
export function advance(old: Draft, message: StreamMessage, loaded?: Loaded): Draft {
  const draft = old.ended ? emptyDraft(loaded) : old.pieces.length > 0 ? old : emptyDraft(loaded, old.gap);
  const { pieces } = draft;
  switch (message.type) {
    case "text":
    case "reasoning": {
      const last = pieces.at(-1);
      const goesOn = last?.kind === message.type;
      const piece = { kind: message.type, text: goesOn ? last.text + message.text : message.text };
      return { ...draft, pieces: goesOn ? pieces.with(-1, piece) : [...pieces, piece] };
    }
    case "call":
      return { ...draft, pieces: [...pieces, { kind: "call", id: message.id, name: message.name, text: "" }] };
    case "arguments": {
      const at = pieces.findLastIndex((piece) => piece.kind === "call" && piece.id === message.id);
      const call = pieces[at];
      if (!call) return { ...draft, gap: true };
      return { ...draft, pieces: pieces.with(at, { ...call, text: call.text + message.text }) };
    }
    case "lagged":
      return { ...draft, gap: true };
    case "round-ended":
      return { ...old, ended: true };
    default:
      return old;
  }
}

/** The pieces that the timeline does not have yet. */
export function unstored({ pieces, since, ended }: Draft, loaded?: Loaded): Piece[] {
  if (!loaded) return pieces;
  const items = loaded.entries.items.flatMap(({ id, record }) =>
    id > since.entry && record?.maker ? record.item : [],
  );
  const isStored = (piece: Piece) =>
    items.some((item) =>
      item.type === "call"
        ? piece.kind === "call" && item.id === piece.id
        : piece.kind !== "call" && piece.text.trim() !== "" && item.text.includes(piece.text),
    );
  if (ended && pieces.some(isStored)) return [];
  const sent = loaded.lines.items.filter(({ cursor, type }) => cursor > since.cursor && type === SENT);
  return pieces.filter((piece) => !sent.some(({ text }) => text === speechIn(piece)));
}

/** The running call, if the page was opened too late to hear of it. The transcript has it only once its round is over. */
export function missedCall({ pieces, gap }: Draft, { call }: BotStatus): Piece[] {
  // A whole draft without the call is of the next round, and the status has yet to catch up.
  const isWhole = pieces.length > 0 && !gap;
  if (!call || isWhole || pieces.some((piece) => piece.kind === "call" && piece.id === call.id)) return [];
  return [{ kind: "call", id: call.id, name: call.name, text: call.arguments }];
}

/** What a call of the terminal's tool says so far. Its arguments are JSON that may break off anywhere. */
export function speechIn(piece: Piece): string | undefined {
  if (piece.kind !== "call" || !isSendTool(piece.name)) return undefined;
  const written = /^\s*\{\s*"text"\s*:\s*("(?:[^"\\]+|\\u[\da-f]{4}|\\[^u])*)/i.exec(piece.text)?.[1];
  const text = written && parseJson(`${written}"`);
  return typeof text === "string" ? text : undefined;
}
