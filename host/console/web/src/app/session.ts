import { api } from "../api";
import { ApiError, unauthorized } from "../api/http";
import { t } from "../i18n";
import { messageOf } from "../lib/errors";
import { forgetTab, store } from "../lib/store";
import { hash } from "./route";

export interface Session {
  state: "in" | "out" | "exchanging";
  /** Why the token in the address did not work. */
  linkError?: string;
}

// Scripts cannot see the cookie, so the console assumes a session until the host answers 401.
export const session = store<Session>({ state: "in" });

unauthorized.listen(() => {
  if (session.get().state === "in") session.set({ ...session.get(), state: "out" });
});

/** The token, from itself or from the whole address that the host prints. */
export function tokenIn(pasted: string): string {
  return /#token=([^\s&]+)/.exec(pasted)?.[1] ?? pasted.trim();
}

export async function signIn(token: string): Promise<void> {
  try {
    await api.signIn(token);
  } catch (cause) {
    if (cause instanceof ApiError && cause.status === 401) throw new Error(t().signIn.wrong, { cause });
    if (cause instanceof ApiError && cause.status === 429) throw new Error(t().signIn.tooMany, { cause });
    throw cause;
  }
  session.set({ state: "in" });
}

export async function signOut(): Promise<void> {
  await api.signOut();
  forgetTab();
  session.set({ state: "out" });
}

/** Signs in with a token in the address, now or whenever one is pasted there. */
export function watchForToken(): void {
  function exchange() {
    const token = new URLSearchParams(hash.get().slice(1)).get("token");
    if (token === null) return;
    history.replaceState(null, "", location.pathname + location.search);
    hash.set("");
    session.set({ state: "exchanging" });
    // A stale link must not lock out a browser whose cookie is still good.
    signIn(token).catch((error: unknown) => session.set({ state: "in", linkError: messageOf(error) }));
  }
  exchange();
  hash.listen(exchange);
}
