import { useCallback, useMemo } from "preact/hooks";
import type { BotStatus, Conversation } from "../../api/types";
import { useStream } from "../../app/useStream";
import { useResource } from "../../lib/useResource";
import type { GuestHeading } from "../chat/ChatHeader";
import { ChatPage } from "../chat/ChatPage";
import { lookAt, statusOf } from "./guest-status";

interface Props {
  bot: BotStatus;
  conversation: Conversation;
  heading: Omit<GuestHeading, "asleep">;
  query: URLSearchParams;
}

export function GuestTimeline({ bot, conversation, heading, query }: Props) {
  const { id } = conversation;
  const { stream } = useStream(bot.name, id);
  const seen = useResource(useCallback((signal: AbortSignal) => lookAt(bot.name, id, signal), [bot.name, id])).data;
  const status = useMemo(() => statusOf(bot, conversation, seen), [bot, conversation, seen]);
  return <ChatPage bot={status} stream={stream} query={query} guest={{ ...heading, asleep: !conversation.awake }} />;
}
