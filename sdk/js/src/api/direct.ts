// Interfaces that read well as the contract has them. A function that the WIT gains appears here by itself.

import type { EntryInit, Imports, Role } from "../contract/generated.js";
import { cancellable, host } from "../platform.js";

/** Looks each function up when it is used, since there is no host yet while modules load. */
export function imported<Name extends keyof Imports, Own extends object = object>(name: Name, own?: Own) {
  const get = (target: object, key: PropertyKey): unknown => Reflect.get(target, key) ?? Reflect.get(host()[name], key);
  return new Proxy(own ?? {}, { get }) as Omit<Imports[Name], keyof Own> & Own;
}

/** Puts a question to the operator. */
export const ask = imported("ask");
/** Reads attachments. */
export const attachments = imported("attachments");
/** The time, and the bot's zone. */
export const clock: Omit<Imports["clock"], "sleep"> = imported("clock");
/** Lets a World ask the Persona to think. Needs the `cognition` grant. */
export const cognition = imported("cognition");
/** The directories that `files` can use. */
export const folders = imported("folders");
/** Reads stored events. */
export const history = imported("history");
/** For a Persona: the bot's files. */
export const memory = imported("memory");
/** For a Persona: forks, gates and handoffs. */
export const mind = imported("mind");
/** The bot's current model. */
export const model = imported("model");
/** This mount of the plugin. */
export const mount = imported("mount");
/** One-shot timers that outlive restarts. A due one calls `timerDue`. */
export const timers = imported("timers");

/** Waits. It throws when `signal` aborts or the current call is cancelled. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return cancellable(signal, (signal) => host().clock.sleep(Math.max(0, Math.ceil(ms)), signal));
}

/** A context entry that is plain text. */
export const message = (role: Role, text: string): EntryInit => ({ item: { type: "message", role, text } });
