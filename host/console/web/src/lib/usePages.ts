import { useCallback, useState } from "preact/hooks";
import { useResource } from "./useResource";

const PAGE_ROWS = 100;

type Load<Row> = (paging: { before?: number; limit: number }, signal: AbortSignal) => Promise<Row[]>;

/**
 * Pages through rows that come oldest first, and shows them newest first. A new `load` goes back to the newest.
 * Only the newest page refreshes itself. Set `large` for rows so big that the host may end a page early.
 */
export function usePages<Row extends { id?: number }>(
  load: Load<Row>,
  { live = true, everyMs = 0, large = false } = {},
) {
  const [walked, setWalked] = useState<{ load?: Load<Row>; bounds: number[] }>({ bounds: [] });
  const bounds = walked.load === load ? walked.bounds : [];
  const before = bounds.at(-1);
  const isNewest = before === undefined;
  const loadPage = useCallback(
    async (signal: AbortSignal) => {
      // One row more than is shown tells whether there is another page.
      const found = await load({ before, limit: PAGE_ROWS + 1 }, signal);
      const rows = found.slice(-PAGE_ROWS).reverse();
      const oldest = rows.at(-1)?.id;
      const hasOlder =
        found.length > PAGE_ROWS ||
        (large && oldest !== undefined && (await load({ before: oldest, limit: 1 }, signal)).length > 0);
      return { rows, next: hasOlder ? oldest : undefined };
    },
    [load, before, large],
  );
  const resource = useResource(loadPage, { live: live && isNewest, everyMs });
  const { rows, next } = resource.data ?? {};
  return {
    resource,
    rows,
    pager: {
      onNewer: isNewest ? undefined : () => setWalked({ load, bounds: bounds.slice(0, -1) }),
      onOlder: next === undefined ? undefined : () => setWalked({ load, bounds: [...bounds, next] }),
    },
  };
}
