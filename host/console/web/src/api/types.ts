// The shapes of /api/v1. No other file describes them.

type Maybe<T> = T | null;

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export interface Problem {
  title: string;
  status: number;
  detail?: Maybe<string>;
  /** Present when a mount needs approval. */
  grants?: Maybe<Grant[]>;
}

export interface Host {
  version: string;
  home: string;
  pluginsDir: string;
  problems: string[];
}

export type Phase = "idle" | "delivering" | "model" | "tools" | "backoff" | "handoff";

export interface BotSummary {
  name: string;
  phase?: Maybe<Phase>;
  paused: boolean;
  error?: Maybe<string>;
}

export interface BotList {
  bots: BotSummary[];
}

export interface Alarm {
  kind: string;
  message: string;
  since: number;
}

export interface BotStatus {
  name: string;
  timezone: string;
  persona: string;
  provider: { name: string; kind: string; model: string };
  running: boolean;
  truncating: boolean;
  messageCount: number;
  estTokens: number;
  context: { hardTokens?: Maybe<number>; countedTokens: number; keepPastThinking: boolean };
  batchesHandled: number;
  roundsLastBatch: number;
  lastTruncateAt?: Maybe<string>;
  paused: boolean;
  scheduleBlocked: boolean;
  lastDeliveredCursor: number;
  behind: number;
  phase: Phase;
  alarms: Alarm[];
  worlds: World[];
}

export type BotCommand = "pause" | "resume" | "stop" | "handoff" | "discard-pending";
export type WorldCommand = "hide" | "show" | "restart";

export interface World {
  id: string;
  plugin: string;
  version?: Maybe<string>;
  state: "running" | "restarting" | "parked" | "failed";
  error?: Maybe<string>;
  visible: boolean;
  drifted: boolean;
  tools: Tool[];
  grants: Grant[];
  hookPath?: Maybe<string>;
  lamps: Lamp[];
}

export interface Lamp {
  label: string;
  state: "online" | "loading" | "error" | "offline";
  hint?: Maybe<string>;
}

export interface Tool {
  name: string;
  description: string;
  parameters: Json;
  tags: string[];
}

export interface ToolOutcome {
  text: string;
  failed: boolean;
}

export interface Grant {
  id: string;
  description: string;
}

export interface Accepted {
  cursor: number;
}

export type Delivery =
  | "pending"
  | "candidate"
  | "delivered"
  | "hidden"
  | "store-only"
  | "drained"
  | "withdrawn"
  | "discarded"
  | "projected"
  | "passed-over";

export interface BotEvent {
  cursor: number;
  run: string;
  type: string;
  ts: string;
  source: string;
  origin: "external" | "internal";
  text: string;
  tags?: Maybe<string[]>;
  senderKey?: Maybe<string>;
  meta?: Json;
  delivery: Delivery;
}

export type EventQuery = { source?: string; fromCursor?: number; toCursor?: number; limit: number };

export interface EventList {
  events: BotEvent[];
}

export type Item =
  | { type: "message"; role: "user" | "assistant" | "system"; text: string }
  | { type: "reasoning"; text: string }
  | { type: "call"; id: string; name: string; arguments: string }
  | { type: "result"; callId: string; text: string; failed: boolean };

/** Where one event lies in a record's text, in UTF-8 bytes. */
export interface EventSpan {
  cursor: number;
  ts: string;
  type: string;
  source: string;
  start: number;
  len: number;
}

export interface TranscriptRecord {
  item: Item;
  events?: Maybe<EventSpan[]>;
}

export type Boundary =
  "handoff" | "clear" | "prefix" | "tools" | "head" | "provider" | "ephemeral" | "refused" | "reasoning";

export interface TranscriptEntry {
  id: number;
  ts: number;
  turn?: Maybe<number>;
  round?: Maybe<number>;
  carried: boolean;
  record?: Maybe<TranscriptRecord>;
  boundary?: Maybe<Boundary>;
}

export type TranscriptQuery = { before?: number; after?: number; limit: number };

export interface Transcript {
  entries: TranscriptEntry[];
}

export type StreamMessage =
  { type: "changed" } | { type: "text"; text: string } | { type: "reasoning"; text: string } | { type: "round-ended" };

export interface SecretDeclaration {
  name: string;
  description: string;
  required: boolean;
}

export interface Plugin {
  id?: Maybe<string>;
  version?: Maybe<string>;
  kind?: Maybe<"world" | "persona">;
  description?: Maybe<string>;
  file: string;
  bundled: boolean;
  digest?: Maybe<string>;
  error?: Maybe<string>;
  grants: Grant[];
  secrets: SecretDeclaration[];
  settingsSchema?: Json;
}

export interface PluginList {
  plugins: Plugin[];
}

export interface Preview {
  digest: string;
  tools: Tool[];
  prompt?: Maybe<string>;
  tokens: number;
}

export interface MountRequest {
  plugin: string;
  config?: JsonObject;
  secrets?: Record<string, string>;
  approve?: boolean;
  digest?: Maybe<string>;
  toolPrefix?: string;
}

export interface Unmounted {
  failure?: Maybe<string>;
}
