import { json, path, send } from "../../api/http";
import type { Query, Schemas } from "../../api/types";

export const diagnosticsApi = {
  logs: (query: Partial<Record<keyof Query<"list_logs">, string | number>>, signal: AbortSignal) =>
    json<Schemas["Log"]>("GET", "/logs", { query, signal }),
  clearLogs: () => send("DELETE", "/logs"),
  runs: (signal: AbortSignal) => json<Schemas["Runs"]>("GET", "/runs", { signal }),
  toolLog: (bot: string, query: Query<"list_tool_log">, signal: AbortSignal) =>
    json<Schemas["ToolLog"]>("GET", path`/bots/${bot}/tool-log`, { query, signal }),
  stored: (bot: string, signal: AbortSignal) => json<Schemas["Stored"]>("GET", path`/bots/${bot}/storage`, { signal }),
  clear: (bot: string, kind: Schemas["DataKind"], before?: string) =>
    json<Schemas["Deleted"]>("DELETE", path`/bots/${bot}/storage/${kind}`, { query: { before } }),
  report: () => json<unknown>("GET", "/diagnostics"),
};
