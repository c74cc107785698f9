import { botRemoved, withoutBot } from "../../lib/removals";
import { store, useStore } from "../../lib/store";

type Secrets = ReadonlyMap<string, string>;

const NONE: Secrets = new Map();
/** Typed and not saved yet. Like the rest of their form they outlast a visit to another page, but in memory only. */
const drafts = store<ReadonlyMap<string, Secrets>>(new Map());

botRemoved.listen((bot) => drafts.set(withoutBot(drafts.get(), bot)));

addEventListener("beforeunload", (event) => {
  if (drafts.get().size > 0) event.preventDefault();
});

export function useSecretDrafts(key: string): [Secrets, (secrets?: Secrets) => void] {
  function set(secrets = NONE) {
    const all = new Map(drafts.get());
    if ([...secrets.values()].some(Boolean)) all.set(key, secrets);
    else all.delete(key);
    drafts.set(all);
  }
  return [useStore(drafts).get(key) ?? NONE, set];
}
