import { useMemo } from "preact/hooks";
import { API_ROOT, ApiError, json, path, send } from "../../api/http";
import type { Query, Schemas } from "../../api/types";
import { MAIN, memoryHref, useConversation } from "../../app/conversation";
import type { Query as Address } from "../../app/route";
import { decodeText } from "../../forms/files";
import { dropDrafts } from "../../forms/useEdit";
import { conversationErased } from "../../lib/removals";
import { isReadByGuests } from "../persona/api";
import { PERSONA, worldApi } from "../worlds/api";

export type MemoryFile = Schemas["MemoryFile"] & { readOnly?: boolean };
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

const draftKey = (bot: string, conversation: string, file: string) => `memory/${bot}/${conversation}/${file}`;

conversationErased.listen(({ bot, conversation }) => dropDrafts(draftKey(bot, conversation, "")));

/** The routes and addresses of the Memory of the conversation around. */
export function useMemory(bot: string) {
  const conversation = useConversation();
  return useMemo(() => memoryOf(bot, conversation), [bot, conversation]);
}

function memoryOf(bot: string, conversation: string) {
  const base = path`/bots/${bot}/memory`;
  const whose: Record<string, string> = conversation === MAIN ? {} : { conversation };
  const address = (route: string, query: Record<string, string> = {}) =>
    [API_ROOT + base + route, new URLSearchParams({ ...query, ...whose }).toString()].filter(Boolean).join("?");

  async function read(file: string, version: string | undefined, signal: AbortSignal): Promise<Content> {
    const response = await send("GET", `${base}/file`, { query: { ...whose, path: file, version }, signal });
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

  const list = async (query: Record<string, string>, signal: AbortSignal) =>
    (await json<Schemas["MemoryFiles"]>("GET", base, { query, signal })).files;

  /** A guest's own files, and over them those of the owner that guests read. */
  async function files(signal: AbortSignal): Promise<MemoryFile[]> {
    if (conversation === MAIN) return list(whose, signal);
    const [own, owners, persona] = await Promise.all([
      list(whose, signal),
      list({}, signal),
      worldApi(bot, PERSONA).get(signal),
    ]);
    const shared = owners.filter((file) => isReadByGuests(file.path, persona));
    return [
      ...shared.map((file) => ({ ...file, readOnly: true })),
      ...own.filter((file) => !isReadByGuests(file.path, persona)),
    ];
  }

  return {
    isGuests: conversation !== MAIN,
    href: (rest?: string[], query?: Address) => memoryHref(bot, conversation, rest, query),
    draftKey: (file: string) => draftKey(bot, conversation, file),
    files,
    readVersion: (file: string, version: string, signal: AbortSignal) => read(file, version, signal),
    read: (file: string, signal: AbortSignal) =>
      read(file, undefined, signal).catch((error: unknown) => {
        if (error instanceof ApiError && error.status === 404) return ABSENT;
        throw error;
      }),
    address: (file: string) => address("/file", { path: file }),
    write: (file: string, body: Blob, revision: string) =>
      json<Schemas["Saved"]>("PUT", `${base}/file`, { body, query: { ...whose, path: file, revision } }),
    remove: (file: string, revision: string) =>
      send("DELETE", `${base}/file`, { query: { ...whose, path: file, revision } }),
    history: async (query: Query<"list_memory_history">, signal: AbortSignal) =>
      (await json<Schemas["MemoryHistory"]>("GET", `${base}/history`, { query: { ...whose, ...query }, signal }))
        .versions,
    forget: (file: string) => json<Schemas["Erased"]>("POST", `${base}/forget`, { body: { path: file }, query: whose }),
    exportAddress: address("/export"),
    restore: (version: string, file?: string) =>
      send("POST", `${base}/restore`, { body: { version, path: file }, query: whose }),
  };
}
