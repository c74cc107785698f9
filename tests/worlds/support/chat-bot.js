// A bot with one chat World, which talks to a platform on loopback.

import { SILENCE } from "../../support/bot.js";
import { until } from "../../support/host.js";
import { WorldBot } from "./world-bot.js";

export class ChatBot extends WorldBot {
  usualAnswer = SILENCE;

  /** Its model takes no pictures, and the notice of that would come between what a test sends and checks. */
  static async start(...args) {
    const bot = await super.start(...args);
    if (bot.name !== "irc") await bot.wordPictureNotice("");
    return bot;
  }

  wordPictureNotice(text) {
    return this.api("PUT", `/bots/main/prompts/${this.name}/notice-picture`, { text });
  }

  trouble(value) {
    return this.badge(/^Problem/, value);
  }

  /** The stored events of the type `NAME.kind` that hold this text. */
  async stored(text = "", kind = "message") {
    const events = await this.events({ source: this.name });
    return events.filter((event) => event.type === `${this.name}.${kind}` && event.text.includes(text));
  }

  /** Waits for a message that holds this text, and gives its event. */
  heard(text) {
    return until(`a message with ${JSON.stringify(text)}`, async () => (await this.stored(text))[0]);
  }

  statusOf(conversation) {
    return this.api("GET", `/bots/main?conversation=${conversation}`);
  }

  /** In whichever conversation the event is. */
  async turnWith(cursor) {
    const [{ conversation = "main" }] = await this.events({ fromCursor: cursor, toCursor: cursor });
    return until(`the turn with event ${cursor}`, async () => {
      const status = await this.statusOf(conversation);
      return status.phase === "idle" && status.lastTurn?.cursors.some((taken) => taken >= cursor) && status;
    });
  }

  /** In any conversation. The copy of what `main` said in a room waits until that room writes, and does not count. */
  async isBusy() {
    const isOnItsWay = ({ delivery, origin, type }) =>
      delivery === "pending" && origin === "external" && type !== `${this.name}.sent`;
    if ((await this.events()).some(isOnItsWay)) return true;
    for (const { id, awake } of (await this.get("conversations")).conversations) {
      if (!awake) continue;
      const { phase, truncating, forks } = await this.statusOf(id);
      if (phase !== "idle" || truncating || forks.length > 0) return true;
    }
    return false;
  }

  /** Waits for a message that wakes the bot, and for the end of that turn. Gives its event. */
  async answered(text) {
    const event = await this.heard(text);
    await this.turnWith(event.cursor);
    return event;
  }
}
