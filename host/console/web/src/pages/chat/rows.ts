// The kinds of row in a timeline, and the names by which its sources are known.

import type { BotEvent, EventSpan, TranscriptRecord } from "../../api/types";
import { MAIN } from "../../app/conversation";
import type { Attempt } from "../../request/ledger";

export const TERMINAL = "terminal";
export const PERSONA = "persona";
export const OPERATOR_LINE = "terminal.line";
const LINE_TO_GUEST = "operator.line";
export const SENT = "terminal.reply";
export const REPLY = "reply";

export function isOperators({ source, type }: Pick<BotEvent, "source" | "type">): boolean {
  return (source === TERMINAL && type === OPERATOR_LINE) || (source === "operator" && type === LINE_TO_GUEST);
}

/** What the bot said, in any room. */
export function isSpeech({ source, type, tags }: BotEvent): boolean {
  return Boolean(tags?.includes("speak")) || (source === PERSONA && type === REPLY);
}

export function isGuests(event: BotEvent): boolean {
  return event.conversation !== MAIN && event.origin === "external" && !isSpeech(event) && !isOperators(event);
}

/** The terminal's mount may have a tool prefix. */
export function isSendTool(name: string): boolean {
  return name.endsWith("terminal_send");
}

export interface At {
  key: string;
  /** Its place among the rows of other sources. */
  ms: number;
}

export type MessageRow = At & { kind: "message"; fromOperator: boolean; event: BotEvent };
export type CallRow = At & {
  kind: "call";
  name: string;
  arguments: string;
  /** The call ran at some time between these two. */
  span: [number, number];
  result?: TranscriptRecord;
};

/** Core answered the call itself, and the tool never had it. */
export function wasNotRun({ result }: CallRow): boolean {
  return result?.item.type === "result" && result.item.failed && result.item.text.startsWith("[not executed:");
}

export type DeliveryRow = At & {
  kind: "delivery";
  events: { span?: EventSpan; text: string }[];
  blobs: TranscriptRecord["blobs"];
};
export type ThoughtRow = At & {
  kind: "thought" | "reasoning";
  text: string;
  /** The World that got it as the reply. */
  replyTo?: string | null;
};
/** A model call: a round of the main session, or of a fork. */
export type RoundRow = At & { kind: "round"; round: number; fork: boolean; attempt?: Attempt };
export type BoundaryRow = At & { kind: "handoff" | "clear" | "stop" };
/** What the model had written to the operator when its round was cancelled. */
export type UnsentRow = At & { kind: "unsent"; text: string; stopped: boolean };

export type Row = MessageRow | CallRow | DeliveryRow | ThoughtRow | RoundRow | BoundaryRow | UnsentRow;
