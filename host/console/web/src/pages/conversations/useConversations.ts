import { useCallback, useState } from "preact/hooks";
import { conversationApi } from "../../api/conversations";
import { useResource } from "../../lib/useResource";

/** A page of the conversations that match. It costs the same however many there are, and wakes none. */
export function useConversations(bot: string, search: string, limit: number) {
  const q = search.trim() || undefined;
  const [walked, setWalked] = useState<{ q?: string; bounds: string[] }>({ bounds: [] });
  const bounds = walked.q === q ? walked.bounds : [];
  const before = bounds.at(-1);
  const load = useCallback(
    (signal: AbortSignal) => conversationApi(bot).list({ q, before, limit }, signal),
    [bot, q, before, limit],
  );
  // A search may read every name, which is too much to repeat at every change.
  const resource = useResource(load, { live: !q });
  const next = resource.data?.next;
  return {
    resource,
    rows: resource.data?.conversations,
    isAll: !q && !before && !next,
    pager: {
      onNewer: before ? () => setWalked({ q, bounds: bounds.slice(0, -1) }) : undefined,
      onOlder: next ? () => setWalked({ q, bounds: [...bounds, next] }) : undefined,
    },
  };
}
