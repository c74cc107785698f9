import type { Delivery } from "../../api/types";
import { Markdown } from "../../markdown/Markdown";
import { Attachments, ownText } from "../../ui/Attachments";
import { Badge } from "../../ui/Badge";
import { LongText } from "../../ui/LongText";
import { Time } from "../../ui/Time";
import { isGuests, REPLY, SENT, type MessageRow, type UnsentRow } from "./rows";
import { useChatText } from "./strings";

const NEVER_DELIVERED: Delivery[] = ["hidden", "withdrawn", "discarded", "passed-over"];

export function Message({ row: { event, fromOperator, ms }, bot }: { row: MessageRow; bot: string }) {
  const m = useChatText();
  const fromGuest = isGuests(event);
  const isToBot = fromOperator || fromGuest;
  const author = fromOperator ? m.you : fromGuest ? m.guest : bot;
  // Another World words its own record of what the bot said there.
  const isQuoted = event.type !== SENT && event.type !== REPLY;
  const text = ownText(event);
  return (
    <article class={fromOperator ? "message operator" : fromGuest ? "message guest" : "message"} aria-label={author}>
      <div class="byline">
        <b>{author}</b> {fromGuest && event.senderKey && <bdi class="clip">{event.senderKey}</bdi>} <Time ms={ms} />
        {isToBot && event.delivery === "pending" && <Badge tone="warn">{m.queued}</Badge>}
        {isToBot && NEVER_DELIVERED.includes(event.delivery) && <Badge>{m.undelivered}</Badge>}
      </div>
      <div class="bubble stack tight">
        {text && (isToBot || isQuoted ? <LongText prose text={text} /> : <Markdown text={text} />)}
        <Attachments bot={bot} blobs={event.blobs} />
      </div>
    </article>
  );
}

export function Unsent({ row: { text, stopped, ms }, bot }: { row: UnsentRow; bot: string }) {
  const m = useChatText();
  return (
    <article class="message writing" aria-label={bot}>
      <div class="byline">
        <b>{bot}</b> <Time ms={ms} /> <Badge>{stopped ? m.stoppedUnsent : m.interruptedUnsent}</Badge>
      </div>
      <div class="bubble">
        <Markdown text={text} />
      </div>
    </article>
  );
}
