import { API_ROOT, path } from "./http";
import type { StreamMessage } from "./types";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 5000;

interface Handlers {
  message: (message: StreamMessage) => void;
  connected: () => void;
  dropped: () => void;
}

/** Follows a bot's stream, or that of one of its guests, until the returned function is called. */
export function followStream(bot: string, guest: string | undefined, handlers: Handlers): () => void {
  let source: EventSource | undefined;
  let timer: number | undefined;
  let delay = FIRST_RETRY_MS;

  function close() {
    clearTimeout(timer);
    source?.close();
  }

  function open() {
    close();
    // Browsers allow six connections to a host, so streams held by background tabs would starve the one in use.
    if (document.hidden) return;
    source = new EventSource(API_ROOT + path`/bots/${bot}/stream` + (guest ? path`?conversation=${guest}` : ""));
    source.onopen = () => {
      delay = FIRST_RETRY_MS;
      handlers.connected();
    };
    source.onmessage = (event: MessageEvent<string>) => handlers.message(JSON.parse(event.data) as StreamMessage);
    // EventSource gives up for good after an HTTP error, so the retries are ours.
    source.onerror = () => {
      close();
      timer = setTimeout(open, delay);
      delay = Math.min(delay * 2, LAST_RETRY_MS);
      handlers.dropped();
    };
  }

  open();
  document.addEventListener("visibilitychange", open);
  addEventListener("online", open);
  return () => {
    document.removeEventListener("visibilitychange", open);
    removeEventListener("online", open);
    close();
  };
}
