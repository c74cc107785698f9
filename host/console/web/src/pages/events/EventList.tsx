import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { BotEvent, Delivery } from "../../api/types";
import { InConversation, MAIN } from "../../app/conversation";
import { href } from "../../app/route";
import { useMessages } from "../../i18n";
import { Attachments, ownText } from "../../ui/Attachments";
import { Badge, type Tone } from "../../ui/Badge";
import { ConversationLink } from "../../ui/ConversationLink";
import { Facts } from "../../ui/Facts";
import { Icon } from "../../ui/Icon";
import { LongText } from "../../ui/LongText";
import { Excerpt } from "./Excerpt";
import { useEventsText } from "./strings";

const TONES: Partial<Record<Delivery, Tone>> = { pending: "warn", candidate: "warn" };

interface Props {
  bot: string;
  query: URLSearchParams;
}

export function EventList({ label, events, ...shared }: Props & { label: string; events: BotEvent[] }) {
  return (
    <ol class="bare event-list" aria-label={label}>
      {events.map((event) => (
        <Event key={event.cursor} event={event} {...shared} />
      ))}
    </ol>
  );
}

function Event({ bot, query, event }: Props & { event: BotEvent }) {
  const m = useEventsText();
  const [open, setOpen] = useState(false);
  const row = useRef<HTMLLIElement>(null);
  const { cursor, ts, source, type, senderKey, delivery, blobs, conversation } = event;
  const isCentre = query.get("around") === String(cursor);
  const text = ownText(event);

  useLayoutEffect(() => {
    if (isCentre) row.current?.scrollIntoView({ block: "center" });
  }, [isCentre]);

  return (
    <li ref={row} aria-current={isCentre || undefined}>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          {/* As the host wrote it, in the bot's zone, which is the zone of the filters too. */}
          <time dateTime={ts}>{ts.slice(0, 19).replace("T", " ")}</time>
          <span class="event-origin clip">
            <b>{source}</b> {type.startsWith(`${source}.`) ? type.slice(source.length + 1) : type}
          </span>
          <span class="event-text">
            {senderKey && <span class="muted">{senderKey}: </span>}
            <Excerpt text={text || event.text} keyword={query.get("q") ?? ""} />
          </span>
          <span class="row event-marks">
            {conversation !== MAIN && (
              <span class="badge info clip event-conversation" title={conversation}>
                {conversation}
              </span>
            )}
            {blobs && (
              <span class="row" role="img" aria-label={m.attachments(blobs.length)}>
                <Icon name="image" />
              </span>
            )}
            {delivery !== "delivered" && <Badge tone={TONES[delivery]}>{m.deliveries[delivery]}</Badge>}
          </span>
        </summary>
        {open && (
          <div class="event-body stack tight">
            {text && <LongText text={text} />}
            <InConversation.Provider value={conversation}>
              <Attachments bot={bot} blobs={blobs} />
            </InConversation.Provider>
            <EventFacts bot={bot} event={event} />
          </div>
        )}
      </details>
      {!isCentre && (
        <a
          href={href(bot, "events", [], { ...Object.fromEntries(query), around: cursor })}
          aria-label={m.contextOf(cursor)}
        >
          {m.context}
        </a>
      )}
    </li>
  );
}

function EventFacts({ bot, event }: { bot: string; event: BotEvent }) {
  const m = useEventsText();
  const { source, type, senderKey: sender, meta, conversation } = event;
  const { common } = useMessages();
  const filter = (name: string, value: string) => <a href={href(bot, "events", [], { [name]: value })}>{value}</a>;
  return (
    <Facts
      items={[
        [m.cursor, event.cursor],
        [m.time, event.ts],
        [
          common.conversation,
          <>
            <ConversationLink bot={bot} id={conversation} /> ·{" "}
            <a href={href(bot, "events", [], { conversation })}>{m.onlyThese}</a>
          </>,
        ],
        [m.source, filter("source", source)],
        [m.type, filter("type", type)],
        [m.sender, sender && filter("sender", sender)],
        [m.origin, m.origins[event.origin]],
        [m.delivery, m.deliveries[event.delivery]],
        [m.tags, event.tags?.join(", ")],
        [m.run, event.run],
        [m.meta, meta && <LongText text={JSON.stringify(meta, null, 2)} />],
      ]}
    />
  );
}
