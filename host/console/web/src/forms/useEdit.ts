import { useEffect, useRef, useState } from "preact/hooks";
import { saves } from "../lib/changes";
import { botRemoved, withoutBot } from "../lib/removals";
import { store, useStore } from "../lib/store";

export interface Revised {
  text: string;
  revision: string;
}

/** Unsaved texts, each with the revision that it began from. They outlast a visit to another page, not their bot. */
const drafts = store<ReadonlyMap<string, Revised>>(new Map());

botRemoved.listen((bot) => drafts.set(withoutBot(drafts.get(), bot)));

addEventListener("beforeunload", (event) => {
  if (drafts.get().size > 0) event.preventDefault();
});

function setDraft(key: string, draft?: Revised): void {
  const all = new Map(drafts.get());
  if (draft) all.set(key, draft);
  else all.delete(key);
  drafts.set(all);
}

export function dropDrafts(prefix: string): void {
  drafts.set(new Map([...drafts.get()].filter(([key]) => !key.startsWith(prefix))));
}

export function useDrafts(): ReadonlyMap<string, Revised> {
  return useStore(drafts);
}

export interface Edit {
  text: string;
  stored: Revised;
  dirty: boolean;
  /** The stored text has changed since the editing began. */
  stale: boolean;
  setText: (text: string) => void;
  discard: () => void;
  /** The host refuses this while the edit is stale. */
  save: () => Promise<void>;
  /** Replaces the stored text as it is shown now. */
  overwrite: () => Promise<void>;
}

/** Edits a text that others can change too. Give the component that calls this `key` as its own key. */
export function useEdit(key: string, loaded: Revised, write: (change: Revised) => Promise<Revised>): Edit {
  const draft = useDrafts().get(key);
  // What a save returned stands in until `loaded` has caught up.
  const [written, setWritten] = useState<{ over: string; result: Revised }>();
  // A mount that restarts for a save has a revision of its own meanwhile, with the old values.
  const lastLoaded = useRef(loaded);
  lastLoaded.current = loaded;
  const caughtUp = written && written.over !== loaded.revision;
  useEffect(() => {
    if (caughtUp) setWritten(undefined);
  }, [caughtUp]);
  const stored = written && !caughtUp ? written.result : loaded;
  const text = draft?.text ?? stored.text;
  const revision = draft?.revision ?? stored.revision;

  async function saveOver(base: string) {
    const result = await write({ text, revision: base });
    const latest = drafts.get().get(key);
    saves.emit();
    setWritten({ over: lastLoaded.current.revision, result });
    setDraft(key, latest && latest.text !== text ? { text: latest.text, revision: result.revision } : undefined);
  }

  return {
    text,
    stored,
    dirty: Boolean(draft),
    stale: revision !== stored.revision && text !== stored.text,
    setText: (next) => setDraft(key, next === stored.text ? undefined : { text: next, revision }),
    discard: () => setDraft(key),
    save: () => saveOver(text === stored.text ? stored.revision : revision),
    overwrite: () => saveOver(stored.revision),
  };
}
