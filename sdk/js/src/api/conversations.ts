import type { Audience, NewEvent } from "../contract/generated.js";
import { PluginError } from "../errors.js";
import { host, platform } from "../platform.js";

/** The member of an event's `meta` that routes it. */
export const ROUTE = "insula:conversation";

export type Route = "main" | { key: string; name?: string };

/** A call to one of the World's tools that is tagged `speak`. The host adds `text` to the arguments. */
export interface OwnerChat {
  tool: string;
  arguments?: Record<string, unknown>;
}

function ofCall(): Audience {
  const call = platform().scopes.getStore();
  if (!call) throw new PluginError("not-found", "this code is part of no call");
  return host().conversations.ofCall(call.id);
}

/** Whose conversation a plugin is serving. */
export const conversations = {
  /** For whom the running tool was called. It throws in code that is part of no call. */
  ofCall,
  /** Whether the running tool may read or speak in the room that this World routes by `key`. */
  mayUse(key: string): boolean {
    const audience = ofCall();
    return audience.type === "owner" || audience.value.includes(key);
  },
  /** Whether this instance of a Persona serves the owner. It is always true for a World, which asks `ofCall`. */
  isMain: (): boolean => host().conversations.isMain(),
  /** Names up to 16 chats in which the host tells the owner of trouble. Name them at each start and change. */
  setOwnerChats: (chats: OwnerChat[]): void =>
    host().conversations.setOwnerChats(chats.map((chat) => ({ tool: chat.tool, arguments: chat.arguments ?? {} }))),
};

const routed = (event: NewEvent, route: Route): NewEvent => ({
  ...event,
  meta: { ...(event.meta as object | undefined), [ROUTE]: route },
});

/** A copy for a person's or a room's private conversation, by the World's own key. The operator sees `name`. */
export const inConversation = (event: NewEvent, key: string, name?: string): NewEvent => routed(event, { key, name });

/** A copy for the owner's conversation, even from within a guest's call. */
export const inMain = (event: NewEvent): NewEvent => routed(event, "main");
