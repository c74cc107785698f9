import { useCallback } from "preact/hooks";
import { api } from "../../api";
import type { BotStatus } from "../../api/types";
import { useConversation } from "../../app/conversation";
import { href } from "../../app/route";
import { useResource } from "../../lib/useResource";
import { Fold } from "../../ui/Fold";
import { useChatText } from "./strings";

const NEWEST = 10;
const GIST_LENGTH = 300;

/** The external events that the model has not had yet. */
export function Queue({ bot: { name, behind } }: { bot: BotStatus }) {
  const m = useChatText();
  const conversation = useConversation();
  const load = useCallback(
    async (signal: AbortSignal) => {
      const read = (delivery: "pending" | "candidate") =>
        api.events(name, { conversation, delivery, origin: "external", limit: NEWEST }, signal);
      const lists = await Promise.all([read("pending"), read("candidate")]);
      return lists.flatMap(({ events }) => events).sort((a, b) => a.cursor - b.cursor);
    },
    [name, conversation],
  );
  const events = useResource(load).data?.slice(-NEWEST) ?? [];
  const last = events.at(-1);

  return (
    <Fold icon="clock" kind="event" label={m.waiting(behind)} gist={last ? `[${last.source}] ${last.text}` : ""}>
      {events.map(({ cursor, source, text }) => (
        <p key={cursor} class="clip">
          <b>{source}</b> {text.slice(0, GIST_LENGTH)}
        </p>
      ))}
      <a href={href(name, "events", [], { delivery: "pending", conversation })}>{m.allWaiting}</a>
    </Fold>
  );
}
