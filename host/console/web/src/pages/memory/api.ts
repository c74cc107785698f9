import { API_ROOT, ApiError, json, path, send } from "../../api/http";
import type { Query, Schemas } from "../../api/types";
import { decodeText } from "../../forms/files";

export type Version = Schemas["MemoryVersion"];

/** A longer text would make typing slow. */
export const EDITABLE_BYTES = 1 << 20;
export const NO_FILE = "none";

export interface Content {
  revision: string;
  /** Absent unless it is text of a size that can be edited. */
  text?: string;
  isImage?: boolean;
  isLarge?: boolean;
}

export const ABSENT: Content = { revision: NO_FILE, text: "" };

export const draftKey = (bot: string, file: string) => `memory/${bot}/${file}`;

export function memoryApi(bot: string) {
  const base = path`/bots/${bot}/memory`;

  async function read(file: string, version: string | undefined, signal: AbortSignal): Promise<Content> {
    const response = await send("GET", `${base}/file`, { query: { path: file, version }, signal });
    const header = (name: string) => response.headers.get(name) ?? "";
    // A proxy that compresses makes the tag a weak one.
    const facts = {
      revision: header("etag").replace(/^W\/|"/g, ""),
      isImage: header("content-type").startsWith("image/"),
    };
    if (Number(header("content-length")) > EDITABLE_BYTES) {
      await response.body?.cancel();
      return { ...facts, isLarge: true };
    }
    const content = await response.arrayBuffer();
    const isLarge = content.byteLength > EDITABLE_BYTES;
    return { ...facts, isLarge, text: isLarge ? undefined : decodeText(content) };
  }

  return {
    files: async (signal: AbortSignal) => (await json<Schemas["MemoryFiles"]>("GET", base, { signal })).files,
    readVersion: (file: string, version: string, signal: AbortSignal) => read(file, version, signal),
    read: (file: string, signal: AbortSignal) =>
      read(file, undefined, signal).catch((error: unknown) => {
        if (error instanceof ApiError && error.status === 404) return ABSENT;
        throw error;
      }),
    address: (file: string) => `${API_ROOT}${base}/file?path=${encodeURIComponent(file)}`,
    write: (file: string, body: Blob, revision: string) =>
      json<Schemas["Saved"]>("PUT", `${base}/file`, { body, query: { path: file, revision } }),
    remove: (file: string, revision: string) => send("DELETE", `${base}/file`, { query: { path: file, revision } }),
    history: async (query: Query<"list_memory_history">, signal: AbortSignal) =>
      (await json<Schemas["MemoryHistory"]>("GET", `${base}/history`, { query, signal })).versions,
    forget: (file: string) => json<Schemas["Erased"]>("POST", `${base}/forget`, { body: { path: file } }),
    exportAddress: `${API_ROOT}${base}/export`,
    restore: (version: string, file?: string) => send("POST", `${base}/restore`, { body: { version, path: file } }),
  };
}
