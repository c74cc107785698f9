import { useConversation } from "../../app/conversation";
import { href, setQuery } from "../../app/route";
import { compact, duration } from "../../lib/format";
import { costOf, roleOf } from "../../request/ledger";
import { Outcome, Reason } from "../../request/Outcome";
import { useRequestText } from "../../request/strings";
import { Attachments } from "../../ui/Attachments";
import { Badge } from "../../ui/Badge";
import { Fold } from "../../ui/Fold";
import { Icon } from "../../ui/Icon";
import { LongText } from "../../ui/LongText";
import { PERSONA, wasNotRun, type CallRow, type DeliveryRow, type RoundRow, type ThoughtRow } from "./rows";
import { useChatText } from "./strings";

export function Call({ row, bot }: { row: CallRow; bot: string }) {
  const m = useChatText();
  const outcome = row.result?.item.type === "result" ? row.result.item : undefined;
  const result = outcome?.text ?? m.noResult;
  const title = (
    <>
      <span class="mono">{row.name}</span>{" "}
      {outcome?.failed && (wasNotRun(row) ? <Badge>{m.notRun}</Badge> : <Badge tone="bad">{m.failed}</Badge>)}
    </>
  );
  return (
    <Fold icon="tool" kind="call" label={`${m.toolCall} ${row.name}`} title={title} gist={result} ms={row.ms}>
      <p class="caption">{m.arguments}</p>
      <LongText text={row.arguments} />
      <p class="caption">{m.result}</p>
      <LongText text={result} />
      <Attachments bot={bot} blobs={row.result?.blobs} />
    </Fold>
  );
}

export function Delivery({ row: { events, blobs, ms }, bot }: { row: DeliveryRow; bot: string }) {
  const m = useChatText();
  const conversation = useConversation();
  const label = events[0]?.span ? m.events(events.length) : m.delivery;
  const news = events.find(({ span }) => span?.source !== PERSONA) ?? events[0];
  return (
    <Fold icon="event" kind="event" label={label} gist={news?.text ?? ""} ms={ms}>
      {events.map(({ span, text }, index) => (
        <div key={index}>
          {span && (
            <a href={href(bot, "events", [], { around: span.cursor, conversation })}>
              #{span.cursor} · {span.source} · {span.type}
            </a>
          )}
          <LongText text={text} />
        </div>
      ))}
      <Attachments bot={bot} blobs={blobs} />
    </Fold>
  );
}

export function Thought({ row: { kind, text, ms, replyTo } }: { row: ThoughtRow }) {
  const m = useChatText();
  return (
    <Fold icon="thought" kind="thought" label={replyTo ? m.replyTo(replyTo) : m[kind]} gist={text} ms={ms}>
      <LongText prose text={text.trim()} />
    </Fold>
  );
}

/** Heads what one model call wrote, and opens its request. */
export function Round({ row: { round, fork, attempt } }: { row: RoundRow }) {
  const m = useChatText();
  const name = useRequestText().round(round);
  const { input, output } = attempt?.meters ?? {};
  const tokens = typeof input === "number" && typeof output === "number" && m.inAndOut(compact(input), compact(output));
  const facts = attempt ? [tokens, costOf(attempt), duration(attempt.elapsedMs)] : [];
  return (
    <>
      <div class="round" data-kind={fork ? "fork" : undefined}>
        <button
          class="link"
          title={m.openRound}
          onClick={() => setQuery(fork ? { request: attempt?.request ?? "" } : { round })}
        >
          {fork && <Icon name="fork" />}
          <span class="clip">{fork && attempt ? `${m.fork(roleOf(attempt))} · ${name}` : name}</span>
        </button>
        {attempt && attempt.outcome !== "completed" && <Outcome attempt={attempt} />}
        <span class="clip">{facts.filter(Boolean).join(" · ")}</span>
      </div>
      {attempt?.error && (
        <small>
          <Reason text={attempt.error} />
        </small>
      )}
    </>
  );
}
