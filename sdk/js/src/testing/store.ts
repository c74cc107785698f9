// What the fake host keeps for a plugin: state, events and Memory.

import { isDeepStrictEqual } from "node:util";
import { ROUTE, type Route } from "../api/conversations.js";
import { type Bytes, toBytes, toText } from "../bytes.js";
import type * as wit from "../contract/generated.js";
import { PluginError } from "../errors.js";

/** An event as the plugin pushed it, with its defaults filled in. */
export type PushedEvent = wit.NewEvent & { cursor: number; time: number };

const KEY_BYTES = 256;

/** An event's route, and the `meta` that the host stores. */
export function splitRoute({ meta }: wit.NewEvent): { route?: Route; meta: unknown } {
  const { [ROUTE]: route, ...rest } = (meta ?? {}) as { [ROUTE]?: Route };
  if (route === undefined) return { meta };
  const isKey = (key: unknown) => typeof key === "string" && key !== "" && toBytes(key).length <= KEY_BYTES;
  if (route !== "main" && !isKey(route?.key))
    throw new PluginError("invalid", `a route needs a key of 1 to ${KEY_BYTES} bytes`);
  return { route, meta: Object.keys(rest).length > 0 ? rest : undefined };
}

const copy = (bytes: Bytes) => toBytes(bytes).slice();

export class FakeStore {
  readonly state = new Map<string, Uint8Array<ArrayBuffer>>();
  readonly memory = new Map<string, { bytes: Uint8Array<ArrayBuffer>; modified: number }>();
  readonly events: PushedEvent[] = [];
  readonly deferred: wit.Deferred[] = [];
  readonly candidates: wit.Candidate[] = [];
  readonly #media = new Map<string, wit.Media>();
  readonly #log: wit.StoredEvent[] = [];
  /** Nothing is ever delivered, so an event is pending until it is drained or withdrawn. */
  readonly #pending = new Set<number>();

  constructor(
    private readonly mount: { id: string; isOperator: boolean; protected: string[] },
    private readonly now: () => number,
  ) {}

  push(events: wit.NewEvent[] = [], writes: wit.StateWrite[] = []): wit.Receipt[] {
    if (!this.mount.isOperator && events.some(({ origin }) => origin === "internal"))
      throw new PluginError("denied", "an internal event needs the `operator` grant");
    if (events.map(splitRoute).some(({ route }) => route) && this.mount.id === "persona")
      throw new PluginError("denied", "a Persona cannot route an event");
    for (const { key, value } of writes) {
      if (value === undefined) this.state.delete(key);
      else this.state.set(key, copy(value));
    }
    return events.map((event) => {
      const first = event.dedupeKey && this.events.find(({ dedupeKey }) => dedupeKey === event.dedupeKey);
      return first ? { cursor: first.cursor, duplicate: true } : { cursor: this.#add(event), duplicate: false };
    });
  }

  #add(event: wit.NewEvent): number {
    const { kind, text, origin = "external", tags = [], sender, storeOnly = false } = event;
    const { meta } = splitRoute(event);
    const { ephemeral = false, operatorLine = false } = event;
    const [cursor, time] = [this.events.length + 1, this.now()];
    const attachments = (event.attachments ?? []).map(({ content, name, fallback }) => {
      const handle = content.type === "stored" ? content.value : `log:${this.#media.size + 1}`;
      if (content.type === "fresh") this.#media.set(handle, { mime: content.mime, bytes: copy(content.bytes) });
      return { handle, name, fallback, mime: this.#read(handle).mime };
    });
    const stored = { cursor, time, kind, text, origin, tags, sender, meta, attachments, ephemeral, operatorLine };
    this.#log.push({ ...stored, run: "test", source: this.mount.id, archiveOnly: storeOnly });
    this.events.push({ ...event, cursor, time });
    if (!storeOnly) this.#pending.add(cursor);
    return cursor;
  }

  #read(handle: string): wit.Media {
    const media = this.#media.get(handle);
    if (!media) throw new PluginError("not-found", `there is no attachment ${handle}`);
    return media;
  }

  #matching({ keep, ...filter }: wit.HistoryFilter, limit: number, keyword = ""): wit.StoredEvent[] {
    const { fromCursor = 0, toCursor = Infinity, fromTime = -Infinity, toTime = Infinity, ...exact } = filter;
    const found = this.#log
      .filter(({ cursor, time }) => cursor >= fromCursor && cursor <= toCursor && time >= fromTime && time <= toTime)
      .filter((event) => holds(event, exact) && event.text.toLowerCase().includes(keyword.toLowerCase()));
    return keep === "oldest" ? found.slice(0, limit) : found.slice(Math.max(0, found.length - limit));
  }

  #around(cursor: number, before: number, after: number): wit.StoredEvent[] {
    const index = Math.min(Math.max(cursor, 1), this.#log.length) - 1;
    return this.#log.slice(Math.max(0, index - before), index + after + 1);
  }

  #file(path: string, isMoving = false) {
    const file = this.memory.get(path);
    if (!file) throw new PluginError("not-found", `Memory has no file ${path}`);
    if (isMoving && this.mount.protected.includes(path)) throw new PluginError("denied", `${path} is protected`);
    return file;
  }

  readonly imports: Immediate<Pick<wit.Imports, "state" | "events" | "history" | "attachments" | "memory">> = {
    state: {
      get: (key) => this.state.get(key)?.slice(),
      keys: (prefix) => [...this.state.keys()].filter((key) => key.startsWith(prefix)).sort(),
      write: (writes) => void this.push([], writes),
    },
    events: {
      push: (events, writes) => this.push(events, writes),
      pushDeferred: (event) => void this.deferred.push(event),
      pushCandidate: (candidate, writes) => {
        const receipts = this.push(
          candidate.sources?.map((source) => ({ ...source, storeOnly: true })),
          writes,
        );
        this.candidates.push(candidate);
        return receipts;
      },
      drain: ({ kinds = [], senders = [], meta = {} } = {}) => {
        const allows = (list: string[], value = "") => list.length === 0 || list.includes(value);
        return this.#log
          .filter((event) => event.origin === "external" && allows(kinds, event.kind) && allows(senders, event.sender))
          .filter((event) => holds(event.meta ?? {}, meta as object) && this.#pending.delete(event.cursor));
      },
      withdraw: (cursor) => this.#pending.delete(cursor),
      promote: (cursor, trigger) => this.#pending.has(cursor) && !!Object.assign(this.events[cursor - 1]!, { trigger }),
    },
    history: {
      get: (cursor) => this.#log[cursor - 1],
      latest: () => this.#log.length,
      range: (filter, limit) => this.#matching(filter, limit),
      around: (cursor, before, after) => this.#around(cursor, before, after),
      grep: (keyword, filter, context, limit) =>
        this.#matching(filter, limit, keyword).map(({ cursor }) => ({
          cursor,
          events: this.#around(cursor, context, context),
        })),
    },
    attachments: { read: (handle) => this.#read(handle) },
    memory: {
      files: () =>
        [...this.memory.keys()].sort().map((path) => {
          const { bytes, modified } = this.#file(path);
          return { path, size: bytes.length, modified };
        }),
      read: (path) => this.#file(path).bytes.slice(),
      readText: (path) => toText(this.#file(path).bytes),
      write: (path, bytes) => void this.memory.set(path, { bytes: copy(bytes), modified: this.now() }),
      rename: (path, to) => {
        if (this.memory.has(to)) throw new PluginError("invalid", `${to} exists already`);
        this.memory.set(to, this.#file(path, true)).delete(path);
      },
      delete: (path) => void (this.#file(path, true), this.memory.delete(path)),
    },
  };
}

/** Interfaces whose asynchronous functions may also answer at once. */
export type Immediate<Interfaces> = {
  [Name in keyof Interfaces]: {
    [Key in keyof Interfaces[Name]]: Interfaces[Name][Key] extends (...values: infer Values) => infer Result
      ? (...values: Values) => Result | Awaited<Result>
      : never;
  };
};

const holds = (whole: object, part: object) =>
  Object.entries(part).every(([key, value]) => isDeepStrictEqual(Reflect.get(whole, key), value));
