// Write Insula Worlds and Personas in JavaScript or TypeScript.

export { conversations, inConversation, inMain, type OwnerChat, type Route } from "./api/conversations.js";
export {
  ask,
  attachments,
  clock,
  cognition,
  folders,
  history,
  memory,
  message,
  mind,
  model,
  mount,
  sleep,
  timers,
} from "./api/direct.js";
export { attachment, events, type PushOptions, speech } from "./api/events.js";
export { files } from "./api/files.js";
export { type Child, confinement, exec, type Finished, spawn, type SpawnOptions } from "./api/process.js";
export { secrets } from "./api/secrets.js";
export { defineSettings, type Settings } from "./api/settings.js";
export { state, type StateChanges } from "./api/state.js";
export { connect, type Connection } from "./api/tcp.js";
export type { Bytes } from "./bytes.js";
export { type ErrorCode, PluginError } from "./errors.js";
export type { Grants, Manifest, Placement, SecretDefinition } from "./manifest.js";
export { background, type FileInfo } from "./platform.js";
export { definePersona, defineWorld, type PersonaDefinition, type Plugin, type WorldDefinition } from "./plugin.js";
export { quote } from "./quote.js";
export type { Schema } from "./schema.js";
export { type Call, type Cancellable, type Tool, tool, type ToolDefinition, type Tools } from "./tool.js";
export type * from "./types.js";
export type { FetchOptions } from "./web/fetch.js";
export { WebSocket, type WebSocketOptions } from "./web/websocket.js";
