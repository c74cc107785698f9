import type { Bytes } from "../bytes.js";
import type { Candidate, NewAttachmentInit, NewEvent, Receipt } from "../contract/generated.js";
import { host } from "../platform.js";
import { imported } from "./direct.js";
import { type StateChanges, toWrites } from "./state.js";

export interface PushOptions {
  /** Committed together with the events, so that a crash neither skips nor repeats one. */
  state?: StateChanges;
}

/** Stores an event, external unless it says otherwise, and resolves once it is on disk. */
function push(event: NewEvent, options?: PushOptions): Promise<Receipt>;
/** Stores several events in one transaction. */
function push(events: NewEvent[], options?: PushOptions): Promise<Receipt[]>;
async function push(given: NewEvent | NewEvent[], options?: PushOptions): Promise<Receipt | Receipt[] | undefined> {
  const receipts = await host().events.push([given].flat(), toWrites(options?.state));
  return Array.isArray(given) ? receipts : receipts[0];
}

/** Puts events before the bot. */
export const events = imported("events", {
  push,
  /** Archives a candidate's sources, and queues it for `project`. */
  pushCandidate: async (candidate: Candidate, options?: PushOptions): Promise<Receipt[]> =>
    host().events.pushCandidate(candidate, toWrites(options?.state)),
});

/** A record of something that the bot said outside, which is kept and not delivered. */
export const speech = (kind: string, text: string): NewEvent => ({ kind, text, storeOnly: true, tags: ["speak"] });

/** A file for an event or a tool's result: new bytes, or a handle that the plugin may read. */
export function attachment(
  file: ({ mime: string; bytes: Bytes } | { handle: string }) & Omit<NewAttachmentInit, "content">,
): NewAttachmentInit {
  const { name, fallback } = file;
  if ("handle" in file) return { name, fallback, content: { type: "stored", value: file.handle } };
  return { name, fallback, content: { type: "fresh", mime: file.mime, bytes: file.bytes } };
}
