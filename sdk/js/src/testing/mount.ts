// The fake host's side of one mount: settings, secrets, prompts, stored timers and calls.

import type { OwnerChat } from "../api/conversations.js";
import type * as wit from "../contract/generated.js";
import { PluginError } from "../errors.js";
import type { Manifest } from "../manifest.js";
import type { JsonSchema } from "../schema.js";
import type { FakeClock } from "./clock.js";
import type { FakeStore, Immediate } from "./store.js";

const SOONEST_REPEAT_MS = 100;
const RETRY_MS = 1000;
const OWNER_CHATS = 16;

function withDefaults(value: unknown, schema?: JsonSchema): unknown {
  if (typeof value !== "object" || value === null || !schema?.properties) return value;
  const filled: Record<string, unknown> = { ...value };
  for (const [name, property] of Object.entries(schema.properties as Record<string, JsonSchema>))
    filled[name] = withDefaults(name in filled ? filled[name] : property.default, property);
  return filled;
}

export function fill(template: string, variables: wit.Pairs = []): string {
  const values = new Map(variables as [string, string][]);
  return template.replace(/\{\{([^{}|]*)(?:\|([^{}]*))?\}\}/g, (whole, name: string, fallback = "") => {
    const value = values.get(name.trim());
    return value === undefined ? whole : value || String(fallback).trim();
  });
}

export class FakeMount {
  settings: object = {};
  readonly secrets = new Map<string, string>();
  readonly timers = new Map<string, wit.Timer & { takeBack: () => void }>();
  readonly calls = new Map<number, Promise<wit.Ending>>();
  /** For whom each call that is under way is made. */
  readonly audiences = new Map<number, wit.Audience>();
  isMain = true;
  ownerChats: OwnerChat[] = [];

  constructor(
    private readonly id: string,
    private readonly manifest: Manifest,
    private readonly parts: { clock: FakeClock; store: FakeStore; exports: () => wit.Exports },
  ) {}

  #setTimer(timer: wit.Timer): void {
    this.#cancelTimer(timer.id);
    const { clock, store, exports } = this.parts;
    const isCurrent = () => this.timers.get(timer.id) === entry;
    const fire = async () => {
      try {
        const { events, again } = await exports().timerHandler.due(timer);
        if (!isCurrent()) return;
        store.push(events);
        if (again === undefined) this.timers.delete(timer.id);
        else this.#setTimer({ ...timer, at: Math.max(again, clock.now + SOONEST_REPEAT_MS) });
      } catch {
        if (isCurrent()) entry.takeBack = clock.at(clock.now + RETRY_MS, () => void fire());
      }
    };
    const entry = { ...timer, takeBack: clock.at(timer.at, () => void fire()) };
    this.timers.set(timer.id, entry);
  }

  #cancelTimer(id: string): boolean {
    this.timers.get(id)?.takeBack();
    return this.timers.delete(id);
  }

  allTimers(): wit.Timer[] {
    return Array.from(this.timers.values(), ({ id, at, payload }) => ({ id, at, payload })).sort((a, b) => a.at - b.at);
  }

  #secret(name: string, need?: "readable" | "writable"): void {
    const declared = this.manifest.secrets?.[name];
    if (!declared) throw new PluginError("denied", `the manifest declares no secret ${name}`);
    if (need && !declared[need]) throw new PluginError("denied", `the secret ${name} is not ${need}`);
  }

  readonly imports: Immediate<
    Pick<wit.Imports, "conversations" | "mount" | "secrets" | "timers"> & { calls: Pick<wit.Imports["calls"], "ended"> }
  > = {
    mount: {
      id: () => this.id,
      bot: () => "test",
      toolPrefix: () => "",
      settings: () => withDefaults(this.settings, this.manifest.settings?.jsonSchema),
      // A test asks for the description and the page afresh each time.
      descriptionChanged: () => {},
      pageChanged: () => {},
      renderPrompt: async (key, variables) => {
        const prompt = (await this.parts.exports().plugin.describe()).prompts?.find((each) => each.key === key);
        if (!prompt) throw new PluginError("not-found", `the plugin has no prompt ${key}`);
        return fill(prompt.template, variables);
      },
    },
    secrets: {
      open: (name) => {
        this.#secret(name);
        const reveal = () => {
          this.#secret(name, "readable");
          const value = this.secrets.get(name);
          if (value === undefined) throw new PluginError("not-found", `the secret ${name} has no value`);
          return value;
        };
        return { name, isSet: () => this.secrets.has(name), reveal, drop: () => {} };
      },
      store: (name, value) => void (this.#secret(name, "writable"), this.secrets.set(name, value)),
    },
    timers: {
      set: (timer) => this.#setTimer({ payload: null, ...timer }),
      cancel: (id) => this.#cancelTimer(id),
      all: () => this.allTimers(),
      clear: () => [...this.timers.keys()].filter((id) => this.#cancelTimer(id)).length,
    },
    calls: { ended: (call) => this.calls.get(call) ?? "finished" },
    conversations: {
      ofCall: (call) => {
        const audience = this.audiences.get(call);
        if (!audience) throw new PluginError("not-found", "the call has ended");
        return audience;
      },
      isMain: () => this.isMain,
      setOwnerChats: (ways = []) => {
        if (ways.length > OWNER_CHATS)
          throw new PluginError("limit", `a World can name ${OWNER_CHATS} chats of the owner's at most`);
        this.ownerChats = ways as OwnerChat[];
      },
    },
  };
}
