// A bot with the default Persona, whose guests write through the webhook World. A guest is named by their key.

import assert from "node:assert/strict";
import { Bot, calling, companion } from "./bot.js";
import { until } from "./host.js";
import { texts, toolNames } from "./requests.js";

export function idOf(who) {
  return who === "main" || who.includes(":") ? who : `webhook:${who}`;
}

/** The companion's forks have no `end_turn`. */
export function isOfFork(request) {
  return !toolNames(request).includes("end_turn");
}

export class BotWithGuests extends Bot {
  usualAnswer = (request) => (isOfFork(request) ? { text: "Done." } : calling("end_turn"));

  static async start(test, options = {}) {
    const bot = await super.start(test, { persona: companion(), ...options });
    await bot.mountWebhook();
    return bot;
  }

  /** Does not wait for the turn. Gives the cursor. */
  async send(who, text) {
    const { status, body } = await this.hook({
      text,
      trigger: "flush",
      conversation: who === "main" ? undefined : who,
    });
    assert.equal(status, 202, JSON.stringify(body));
    return body.cursor;
  }

  /** A route that takes `?conversation=`. */
  in(who, method, route, body) {
    return this.api(method, `/bots/main/${route}${route.includes("?") ? "&" : "?"}conversation=${idOf(who)}`, body);
  }

  row(who) {
    return this.get(`conversations/${idOf(who)}`);
  }

  eventsOf(who, query = {}) {
    return this.events({ conversation: idOf(who), ...query });
  }

  /** Waits, without waking it, until an event has been delivered and its conversation has come to rest. */
  async settled(cursor) {
    const { conversation } = await until(`event ${cursor} to be delivered`, async () => {
      const [event] = await this.events({ fromCursor: cursor, toCursor: cursor });
      return event.delivery === "delivered" && event;
    });
    await until(`${conversation} to rest`, async () => ((await this.row(conversation)).activity ?? "idle") === "idle");
  }

  /** Has somebody say something, and the model give these answers. Gives the requests of that turn. */
  async turnIn(who, text, ...answers) {
    const before = this.requests.length;
    this.answer(...answers);
    await this.settled(await this.send(who, text));
    return this.requests.slice(before);
  }

  /** Has the model make these calls in one response, each `[name, arguments]`. Gives `{ results, requests }`. */
  async callsIn(who, calls, ...laterAnswers) {
    const requests = await this.turnIn(who, "Go on.", { calls }, ...laterAnswers);
    const { messages } = requests.findLast((request) => !isOfFork(request));
    const made = messages.findLastIndex((message) => message.tool_calls?.[0].function.name === calls[0][0]);
    const results = texts({ messages: messages.slice(made + 1, made + 1 + calls.length) }, "tool");
    assert.equal(results.length, calls.length, JSON.stringify(messages.slice(made)));
    return { results, requests };
  }

  asleep(who) {
    return until(`${who} to fall asleep`, async () => !(await this.row(who)).awake);
  }

  setConversations(conversations) {
    return this.api("PUT", "/bots/main/settings", { conversations });
  }
}
