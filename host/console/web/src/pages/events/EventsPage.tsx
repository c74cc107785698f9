import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PageProps } from "../../app/page-props";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { PageHeader } from "../../ui/PageHeader";
import { Pager } from "../../ui/Pager";
import { Empty, Pending } from "../../ui/states";
import { Context } from "./Context";
import { EventList } from "./EventList";
import { Filters } from "./Filters";
import { FILTER_NAMES, findEvents } from "./search";
import { useEventsText } from "./strings";
import { usePaging } from "./usePaging";
import "./events.css";

/** Where the reader is among the results, which outlasts a look at an event's context. */
interface Place {
  cameFrom: Map<string, string>;
  scrolled?: { address: string; top: number };
}

export function EventsPage({ bot, query }: PageProps) {
  const m = useEventsText();
  const around = query.get("around");
  const [place] = useState<Place>(() => ({ cameFrom: new Map() }));
  return (
    <>
      <PageHeader title={useMessages().pages.events} detail={m.zone(bot.name, bot.timezone)} />
      {around ? (
        <Context key={around} bot={bot.name} query={query} cursor={around} />
      ) : (
        <Results bot={bot} query={query} place={place} />
      )}
    </>
  );
}

function Results({ bot, query, place }: Pick<PageProps, "bot" | "query"> & { place: Place }) {
  const m = useEventsText();
  const address = query.toString();
  const found = useResource(
    useCallback(
      (signal: AbortSignal) => findEvents(bot.name, new URLSearchParams(address), signal),
      [bot.name, address],
    ),
    // A search may read the whole history, which is too much to repeat at every change.
    { live: !query.get("q") },
  );
  const paging = usePaging(query, "upto", place.cameFrom, found.data?.next);
  const events = found.data?.events;
  const isFiltered = [...FILTER_NAMES, "upto"].some((name) => query.get(name));
  const scroller = useRef<HTMLDivElement>(null);
  const isLoaded = Boolean(events);

  useLayoutEffect(() => {
    if (isLoaded && place.scrolled?.address === address) scroller.current?.scrollTo({ top: place.scrolled.top });
  }, [isLoaded, address, place]);

  return (
    <div
      class="page-scroll stack"
      ref={scroller}
      onScroll={({ currentTarget }) => isLoaded && (place.scrolled = { address, top: currentTarget.scrollTop })}
    >
      <Filters bot={bot} query={query} />
      <Pending resource={found} />
      {events?.length === 0 &&
        (isFiltered ? <Empty title={m.noMatch} hint={m.noMatchHint} /> : <Empty title={m.none} hint={m.noneHint} />)}
      {events && events.length > 0 && <EventList label={m.list} events={events} bot={bot.name} query={query} />}
      <Pager {...paging} />
    </div>
  );
}
