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

  /** Waits for a message that wakes the bot, and for the end of that turn. Gives its event. */
  async answered(text) {
    const event = await this.heard(text);
    await this.turnWith(event.cursor);
    return event;
  }
}
