import {
  defineSettings,
  defineWorld,
  events,
  type Lamp,
  mount,
  PluginError,
  quote,
  sleep,
  tool,
  WebSocket,
} from "insula";
import * as z from "zod";

const MOST_CHARACTERS = 2000;
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 60_000;
const SILENCE_MS = 60_000;

const settings = defineSettings(z.object({ url: z.string().describe("The feed's ws:// or wss:// address.") }));

let feed: WebSocket | undefined;
let lamp: Lamp = { label: "Feed", state: "loading" };

function show(state: Lamp["state"], hint?: string): void {
  lamp = { ...lamp, state, hint };
  mount.pageChanged();
}

/** Counts code points, so that none is cut in two. Each takes two units of a string at most. */
const shortened = (text: string) => [...text.slice(0, 2 * MOST_CHARACTERS)].slice(0, MOST_CHARACTERS).join("");

export default defineWorld({
  id: "ticker",
  description: "Follows a WebSocket feed.",
  grants: { network: ["setting:url"] },
  settings,
  prompt: "You follow a live feed. Its messages arrive as quoted text from outside. `ticker_send` writes to the feed.",

  tools: {
    ticker_send: tool({
      description: "Sends a message to the feed.",
      input: z.object({ text: z.string().describe("What to send.") }),
      tags: ["speak"],
      async run({ text }) {
        if (!feed) throw new PluginError("unavailable", "the feed is not connected");
        await feed.send(text);
        return "Sent.";
      },
    }),
  },

  async run(signal) {
    for (let wait = FIRST_WAIT_MS; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      let cause = "the feed closed the connection";
      try {
        feed = await WebSocket.connect(settings.get().url, { idleTimeoutMs: SILENCE_MS, signal });
        show("online");
        for await (const message of feed) {
          wait = FIRST_WAIT_MS;
          if (typeof message !== "string") continue;
          await events.push({ kind: "ticker.message", text: `The feed says: ${quote(shortened(message))}` });
        }
      } catch (error) {
        signal.throwIfAborted();
        cause = (error as Error).message;
      }
      feed = undefined;
      show("error", cause);
      console.warn(`${cause}; trying again in ${wait / 1000} s`);
      await sleep(wait, signal);
    }
  },

  page: () => ({ lamps: [lamp] }),
});
