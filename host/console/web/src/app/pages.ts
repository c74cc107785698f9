import type { ComponentType } from "preact";
import type { BotStatus, Host, StreamMessage } from "../api/types";
import type { Messages } from "../i18n/en";
import type { Emitter } from "../lib/emitter";
import { ChatPage } from "../pages/chat/ChatPage";
import { WorldsPage } from "../pages/worlds/WorldsPage";
import type { IconName } from "../ui/Icon";

export interface PageProps {
  host: Host;
  bot: BotStatus;
  stream: Emitter<StreamMessage>;
}

export interface Page {
  id: string;
  icon: IconName;
  title: (messages: Messages) => string;
  View: ComponentType<PageProps>;
}

/** Navigation, routing and the window's title all come from this list. */
export const PAGES: [Page, ...Page[]] = [
  { id: "chat", icon: "chat", title: (m) => m.chat.title, View: ChatPage },
  { id: "worlds", icon: "world", title: (m) => m.worlds.title, View: WorldsPage },
];
