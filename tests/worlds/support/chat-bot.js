// A bot with one chat World, which talks to a platform on loopback.

import assert from "node:assert/strict";
import { Bot } from "../../support/bot.js";
import { until } from "../../support/host.js";
import { pluginFiles } from "./shipped.js";

/** Longer than any test, so that a debounced event wakes the bot only when a test allows it. */
const NEVER = { quiet_gap_ms: 600_000, max_age_ms: 600_000 };

export class ChatBot extends Bot {
  /** Mounts the World `name` with `config` and `secrets`. `env` is added to the host's environment. */
  static async start(test, { name, config, secrets = {} }, { env = {} } = {}) {
    const bot = await this.prepare(test, { files: pluginFiles(name), batching: NEVER });
    Object.assign(bot, { name, config });
    Object.assign(bot.env, env);
    await bot.start();
    await bot.remount({}, secrets);
    return bot;
  }

  /** Gives the World its first settings with these changes, and any new secrets. */
  remount(changes = {}, secrets = {}) {
    return this.mount(this.name, { config: { ...this.config, ...changes }, secrets });
  }

  async page(language = "en") {
    const route = `/bots/main/worlds/${this.name}/page`;
    const { status, body } = await this.request("GET", route, undefined, { "accept-language": language });
    return status === 200 ? body : { lamps: [], badges: [], actions: [] };
  }

  /** Waits until the connection's lamp is in this state, with a hint that matches. */
  lamp(state, hint = /./) {
    return until(`the lamp to be ${state} with ${hint}`, async () => {
      const [lamp] = (await this.page()).lamps;
      return lamp?.state === state && hint.test(lamp.hint) && lamp;
    });
  }

  /** Waits for a badge whose label and value match. */
  badge(label, value) {
    const matches = (badge) => label.test(badge.label) && value.test(badge.value);
    return until(`a badge like ${label}: ${value}`, async () => (await this.page()).badges.find(matches));
  }

  trouble(value) {
    return this.badge(/^Problem/, value);
  }

  press(action, args = {}) {
    return this.post(`worlds/${this.name}/actions/${action}`, args);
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

  /** Fails if the World's instance has ever ended by itself, or overstepped its grants. */
  async assertSound() {
    const { state, incidents } = await this.get(`worlds/${this.name}`);
    const faults = incidents.filter(({ kind }) => kind === "denial");
    assert.deepEqual([state, faults], ["running", []]);
    assert.doesNotMatch(this.output, /crashed|panicked/);
  }
}
