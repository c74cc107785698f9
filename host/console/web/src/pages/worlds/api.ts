import { json, path, send } from "../../api/http";
import type { JsonObject, MountRequest, Plugin, Preview, Query, Schemas, ToolPolicy, World } from "../../api/types";
import { useWorldsText } from "./strings";

export const PERSONA = "persona";

export type Page = Schemas["PluginPage"];
export type Kept = Schemas["Kept"];
type ActionAnswer = Schemas["ActionAnswer"];

export const pluginApi = {
  preview: (id: string, signal: AbortSignal) => json<Preview>("GET", path`/plugins/${id}/preview`, { signal }),
  add: (file: File, replace: boolean) => json<Plugin>("POST", "/plugins", { body: file, query: { replace } }),
  remove: (file: string) => send("DELETE", path`/plugins/${file}`),
};

/** The routes of one World, or of the Persona. */
export function worldApi(bot: string, id: string) {
  const base = path`/bots/${bot}/worlds/${id}`;
  return {
    get: (signal?: AbortSignal) => json<World>("GET", base, { signal }),
    mount: (body: MountRequest) => json<World>("PUT", base, { body }),
    unmount: () => json<Schemas["StopReport"]>("DELETE", base),
    kept: (plugin: string, signal: AbortSignal) => json<Kept>("GET", base + path`/kept/${plugin}`, { signal }),
    forget: (plugin: string) => send("DELETE", base + path`/kept/${plugin}`),
    command: (name: "hide" | "show" | "restart") => send("POST", `${base}/${name}`),
    rollbackChanges: (signal: AbortSignal) => json<Schemas["Rollback"]>("GET", `${base}/rollback`, { signal }),
    rollBack: () => json<World>("POST", `${base}/rollback`),
    setGrant: (grant: string, revoked: boolean) => send("POST", `${base}/grants`, { body: { id: grant, revoked } }),
    /** With none, the tool follows the default. */
    setPolicy: (tool: string, policy?: ToolPolicy) =>
      send(policy ? "PUT" : "DELETE", base + path`/tools/${tool}/policy`, { body: policy && { policy } }),
    callTool: (tool: string, body: JsonObject) =>
      json<Schemas["ToolAnswer"]>("POST", base + path`/tools/${tool}`, { body }),
    page: (signal: AbortSignal) => json<Page>("GET", `${base}/page`, { signal }),
    act: (key: string, body: JsonObject) => json<ActionAnswer>("POST", base + segment("actions", key), { body }),
    clear: (key: string) => json<ActionAnswer>("DELETE", base + segment("storage", key)),
    openPanel: (panel: string, signal: AbortSignal) =>
      json<Schemas["OpenPanel"]>("POST", base + segment("panels", panel), { signal }),
    removeSecret: (name: string) => send("DELETE", path`/secrets/${bot}.${id}.${name}`),
    logs: (query: Query<"list_logs">, signal: AbortSignal) =>
      json<Schemas["Log"]>("GET", "/logs", { query: { ...query, bot, mount: id }, signal }),
  };
}

/** A plugin chooses its keys, and a browser takes `..` for a step up to another route, however it is encoded. */
function segment(kind: string, key: string): string {
  if (/^\.{0,2}$/.test(key)) throw new Error(useWorldsText.now().badKey(key));
  return path`/${kind}/${key}`;
}
