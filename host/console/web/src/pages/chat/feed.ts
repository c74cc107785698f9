/** After missing this much, starting again from the newest page is better than filling the gap. */
const CATCH_UP = 500;

/** An unbroken run that ends at the newest item. */
export interface Tail<T> {
  items: T[];
  hasOlder: boolean;
}

interface Source<T> {
  pageSize: number;
  idOf: (item: T) => number;
  /** Items between two ids, which are left out, oldest first. */
  read: (range: { before?: number; after?: number; limit: number }, signal?: AbortSignal) => Promise<T[]>;
  /** Such an item is read again until it has settled. */
  mayChange?: (item: T) => boolean;
}

/** Reads a long list from its end. What it costs does not depend on the list's length. */
export function feed<T>({ pageSize, idOf, read, mayChange = () => false }: Source<T>) {
  let kept = CATCH_UP;

  async function pageBefore(newer: T[], signal?: AbortSignal): Promise<Tail<T>> {
    const page = await read({ before: newer[0] && idOf(newer[0]), limit: pageSize }, signal);
    return { items: [...page, ...newer], hasOlder: page.length === pageSize };
  }

  return {
    async older(old: Tail<T>): Promise<Tail<T>> {
      kept += pageSize;
      return old.hasOlder ? pageBefore(old.items) : old;
    },

    /** With `trim` it lets go of the oldest items, so that a page left open for days stays light. */
    async fresh(old: Tail<T> | undefined, trim: boolean, signal: AbortSignal): Promise<Tail<T>> {
      const changing = old?.items.find(mayChange);
      const last = old?.items.at(-1);
      if (!old || !last) return pageBefore([], signal);
      const after = changing ? idOf(changing) - 1 : idOf(last);
      const page = await read({ after, limit: CATCH_UP }, signal);
      if (page.length === CATCH_UP) return pageBefore([], signal);
      const items = [...old.items.filter((item) => idOf(item) <= after), ...page];
      return trim && items.length > kept ? { items: items.slice(-kept), hasOlder: true } : { ...old, items };
    },
  };
}
