// Has the model make a call in a guest's conversation, which the probe World `probe` routes.

import { calling, SILENCE } from "./bot.js";
import { until } from "./host.js";
import { newest, results, textOf } from "./requests.js";

export class Guests {
  #bot;
  #calls = [];

  /** Takes over the bot's usual answer. */
  constructor(bot, otherwise = SILENCE) {
    this.#bot = bot;
    bot.usualAnswer = (request) => {
      const [, index] = /\[probe\] \(errand (\d+)\)/.exec(newest(request)) ?? [];
      return this.#calls[index] ?? otherwise;
    };
  }

  /** Gives the text of the call's result. */
  async call(key, tool, args = {}) {
    const cue = `(errand ${this.#calls.push(calling(tool, args)) - 1})`;
    await this.#bot.act("probe", { op: "push", conversation: key, text: cue, trigger: "flush" });
    const answer = ({ messages }) => {
      const cued = messages.findLastIndex((message) => textOf({ messages: [message] }).includes(`[probe] ${cue}`));
      return cued >= 0 && results({ messages: messages.slice(cued) }, tool)[0];
    };
    return until(`the result of ${cue} for ${key}`, () => this.#bot.requests.map(answer).find(Boolean));
  }

  /** Has a probe's tool do a step or a list of steps, and gives their result. */
  async act(key, step, tool = "act") {
    return JSON.parse(await this.call(key, tool, Array.isArray(step) ? { steps: step } : step));
  }
}
