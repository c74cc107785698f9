import { useCallback, useEffect } from "preact/hooks";
import { api } from "../api";
import { language } from "../i18n";
import { changes } from "../lib/changes";
import { noteBots } from "../lib/removals";
import { usePolling } from "../lib/usePolling";
import { useResource } from "../lib/useResource";

// A stream speaks only for its own bot, and a bot that failed to start has none.
const POLL_MS = 10_000;

async function loadOverview(signal: AbortSignal) {
  const [host, { bots }] = await Promise.all([api.host(signal), api.bots(signal)]);
  noteBots(bots);
  return { host, bots };
}

/** The host and all its bots. */
export function useOverview() {
  usePolling(POLL_MS);
  // Plugins declare their pages in the reader's language.
  useEffect(() => language.listen(() => changes.emit()), []);
  return useResource(loadOverview);
}

export function useStatus(bot?: string) {
  return useResource(useCallback(async (signal: AbortSignal) => (bot ? api.status(bot, signal) : undefined), [bot]));
}
