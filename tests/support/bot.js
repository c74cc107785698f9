// A host whose bot `main` talks to a scripted model, with its settings given as objects.

import assert from "node:assert/strict";
import { Host, until } from "./host.js";
import { ScriptedModel } from "./model.js";
import { plugin, probe } from "./plugins.js";
import { textOf } from "./requests.js";
import { toml } from "./toml.js";

const HOOK_TOKEN = "token-for-senders";

/** The probe World under three manifests. */
const PROBES = {
  plain: { manifest: "", approved: [] },
  trusted: {
    manifest: `
      grants = { operator = true, history = true, observe = true, cognition = true, inbound = { bearer = "token" } }
      secrets = { token = {}, login = { readable = true, writable = true } }`,
    approved: [
      ...["operator", "history", "observe", "cognition", "inbound:token"],
      ...["secret:token", "secret:login", "secret:login:read", "secret:login:write"],
    ],
  },
  serial: { manifest: "concurrent = false\ngrants = { cognition = true }", approved: ["cognition"] },
};

/** A mount of one of the probe Worlds, with all that it asks for approved. */
export function world(kind, config = {}, more = {}) {
  return { plugin: kind, approved: PROBES[kind].approved, config, ...more };
}

export function probePersona(config = {}, more = {}) {
  return { plugin: "probe-persona", approved: ["persona"], config, ...more };
}

export function companion(config = {}) {
  return { plugin: "companion", config };
}

/** A model's answer that is one call. */
export function calling(name, args = {}) {
  return { calls: [[name, args]] };
}

/** How the probe Persona's model chooses to say nothing. An empty answer would bring a notice. */
export const SILENCE = calling("mind_ends", { steps: [] });

export class Bot extends Host {
  /** What the model answers when nothing is queued. */
  usualAnswer;
  #answers = [];

  /**
   * `provider` has more keys for the provider's table, `files` go into the home, and the rest is `bot.toml`.
   * The chat is always mounted.
   */
  static async start(test, options) {
    const bot = await this.prepare(test, options);
    return bot.start();
  }

  /** As `start`, but nothing runs yet. */
  static async prepare(test, { provider = {}, files = {}, ...settings } = {}) {
    const bot = new this(test);
    bot.model = await ScriptedModel.start(test, (request, stream) => {
      const answer = bot.#answers.length > 0 ? bot.#answers.shift() : bot.usualAnswer;
      return typeof answer === "function" ? answer(request, stream) : answer;
    });
    bot.write("insula.toml", bot.model.settings(toml(provider)));
    bot.write("plugins/probe-persona.wasm", plugin("probe_persona"));
    for (const [id, { manifest }] of Object.entries(PROBES)) bot.write(`plugins/${id}.wasm`, probe(manifest, id));
    for (const [name, content] of Object.entries(files)) bot.write(name, content);
    bot.configure({ persona: probePersona(), ...settings });
    return bot;
  }

  /** Rewrites `bot.toml` with these top-level keys changed. */
  configure(changes) {
    this.settings = { provider: "mock", timezone: "UTC", ...this.settings, ...changes };
    const worlds = { terminal: {}, ...this.settings.worlds };
    this.write("bots/main/bot.toml", toml({ ...this.settings, worlds }));
  }

  /** Queues the model's next answers, each an object or a script. */
  answer(...answers) {
    this.#answers.push(...answers);
  }

  get requests() {
    return this.model.requests;
  }

  /** Waits for the model's request with this index. */
  requestAt(index) {
    return until(`request ${index}`, () => this.requests[index]);
  }

  /** Waits for the first request that holds this text. */
  requestWith(text) {
    const holds = (request) => textOf(request).includes(text);
    return until(`a request with ${JSON.stringify(text)}`, () => this.requests.find(holds));
  }

  /** Has the operator say something and the model give these answers. Gives the last request of that turn. */
  async turn(text, ...answers) {
    this.answer(...answers);
    await this.say(text);
    return this.requests.at(-1);
  }

  /** As the operator, without waiting for the turn. Gives the cursor. */
  async tell(text) {
    return (await this.post("chat", { text })).cursor;
  }

  get(route) {
    return this.api("GET", `/bots/main/${route}`);
  }

  post(route, body) {
    return this.api("POST", `/bots/main/${route}`, body);
  }

  /** Waits for a status that passes the check, and gives it. */
  statusWhen(what, check) {
    return until(what, async () => {
      const status = await this.status();
      return check(status) && status;
    });
  }

  /** What has become of an event. */
  async delivery(cursor) {
    return (await this.events({ fromCursor: cursor, toCursor: cursor }))[0].delivery;
  }

  /** Every row of `transcript` or `tool-log`. */
  async rows(route) {
    const rows = [];
    for (;;) {
      const [page] = Object.values(await this.get(`${route}?limit=1000&after=${rows.at(-1)?.id ?? 0}`));
      if (page.length === 0) return rows;
      rows.push(...page);
    }
  }

  async allEvents() {
    const events = [];
    for (;;) {
      const page = await this.events(events.length > 0 ? { toCursor: events[0].cursor - 1 } : {});
      if (page.length === 0) return events;
      events.unshift(...page);
    }
  }

  /** Has a probe do a step or a list of steps. Gives `{ text, failed }`. */
  attempt(mount, step) {
    const tool = mount === "persona" ? "mind" : `${this.settings.worlds?.[mount]?.tool_prefix ?? ""}act`;
    return this.call(mount, tool, Array.isArray(step) ? { steps: step } : step);
  }

  /** Gives the step's result, and fails unless it worked. */
  async act(mount, step) {
    const { text, failed } = await this.attempt(mount, step);
    assert.ok(!failed, text);
    return JSON.parse(text);
  }

  /** Gives the step's typed error, such as `Denied("..")`, and fails if there was none. */
  async refusal(mount, step) {
    const result = await this.act(mount, { ...step, try: true });
    assert.ok(result?.error, `${JSON.stringify(step)} gave ${JSON.stringify(result)}`);
    return result.error;
  }

  /** A line for each hook and call that a probe's present instance has had. */
  notes(mount) {
    return this.act(mount, { op: "seen" });
  }

  noted(mount, pattern) {
    return until(`${mount} to note ${pattern}`, async () =>
      (await this.notes(mount)).find((line) => pattern.test(line)),
    );
  }

  /** Uses one of the companion's tools as the operator, and gives its text. */
  async use(tool, args) {
    const { text, failed } = await this.call("persona", tool, args);
    assert.ok(!failed, text);
    return text;
  }

  mountWebhook() {
    return this.mount("webhook", { secrets: { token: HOOK_TOKEN } });
  }

  /** Posts to the webhook World. Gives `{ status, body }`. */
  async hook(message) {
    const headers = { authorization: `Bearer ${HOOK_TOKEN}` };
    const request = { method: "POST", headers, body: JSON.stringify(message) };
    const response = await fetch(`${this.url}/hooks/main/webhook`, request);
    return { status: response.status, body: await response.json() };
  }

  /** Whether a batch is on its way, or a turn, a handoff or a fork under way. */
  async isBusy() {
    const { phase, behind, truncating, forks } = await this.status();
    return phase !== "idle" || behind > 0 || truncating || forks.length > 0;
  }

  rest(ms) {
    return until("the bot to come to rest", async () => !(await this.isBusy()), ms);
  }

  async restart(signal) {
    await this.stop(signal);
    await this.start();
  }
}
