import type { BotStatus, BotSummary, Host, StreamMessage } from "../api/types";
import type { Emitter } from "../lib/emitter";

interface Place {
  host: Host;
  /** The parts of the address after the page's id. */
  rest: string[];
  query: URLSearchParams;
}

export interface PageProps extends Place {
  bot: BotStatus;
  stream: Emitter<StreamMessage>;
}

export interface HostPageProps extends Place {
  bots: BotSummary[];
  /** The bot that was looked at last. */
  current?: BotSummary;
}
