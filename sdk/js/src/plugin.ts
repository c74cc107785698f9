// What an author declares.

import type * as wit from "./contract/generated.js";
import { checkKeys } from "./declaration.js";
import { type Manifest, MANIFEST_KEYS, manifestOf } from "./manifest.js";
import { type Cancellable, checkTools, type Tools } from "./tool.js";
import type { WebSocket } from "./web/websocket.js";

type Awaitable<T> = T | Promise<T>;
/** A value, or a function that gives the present one. */
export type Current<T> = T | (() => Awaitable<T>);

/** What a plugin offers. Call `mount.descriptionChanged()` when a function here would answer differently. */
export interface Offer {
  tools?: Current<Tools>;
  /** The template that tells the bot about a World. It is short for the prompt with the key `world`. */
  prompt?: string;
  /** What a guest's conversation is told in its place. It must name nobody else's rooms. */
  guestPrompt?: string;
  /** Templates that the operator can override. */
  prompts?: Current<wit.Prompt[]>;
  /** Values for the placeholders of the World's prompt. `null` leaves that prompt out. */
  variables?: Current<Record<string, string> | null>;
  /** Whether `tap` gets the model's output. Needs the `observe` grant. */
  tapMode?: Current<wit.TapMode>;
}

export interface Hooks {
  /** Prepares the plugin. An exception refuses the mount. */
  start?(): Awaitable<void>;
  /** The long-lived task. `signal` aborts when the plugin stops. An exception before that restarts the plugin. */
  run?(signal: AbortSignal): Awaitable<void>;
  /** The settings or a secret have a new value. */
  settingsChanged?(): Awaitable<void>;
  /** Ends the plugin's work, and may say what it checked of anything outside that should have ended with it. */
  stop?(): Awaitable<wit.OutsideCheck[] | void>;
  /** A stored timer is due. What this returns is stored together with the timer's removal. */
  timerDue?(timer: wit.Timer): Awaitable<wit.WakeUp | void>;
  /** Makes a deferred event at delivery, or drops it. */
  render?(key: string, payload: unknown): Awaitable<wit.NewEvent | undefined>;
  /** Chooses among a batch's candidates. */
  project?(projector: string, candidates: wit.QueuedCandidate[]): Awaitable<wit.Projection[]>;
  notify?(notice: wit.Notice): Awaitable<void>;
  /** Takes the model's output as it streams. See `tapMode`. */
  tap?(steps: wit.TapOutput[]): Awaitable<void>;
  /** Follows the bot's work step by step. Needs the `observe` grant, as the next two do. */
  observe?(place: wit.Place, observation: wit.Observation): Awaitable<void>;
  /** With the `prompt` grant, the text returned joins a session's first input. */
  sessionStarted?(place: wit.Place, facts: wit.SessionFacts): Awaitable<string | void>;
  /** With the `prompt` grant, the text returned for a batch of input joins it. */
  messageAdded?(place: wit.Place, message: wit.Message): Awaitable<string | void>;
  /** Takes a line from the operator, and returns the cursor of the event that it became. */
  chat?(text: string, attachments: wit.NewAttachment[]): Awaitable<number>;
  /** Answers a request under `/hooks/BOT/WORLD`; its URL has the path below that. Needs the `inbound` grant. */
  inbound?(request: Request): Awaitable<Response>;
  /** Takes a WebSocket under `/hooks/BOT/WORLD`. It stays open until either side closes it, or this throws. */
  serveSocket?(request: Request, socket: WebSocket): Awaitable<void>;
  /** The plugin's page in the console. Call `mount.pageChanged()` when it has changed. */
  page?(language: string): Awaitable<wit.PageContent>;
  /** Clears stored data that `page` lists, and says what happened. */
  clear?(key: string, language: string): Awaitable<string>;
  /** Does an action that `page` lists, and says what happened. */
  act?(key: string, input: unknown, language: string): Awaitable<string>;
  /** A file of a panel that `page` lists. The frame starts at `index.html`. */
  panelAsset?(panel: string, path: string, language: string): Awaitable<wit.MediaInit>;
  /** Answers a call from a panel's script: with a `Response` for any media type, or with a value to send as JSON. */
  panelInvoke?(panel: string, method: string, input: unknown, language: string): unknown;
  /** Takes a panel's push stream, as `serveSocket` takes a connection. */
  panelStream?(panel: string, socket: WebSocket): Awaitable<void>;
}

export interface PersonaHooks {
  /** The system prefix, from the visible Worlds' prompts. */
  prefix(worlds: wit.WorldPrompt[]): Awaitable<wit.Segment[]>;
  onMoment?(moment: wit.Moment): Awaitable<void>;
  /** Returns internal lines to add to a batch that is about to enter the context. */
  onDelivery?(events: wit.StoredEvent[]): Awaitable<Omit<wit.NewEvent, "origin">[] | void>;
  /** Entries that follow the prefix in each request and are never stored. */
  sessionHead?(): Awaitable<wit.EntryInit[]>;
  /** Condenses the session. With nothing returned, the host keeps the newest responses that fit. */
  onHandoff?(request: Omit<wit.HandoffRequest, "id"> & Cancellable): Awaitable<wit.Tail | void>;
  /** Whether the fork with this key has done its job. */
  shouldStop?(fork: string): Awaitable<boolean>;
  /** A message that gives a fork one more round. */
  nudge?(fork: string, lastText: string): Awaitable<string | void>;
  /** Thinks for a World. */
  think?(task: Omit<wit.Task, "id"> & Cancellable): Awaitable<string>;
}

export interface WorldDefinition extends Manifest, Offer, Hooks {}

export interface PersonaDefinition extends WorldDefinition, PersonaHooks {
  /** The kinds of session. Exactly one is `main`. */
  sessions: Current<wit.Session[]>;
}

/** The default export of a plugin's entry file. */
export interface Plugin {
  /** @internal */
  readonly manifest: Record<string, unknown>;
  /** @internal */
  readonly definition: WorldDefinition & Partial<PersonaDefinition>;
}

type Names<T> = Record<keyof T, 0>;
const OFFER: Names<Offer> = { tools: 0, prompt: 0, guestPrompt: 0, prompts: 0, variables: 0, tapMode: 0 };
// prettier-ignore
const HOOKS: Names<Hooks> = {
  start: 0, run: 0, settingsChanged: 0, stop: 0, timerDue: 0, render: 0, project: 0, notify: 0, tap: 0, observe: 0,
  sessionStarted: 0, messageAdded: 0, chat: 0, inbound: 0, serveSocket: 0, page: 0, clear: 0, act: 0, panelAsset: 0,
  panelInvoke: 0, panelStream: 0,
};
// prettier-ignore
const PERSONA_HOOKS: Names<PersonaHooks> = {
  prefix: 0, onMoment: 0, onDelivery: 0, sessionHead: 0, onHandoff: 0, shouldStop: 0, nudge: 0, think: 0,
};

function define(kind: string, definition: Plugin["definition"], offer: object, hooks: object): Plugin {
  checkKeys(`a ${kind}`, definition, [...MANIFEST_KEYS, ...Object.keys({ ...offer, ...hooks })]);
  for (const [name, value] of Object.entries(definition)) {
    if (name in hooks && value !== undefined && typeof value !== "function")
      throw new TypeError(`\`${name}\` must be a function`);
  }
  if (typeof definition.tools === "object") checkTools(definition.tools);
  return { manifest: manifestOf(kind.toLowerCase(), definition), definition };
}

/** Declares a World: its manifest, tools and hooks. Only `id` is required. */
export function defineWorld(definition: WorldDefinition): Plugin {
  return define("World", definition, OFFER, HOOKS);
}

/** Declares a Persona. It can have all that a World has. */
export function definePersona(definition: PersonaDefinition): Plugin {
  const plugin = define("Persona", definition, { ...OFFER, sessions: 0 }, { ...HOOKS, ...PERSONA_HOOKS });
  if (!definition.sessions || !definition.prefix) throw new TypeError("a Persona needs `sessions` and `prefix`");
  return plugin;
}
