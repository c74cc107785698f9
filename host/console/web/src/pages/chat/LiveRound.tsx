import { useEffect, useState } from "preact/hooks";
import type { PageProps } from "../../app/page-props";
import { useStore, type Store } from "../../lib/store";
import { Markdown } from "../../markdown/Markdown";
import { Icon } from "../../ui/Icon";
import { advance, emptyDraft, missedCall, speechIn, unstored, type Piece } from "./draft";
import type { Loaded } from "./history";
import { useChatText } from "./strings";

/** Of text that is still growing, only this much of the end is on screen. */
const LIVE_TAIL = 4000;

export function tail(text: string): string {
  return text.length > LIVE_TAIL ? `…${text.slice(-LIVE_TAIL).replace(/^[\udc00-\udfff]/, "")}` : text;
}

interface Props extends Pick<PageProps, "bot" | "stream"> {
  history: Store<Loaded | undefined>;
  withActivity: boolean;
}

/** The response being written. It keeps its own state so that each piece redraws nothing else. */
export function LiveRound({ bot, stream, history, withActivity }: Props) {
  const m = useChatText();
  const loaded = useStore(history);
  const [draft, setDraft] = useState(() => emptyDraft(loaded, bot.phase === "model"));
  const isWorking = bot.phase === "model" || bot.phase === "tools";
  const lastTurn = bot.lastTurn?.id;

  useEffect(
    () => stream.listen((message) => setDraft((old) => advance(old, message, history.get()))),
    [stream, history],
  );

  // What failed or was preempted never reaches the transcript.
  useEffect(() => {
    if (!isWorking) setDraft((old) => (old.ended ? emptyDraft() : old));
  }, [isWorking, lastTurn]);

  // A gap while the model was not writing has lost nothing.
  useEffect(() => {
    if (bot.phase !== "model") setDraft((old) => (old.gap && old.pieces.length === 0 ? emptyDraft() : old));
  }, [bot]);

  const pieces = draft.ended && !isWorking ? [] : [...missedCall(draft, bot), ...unstored(draft, loaded)];
  const isReply = bot.textIsReply && !pieces.some(({ kind }) => kind === "call");
  const views = pieces.map((piece, index) => {
    const speech = piece.kind === "text" && isReply ? piece.text : speechIn(piece);
    if (speech?.trim()) return <Speech key={index} bot={bot.name} text={speech} />;
    return withActivity && <Work key={index} piece={piece} ended={draft.ended || bot.phase === "tools"} />;
  });
  if (!views.some(Boolean)) return null;

  return (
    <section class="rows" aria-label={m.live}>
      {draft.gap && <small>{m.gap}</small>}
      {views}
    </section>
  );
}

function Speech({ bot, text }: { bot: string; text: string }) {
  const m = useChatText();
  return (
    <div class="message writing" role="group" aria-label={m.writing}>
      <div class="byline">
        <b>{bot}</b> {m.writing}
      </div>
      <div class="bubble">
        <Markdown text={text} />
      </div>
    </div>
  );
}

function Work({ piece, ended }: { piece: Piece; ended: boolean }) {
  const m = useChatText();
  const isCall = piece.kind === "call";
  const label = isCall ? `${m.toolCall} ${piece.name}` : piece.kind === "text" ? m.text : m.reasoning;
  const text = tail(piece.text.trim());
  if (!isCall && !text) return null;
  return (
    <div class="live" data-kind={isCall ? "call" : "thought"} role="group" aria-label={label}>
      <p class="row">
        <Icon name={isCall ? "tool" : "thought"} />
        <b class={isCall ? "mono" : undefined}>{isCall ? piece.name : label}</b>
        {isCall && (ended ? m.noResult : m.writing)}
      </p>
      <p class={isCall ? "plain mono" : "plain"}>{text}</p>
    </div>
  );
}
