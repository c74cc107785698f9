import { useCallback, useState } from "preact/hooks";
import { useResource } from "./useResource";

const PAGE_ROWS = 100;

type Load<Row> = (paging: { before?: number; limit: number }, signal: AbortSignal) => Promise<Row[]>;

/**
 * Pages through rows that come oldest first, and shows them newest first. A new `load` goes back to the newest.
 * Only the newest page refreshes itself.
 */
export function usePages<Row extends { id?: number }>(load: Load<Row>, { live = true, everyMs = 0 } = {}) {
  const [walked, setWalked] = useState<{ load?: Load<Row>; bounds: number[] }>({ bounds: [] });
  const bounds = walked.load === load ? walked.bounds : [];
  const before = bounds.at(-1);
  const isNewest = before === undefined;
  // One row more than is shown tells whether there is another page.
  const loadPage = useCallback((signal: AbortSignal) => load({ before, limit: PAGE_ROWS + 1 }, signal), [load, before]);
  const resource = useResource(loadPage, { live: live && isNewest, everyMs });
  const rows = resource.data?.slice(-PAGE_ROWS).reverse();
  const next = (resource.data?.length ?? 0) > PAGE_ROWS ? rows?.at(-1)?.id : undefined;
  return {
    resource,
    rows,
    pager: {
      onNewer: isNewest ? undefined : () => setWalked({ load, bounds: bounds.slice(0, -1) }),
      onOlder: next === undefined ? undefined : () => setWalked({ load, bounds: [...bounds, next] }),
    },
  };
}
