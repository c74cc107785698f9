import { json, path, send } from "../../api/http";
import type { Query, Schemas } from "../../api/types";

export type StoredKind = Schemas["DataKind"] | "memory";

export const diagnosticsApi = {
  logs: (query: Partial<Record<keyof Query<"list_logs">, string | number>>, signal: AbortSignal) =>
    json<Schemas["Log"]>("GET", "/logs", { query, signal }),
  clearLogs: () => send("DELETE", "/logs"),
  runs: (signal: AbortSignal) => json<Schemas["Runs"]>("GET", "/runs", { signal }),
  toolLog: (bot: string, query: Query<"list_tool_log">, signal: AbortSignal) =>
    json<Schemas["ToolLog"]>("GET", path`/bots/${bot}/tool-log`, { query, signal }),
  stored: async (bot: string, signal: AbortSignal) => {
    const [{ data, logBytes }, { versions, bytes }] = await Promise.all([
      json<Schemas["Stored"]>("GET", path`/bots/${bot}/storage`, { signal }),
      json<Schemas["MemorySize"]>("GET", path`/bots/${bot}/memory/storage`, { signal }),
    ]);
    return { data: [...data, { kind: "memory" as const, rows: versions, bytes, clearable: true }], logBytes };
  },
  clear: (bot: string, kind: StoredKind, before?: string) =>
    json<Schemas["Deleted"] & Partial<Schemas["Erased"]>>(
      "DELETE",
      kind === "memory" ? path`/bots/${bot}/memory/history` : path`/bots/${bot}/storage/${kind}`,
      { query: { before } },
    ),
  report: () => json<unknown>("GET", "/diagnostics"),
};
