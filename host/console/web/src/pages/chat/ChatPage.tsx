import { useMemo, useRef } from "preact/hooks";
import type { PageProps } from "../../app/pages";
import { preference, useStore } from "../../lib/store";
import { useAction } from "../../lib/useAction";
import { useResource } from "../../lib/useResource";
import { ErrorNotice } from "../../ui/Notice";
import { Empty, Pending } from "../../ui/states";
import { ChatHeader } from "./ChatHeader";
import { Composer } from "./Composer";
import { chatHistory } from "./history";
import { LiveRound } from "./LiveRound";
import { Rows } from "./Rows";
import { timeline } from "./timeline";
import { useChatText } from "./strings";
import "./chat.css";

const activityPreference = preference("activity", ["shown", "hidden"], "shown");

export function ChatPage({ bot, stream }: PageProps) {
  const m = useChatText();
  const history = useMemo(() => chatHistory(bot.name), [bot.name]);
  const refresh = useResource(history.refresh);
  const paging = useAction();
  const loaded = useStore(history.loaded);
  const withActivity = useStore(activityPreference) === "shown";
  const shown = useMemo(() => loaded && timeline(loaded, withActivity), [loaded, withActivity]);
  const queued = loaded?.lines.items.filter(({ origin, delivery }) => origin === "internal" && delivery === "pending");
  const scroller = useRef<HTMLDivElement>(null);

  return (
    <>
      <ChatHeader
        bot={bot}
        queuedLines={queued?.length ?? 0}
        withActivity={withActivity}
        onActivity={(on) => activityPreference.set(on ? "shown" : "hidden")}
      />
      <div class="chat-scroll" ref={scroller} tabIndex={0}>
        <div class="chat-column">
          {shown?.hasOlder && (
            <button class="older" aria-busy={paging.busy} onClick={() => paging.run(history.loadOlder)}>
              {m.older}
            </button>
          )}
          <ErrorNotice error={paging.error} />
          {shown?.rows.length === 0 && !shown.hasOlder && <Empty title={m.empty} hint={m.emptyHint} />}
          {shown && (
            <div class="rows" role="log" aria-label={m.conversation}>
              <Rows rows={shown.rows} bot={bot.name} />
            </div>
          )}
          {withActivity && <LiveRound stream={stream} />}
          <Pending resource={refresh} />
        </div>
      </div>
      {/* The scroller's direction is reversed, so zero is its end. */}
      <Composer bot={bot.name} paused={bot.paused} onSent={() => scroller.current?.scrollTo({ top: 0 })} />
    </>
  );
}
