import { useCallback } from "preact/hooks";
import { conversationApi } from "../../api/conversations";
import { ApiError } from "../../api/http";
import { detailsHref, InConversation, MAIN, memoryHref, timelineHref } from "../../app/conversation";
import type { PageProps } from "../../app/page-props";
import { href } from "../../app/route";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { ConversationLink } from "../../ui/ConversationLink";
import { Notice } from "../../ui/Notice";
import { PageHeader } from "../../ui/PageHeader";
import { Empty, Pending } from "../../ui/states";
import { Tabs } from "../../ui/Tabs";
import { MemoryPage } from "../memory/MemoryPage";
import { Details } from "./Details";
import { useNameOf } from "./facts";
import { GuestTimeline } from "./GuestTimeline";
import { useConversationsText } from "./strings";
import "./conversations.css";

/** Null if there is none with that id. */
async function find(bot: string, id: string, signal: AbortSignal) {
  try {
    return await conversationApi(bot).get(id, signal);
  } catch (error) {
    if (error instanceof ApiError && [400, 404].includes(error.status)) return null;
    throw error;
  }
}

export function ConversationPage({ bot, rest: [id = "", part, ...rest], query }: PageProps) {
  const m = useConversationsText();
  const { pages } = useMessages();
  const nameOf = useNameOf();
  const found = useResource(useCallback((signal: AbortSignal) => find(bot.name, id, signal), [bot.name, id]));
  const conversation = found.data;

  if (!conversation) {
    return (
      <>
        <PageHeader title={pages.conversations} detail={bot.name} />
        <Pending resource={found} />
        {conversation === null && (
          <Empty title={m.gone} hint={m.goneHint}>
            <a class="button" href={href(bot.name, "conversations")}>
              {m.toList}
            </a>
          </Empty>
        )}
      </>
    );
  }

  // The timeline and the Memory of `main` are pages of their own.
  const shown = id === MAIN || part === "details" ? "details" : part === "memory" ? "memory" : "timeline";
  const parts = [
    { id: "timeline", title: m.tabs.timeline, href: timelineHref(bot.name, id) },
    { id: "memory", title: pages.memory, href: memoryHref(bot.name, id) },
    { id: "history", title: m.tabs.history, href: memoryHref(bot.name, id, ["history"]) },
    { id: "details", title: m.tabs.details, href: detailsHref(bot.name, id) },
  ];
  const heading = {
    title: nameOf(conversation),
    detail: `${bot.name} · ${id}`,
    tabs: (
      <>
        <Tabs label={m.parts} current={shown === "memory" && rest[0] === "history" ? "history" : shown} tabs={parts} />
        {bot.paused && id !== MAIN && <Notice tone="warn">{m.botPaused}</Notice>}
        {conversation.linkedTo && shown !== "details" && (
          <Notice tone="info">
            {m.messagesGoTo} <ConversationLink bot={bot.name} id={conversation.linkedTo} />
          </Notice>
        )}
      </>
    ),
  };

  return (
    <InConversation.Provider value={id}>
      {shown === "timeline" && <GuestTimeline bot={bot} conversation={conversation} heading={heading} query={query} />}
      {shown === "memory" && <MemoryPage bot={bot} rest={rest} query={query} guest={heading} />}
      {shown === "details" && (
        <>
          <PageHeader title={heading.title} detail={heading.detail} />
          {heading.tabs}
          <Details bot={bot.name} conversation={conversation} />
        </>
      )}
    </InConversation.Provider>
  );
}
