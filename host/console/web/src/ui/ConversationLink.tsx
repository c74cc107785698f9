import { useCallback } from "preact/hooks";
import { conversationApi } from "../api/conversations";
import { MAIN, timelineHref } from "../app/conversation";
import { useMessages } from "../i18n";
import { useResource } from "../lib/useResource";

interface Props {
  bot: string;
  id: string;
}

/** A guest chooses their own name, so the id always stands beside it. */
export function ConversationName({ id, name }: { id: string; name?: string | null }) {
  return name && name !== id ? (
    <>
      <bdi>{name}</bdi> <small class="mono">{id}</small>
    </>
  ) : (
    <span class="mono">{id}</span>
  );
}

/** For where only the id is at hand. It looks the name up. */
export function ConversationLink({ bot, id }: Props) {
  const load = useCallback(
    async (signal: AbortSignal) => (id === MAIN ? "" : (await conversationApi(bot).get(id, signal)).name),
    [bot, id],
  );
  return (
    <a href={timelineHref(bot, id)}>
      <ConversationName id={id} name={useResource(load, { live: false }).data} />
    </a>
  );
}

/** Says in which guest's conversation something came about. Nothing for the operator's own. */
export function Whose({ bot, id }: Props) {
  const m = useMessages().common;
  if (id === MAIN) return null;
  return (
    <span class="whose">
      {m.inConversation} <ConversationLink bot={bot} id={id} />
    </span>
  );
}
