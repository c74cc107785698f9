// Names for the shapes of /api/v1. `npm run generate` makes the shapes from docs/openapi.json.

import type { components, operations } from "../../generated/api";

export type Schemas = components["schemas"];
export type Query<Name extends keyof operations> = NonNullable<operations[Name]["parameters"]["query"]>;

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export type Problem = Schemas["Problem"];
export type Host = Schemas["HostInfo"];

export type BotSummary = Schemas["BotSummary"];
export type BotList = Schemas["Bots"];
export type BotStatus = Schemas["BotStatus"];
export type BotCommand = "pause" | "resume" | "stop" | "handoff" | "clear" | "discard-pending";
export type Approval = Schemas["Approval"];
export type Accepted = Schemas["Accepted"];
export type StreamMessage = Schemas["StreamMessage"];

export type Conversation = Schemas["Conversation"];

export type BotEvent = Schemas["Event"];
export type Delivery = Schemas["Delivery"];
export type EventQuery = Query<"list_events">;
export type EventList = Schemas["Events"];

export type EventSpan = Schemas["EventSpan"];
export type TranscriptRecord = Schemas["Record"];
export type TranscriptEntry = Schemas["TranscriptEntry"];
export type TranscriptQuery = Query<"list_transcript">;
export type Transcript = Schemas["Transcript"];

export type World = Schemas["World"];
export type Lamp = Schemas["Lamp"];
export type Tool = Schemas["Tool"];
export type ToolPolicy = Schemas["ToolPolicy"];
export type Grant = Schemas["Grant"];
export type Incident = Schemas["Incident"];
export type PluginUpdate = Schemas["PluginUpdate"];
export type MountRequest = Schemas["Mount"];

export type Plugin = Schemas["Plugin"];
export type PluginList = Schemas["Plugins"];
export type Preview = Schemas["Preview"];
export type SecretDeclaration = Schemas["SecretInfo"];
