import { type Bytes, toText } from "../bytes.js";
import type { StateWrite } from "../contract/generated.js";
import { host } from "../platform.js";

/** New values by key. Each is stored as JSON, and `undefined` deletes its key. */
export type StateChanges = Record<string, unknown>;

export const toWrites = (changes: StateChanges = {}): StateWrite[] =>
  Object.entries(changes).map(([key, value]) => ({ key, value: JSON.stringify(value) }));

/** Keys and values that the host keeps for this mount, across restarts and upgrades. A write resolves once on disk. */
export const state = {
  async get<T = unknown>(key: string): Promise<T | undefined> {
    const bytes = await state.getBytes(key);
    return bytes && (JSON.parse(toText(bytes)) as T);
  },
  set: (key: string, value: unknown): Promise<void> => state.update({ [key]: value }),
  delete: (key: string): Promise<void> => state.set(key, undefined),
  /** Makes all the changes or none. */
  update: async (changes: StateChanges): Promise<void> => host().state.write(toWrites(changes)),
  /** In order. */
  keys: (prefix = ""): Promise<string[]> => host().state.keys(prefix),
  getBytes: (key: string): Promise<Uint8Array | undefined> => host().state.get(key),
  setBytes: (key: string, value: Bytes): Promise<void> => host().state.write([{ key, value }]),
};
