import { useCallback } from "preact/hooks";
import type { PageProps } from "../../app/pages";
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

export function EventsPage({ bot, query }: PageProps) {
  const m = useEventsText();
  const around = query.get("around");
  return (
    <>
      <PageHeader title={useMessages().pages.events} detail={m.zone(bot.name, bot.timezone)} />
      {around ? (
        <Context key={around} bot={bot.name} query={query} cursor={around} />
      ) : (
        <Results bot={bot} query={query} />
      )}
    </>
  );
}

function Results({ bot, query }: Pick<PageProps, "bot" | "query">) {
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
  const paging = usePaging(query, "upto", found.data?.next);
  const events = found.data?.events;
  const isFiltered = [...FILTER_NAMES, "upto"].some((name) => query.get(name));

  return (
    <div class="page-scroll stack">
      <Filters bot={bot} query={query} />
      <Pending resource={found} />
      {events?.length === 0 &&
        (isFiltered ? <Empty title={m.noMatch} hint={m.noMatchHint} /> : <Empty title={m.none} hint={m.noneHint} />)}
      {events && events.length > 0 && <EventList label={m.list} events={events} bot={bot.name} query={query} />}
      <Pager {...paging} />
    </div>
  );
}
