import { setQuery } from "../../app/route";

/**
 * The handlers of a `Pager` over a list that can only be read backwards. The address holds the page's bound under
 * `name`, and `next` is that of the page before it. `cameFrom` keeps the way back. From a page that was opened by
 * its address, Newer leads to the first.
 */
export function usePaging(query: URLSearchParams, name: string, cameFrom: Map<string, string>, next?: number) {
  const here = query.get(name) ?? "";

  function older() {
    cameFrom.set(String(next), here);
    setQuery({ [name]: next });
  }

  return {
    onOlder: next === undefined ? undefined : older,
    onNewer: here ? () => setQuery({ [name]: cameFrom.get(here) }) : undefined,
  };
}
