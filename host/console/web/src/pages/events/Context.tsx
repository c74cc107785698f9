import { useCallback, useRef, useState } from "preact/hooks";
import { LIMITS } from "../../api/limits";
import type { BotEvent } from "../../api/types";
import { href } from "../../app/route";
import { useResource } from "../../lib/useResource";
import { Icon } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { Empty, Pending } from "../../ui/states";
import { EventList } from "./EventList";
import { eventsAround } from "./search";
import { useEventsText } from "./strings";

const FIRST = 10;
const STEP = 40;
/** On each side, which keeps both within what one query may give. */
const MOST = LIMITS.pageItems / 2 - FIRST;

/** An event among its neighbours, whatever the filters but that on the conversation. */
export function Context({ bot, query, cursor }: { bot: string; query: URLSearchParams; cursor: string }) {
  const m = useEventsText();
  const [reach, setReach] = useState({ before: FIRST, after: FIRST });
  const conversation = query.get("conversation") ?? undefined;
  const resource = useResource(
    useCallback(
      (signal: AbortSignal) => eventsAround(bot, { cursor, conversation, ...reach }, signal),
      [bot, cursor, conversation, reach],
    ),
  );
  // The rows stay while more are on their way, so that the reader keeps their place.
  const shown = useRef<BotEvent[]>();
  const events = (shown.current = resource.data ?? shown.current);
  const centre = Number(cursor);

  function more(side: "before" | "after") {
    const found = events?.filter((event) => (side === "before" ? event.cursor < centre : event.cursor > centre));
    if (!found || found.length < reach[side] || reach[side] >= MOST) return null;
    return <button onClick={() => setReach({ ...reach, [side]: reach[side] + STEP })}>{m.reach[side]}</button>;
  }

  return (
    <div class="page-scroll stack tight event-context">
      <div class="row wrap event-context-head">
        <a class="button" href={href(bot, "events", [], { ...Object.fromEntries(query), around: "" })}>
          <Icon name="back" /> {m.back}
        </a>
        <h2>{m.contextOf(centre)}</h2>
      </div>
      {events?.length === 0 && <Empty title={m.none} hint={m.noneHint} />}
      {events && events.length > 0 && (
        <>
          {!events.some((event) => event.cursor === centre) && <Notice tone="warn">{m.gone}</Notice>}
          {more("after")}
          <EventList label={m.context} events={events.toReversed()} bot={bot} query={query} />
          {more("before")}
        </>
      )}
      {(!events || resource.error) && <Pending resource={resource} />}
    </div>
  );
}
