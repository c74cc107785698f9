// A bot with one World, and that World's page.

import assert from "node:assert/strict";
import { Bot } from "../../support/bot.js";
import { until } from "../../support/host.js";

/** Longer than any test, so that a debounced event wakes the bot only when a test allows it. */
const NEVER = { quiet_gap_ms: 600_000, max_age_ms: 600_000, burst_gap_ms: 0 };

export class WorldBot extends Bot {
  /** Mounts the World `name` with `config` and `secrets`. `env` is added to the host's environment. */
  static async start(test, { name, config, secrets = {} }, { env = {} } = {}) {
    const bot = await this.prepare(test, { batching: NEVER });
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

  /** Waits until the first lamp is in this state, with a hint that matches. */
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

  press(action, args = {}) {
    return this.post(`worlds/${this.name}/actions/${action}`, args);
  }

  /** Fails if the World's instance has ever ended by itself, or overstepped its grants. */
  async assertSound() {
    const { state, incidents } = await this.get(`worlds/${this.name}`);
    const faults = incidents.filter(({ kind }) => kind === "denial");
    assert.deepEqual([state, faults], ["running", []]);
    assert.doesNotMatch(this.output, /crashed|panicked/);
  }
}
