import type { ComponentType } from "preact";
import type { Messages } from "../i18n/en";
import { BotsPage } from "../pages/bots/BotsPage";
import { ChatPage } from "../pages/chat/ChatPage";
import { ConversationPage } from "../pages/conversations/ConversationPage";
import { ConversationsPage } from "../pages/conversations/ConversationsPage";
import { DiagnosticsPage } from "../pages/diagnostics/DiagnosticsPage";
import { EventsPage } from "../pages/events/EventsPage";
import { FirstRunPage } from "../pages/first-run/FirstRunPage";
import { MemoryPage } from "../pages/memory/MemoryPage";
import { PersonaPage } from "../pages/persona/PersonaPage";
import { ProvidersPage } from "../pages/providers/ProvidersPage";
import { UsagePage } from "../pages/usage/UsagePage";
import { WorldPage } from "../pages/world/WorldPage";
import { WorldsPage } from "../pages/worlds/WorldsPage";
import type { IconName } from "../ui/Icon";
import type { HostPageProps, PageProps } from "./page-props";

export interface Page<Props> {
  id: keyof Messages["pages"];
  /** A page without one is not in the menu. */
  icon?: IconName;
  View: ComponentType<Props>;
  /** Shown instead when the address goes on after the page's id. */
  Detail?: ComponentType<Props>;
}

// Navigation, routing and the window's title all come from these two lists.

export const BOT_PAGES: Page<PageProps>[] = [
  { id: "chat", icon: "chat", View: ChatPage },
  { id: "conversations", icon: "people", View: ConversationsPage, Detail: ConversationPage },
  { id: "worlds", icon: "world", View: WorldsPage, Detail: WorldPage },
  { id: "persona", icon: "persona", View: PersonaPage },
  { id: "memory", icon: "memory", View: MemoryPage },
  { id: "events", icon: "event", View: EventsPage },
  { id: "usage", icon: "usage", View: UsagePage },
];

export const HOST_PAGES: Page<HostPageProps>[] = [
  { id: "bots", icon: "bot", View: BotsPage },
  { id: "providers", icon: "provider", View: ProvidersPage },
  { id: "diagnostics", icon: "pulse", View: DiagnosticsPage },
  { id: "welcome", View: FirstRunPage },
];
