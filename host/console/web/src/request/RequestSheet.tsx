import { useCallback, useEffect, useMemo } from "preact/hooks";
import { InConversation, useConversation } from "../app/conversation";
import { href, setQuery } from "../app/route";
import { changes } from "../lib/changes";
import { downloadJson } from "../lib/download";
import { useResource } from "../lib/useResource";
import { Attachments, ownText } from "../ui/Attachments";
import { Copy } from "../ui/Code";
import { Whose } from "../ui/ConversationLink";
import { Fold } from "../ui/Fold";
import { LongText } from "../ui/LongText";
import { Section } from "../ui/Section";
import { Sheet } from "../ui/Sheet";
import { Pending } from "../ui/states";
import { AttemptFacts } from "./AttemptFacts";
import { isFork, ledger, type ModelRequest } from "./ledger";
import { Records } from "./Records";
import { useRequestText } from "./strings";

/** Shows the request that the address names with `round` or `request`, if it names one. */
export function RequestSheet({ bot, query }: { bot: string; query: URLSearchParams }) {
  const by = query.get("round") ? "round" : "request";
  const id = query.get(by);
  return id ? <Opened key={id} bot={bot} by={by} id={id} /> : null;
}

function Opened({ bot, by, id }: { bot: string; by: "round" | "request"; id: string }) {
  const m = useRequestText();
  const conversation = useConversation();
  const load = useCallback(
    (signal: AbortSignal) =>
      by === "round" ? ledger.round(bot, conversation, id, signal) : ledger.request(bot, id, signal),
    [bot, conversation, by, id],
  );
  // A request can be megabytes long and never changes, so it is read again only until its cost is known.
  const resource = useResource(load, { live: false });
  const { data: request, retry } = resource;
  const isRunning = request && !request.attempt;
  useEffect(() => (isRunning ? changes.listen(retry) : undefined), [isRunning, retry]);

  return (
    <Sheet title={by === "round" ? m.round(id) : m.request} onClose={() => setQuery({ round: "", request: "" })}>
      <Pending resource={resource} />
      {request && (
        <InConversation.Provider value={request.conversation}>
          {request.conversation !== conversation && <Whose bot={bot} id={request.conversation} />}
          <Section title={m.call} level={3}>
            {request.attempt ? <AttemptFacts attempt={request.attempt} /> : <p class="muted">{m.running}</p>}
          </Section>
          {!request.attempt?.diagnostic && <Waking bot={bot} request={request} />}
          <Given bot={bot} request={request} />
          <Body request={request} />
        </InConversation.Provider>
      )}
    </Sheet>
  );
}

interface Props {
  bot: string;
  request: ModelRequest;
}

function Waking({ bot, request: { wokenBy, attempt } }: Props) {
  const m = useRequestText();
  return (
    <Section title={m.woke} level={3}>
      {wokenBy.length === 0 && <p class="muted">{attempt && isFork(attempt) ? m.forked : m.resumed}</p>}
      <div>
        {wokenBy.map((event) => (
          <Fold
            key={event.cursor}
            icon="event"
            kind="event"
            label={event.source}
            gist={event.text}
            ms={Date.parse(event.ts)}
          >
            <a href={href(bot, "events", [], { around: event.cursor, conversation: event.conversation })}>
              #{event.cursor} · {event.type}
            </a>
            <LongText text={ownText(event)} />
            <Attachments bot={bot} blobs={event.blobs} />
          </Fold>
        ))}
      </div>
    </Section>
  );
}

function Given({ bot, request: { system, tools, records } }: Props) {
  const m = useRequestText();
  return (
    <Section title={m.sent} level={3}>
      <div>
        <Fold icon="persona" label={m.system} gist={system}>
          <LongText text={system} />
        </Fold>
        <Fold icon="tool" label={m.tools(tools.length)} gist={tools.map(({ name }) => name).join(", ")}>
          {tools.map(({ name, description, parameters }) => (
            <Fold key={name} icon="tool" label={name} gist={description}>
              <LongText prose text={description} />
              <LongText text={JSON.stringify(parameters, null, 2)} />
            </Fold>
          ))}
        </Fold>
        <Records bot={bot} records={records} />
      </div>
    </Section>
  );
}

function Body({ request: { id, body, exact } }: { request: ModelRequest }) {
  const m = useRequestText();
  const text = useMemo(() => (body ? JSON.stringify(body, null, 2) : ""), [body]);
  const download = () => downloadJson(`request-${id}.json`, text);

  return (
    <Section title={exact ? m.body : m.rebuiltBody} level={3}>
      <div class="row">
        <small class="grow">{!text ? m.noBody : exact ? m.bodyHint : m.rebuiltHint}</small>
        {text && <Copy text={text} />}
        {text && <button onClick={download}>{m.download}</button>}
      </div>
      {text && <LongText text={text} />}
    </Section>
  );
}
