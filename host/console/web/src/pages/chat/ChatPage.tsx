import { useMemo, useRef, useState } from "preact/hooks";
import { MAIN, useConversation } from "../../app/conversation";
import type { PageProps } from "../../app/page-props";
import { preference, useStore } from "../../lib/store";
import { useAction } from "../../lib/useAction";
import { useResource } from "../../lib/useResource";
import { RequestSheet } from "../../request/RequestSheet";
import { Icon } from "../../ui/Icon";
import { ErrorNotice } from "../../ui/Notice";
import { Empty, Pending } from "../../ui/states";
import { ChatHeader, type GuestHeading } from "./ChatHeader";
import { Composer } from "./Composer";
import { Forks } from "./Forks";
import { chatHistory } from "./history";
import { LiveRound } from "./LiveRound";
import { Queue } from "./Queue";
import { RowList } from "./RowList";
import { isOperators } from "./rows";
import { Silence } from "./Silence";
import { useChatText } from "./strings";
import { timeline } from "./timeline";
import { Unanswered } from "./Unanswered";
import "./chat.css";

const NEAR_END_PX = 120;

const activityPreference = preference("activity", ["shown", "hidden"], "shown");

// The scroller's direction is reversed, so zero is its end.
function isAtEnd(scroller: HTMLElement | null): boolean {
  return (scroller?.scrollTop ?? 0) > -NEAR_END_PX;
}

interface Props extends Pick<PageProps, "bot" | "stream" | "query"> {
  guest?: GuestHeading;
}

/** The timeline of the conversation around it. `bot` and `stream` must be that conversation's. */
export function ChatPage({ bot, stream, query, guest }: Props) {
  const m = useChatText();
  const conversation = useConversation();
  const isGuests = conversation !== MAIN;
  const scroller = useRef<HTMLDivElement>(null);
  const [following, setFollowing] = useState(true);
  const history = useMemo(
    () => chatHistory(bot.name, conversation, () => isAtEnd(scroller.current)),
    [bot.name, conversation],
  );
  const refresh = useResource(history.refresh);
  const paging = useAction();
  const loaded = useStore(history.loaded);
  const withActivity = useStore(activityPreference) === "shown";
  const shown = useMemo(() => loaded && timeline(loaded, withActivity, isGuests), [loaded, withActivity, isGuests]);
  const queued = loaded?.lines.items.filter(
    (event) => event.origin === "internal" && event.delivery === "pending" && (!isGuests || isOperators(event)),
  );
  const toEnd = () => scroller.current?.scrollTo({ top: 0 });

  return (
    <>
      <ChatHeader
        bot={bot}
        guest={guest}
        queuedLines={queued?.length ?? 0}
        withActivity={withActivity}
        onActivity={(on) => activityPreference.set(on ? "shown" : "hidden")}
      />
      <div class="chat-scroll" ref={scroller} tabIndex={0} onScroll={() => setFollowing(isAtEnd(scroller.current))}>
        <div class="chat-column">
          {shown?.hasOlder && (
            <button class="older" aria-busy={paging.busy} onClick={() => paging.run(history.loadOlder)}>
              {m.older}
            </button>
          )}
          <ErrorNotice error={paging.error} />
          {shown?.rows.length === 0 && !shown.hasOlder && <Empty title={m.empty} hint={m.emptyHint} />}
          {shown && <RowList rows={shown.rows} bot={bot.name} />}
          <LiveRound bot={bot} stream={stream} history={history.loaded} withActivity={withActivity} />
          {bot.phase === "model" && <Silence bot={bot} stream={stream} />}
          {shown && <Unanswered bot={bot} rows={shown.rows} />}
          {withActivity && <Forks bot={bot} stream={stream} />}
          {withActivity && bot.behind > 0 && <Queue bot={bot} />}
          <Pending resource={refresh} />
        </div>
      </div>
      <div class="to-end">
        {!following && (
          <button onClick={toEnd}>
            <Icon name="down" /> {m.latest}
          </button>
        )}
      </div>
      <Composer status={bot} onSent={toEnd} />
      <RequestSheet bot={bot.name} query={query} />
    </>
  );
}
