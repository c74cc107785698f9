// What the SDK stands on: the component's imports, or the fake host.

import type { Imports } from "./contract/generated.js";
import { PluginError } from "./errors.js";

/** A call from the host. It follows `await` and `then`, but not timers and event listeners. */
export interface CallScope {
  id: number;
  /** A stored timer's call and a rendering have none, since they cannot be cancelled. */
  signal?: AbortSignal;
  returned?: boolean;
}

export interface FileInfo {
  kind: "file" | "directory" | "other";
  size: number;
  /** In milliseconds since 1970. */
  modified: number;
}

export interface FileSystem {
  read(path: string): Uint8Array;
  write(path: string, bytes: Uint8Array, append: boolean): void;
  list(path: string): string[];
  stat(path: string): FileInfo;
  makeDirectory(path: string): void;
  remove(path: string): void;
  rename(path: string, to: string): void;
}

export interface Platform {
  imports: Imports;
  files: FileSystem;
  scopes: { getStore(): CallScope | undefined; run<T>(scope: CallScope | undefined, task: () => T): T };
  /** As `console.log` would print them. */
  format(...values: unknown[]): string;
}

let find: () => Platform | undefined = () => undefined;

export function usePlatform(finder: typeof find): void {
  find = finder;
}

export function platform(): Platform {
  const found = find();
  if (found) return found;
  throw new PluginError("unavailable", "there is no host while the plugin's module loads; do this in a hook or a tool");
}

export const host = (): Imports => platform().imports;

/** The call that this code is part of, while it can be cancelled. */
export function currentCall(): CallScope | undefined {
  const scope = platform().scopes.getStore();
  return scope?.signal && !scope.returned ? scope : undefined;
}

export function report(what: string, thrown: unknown): void {
  host().log.write("error", `${what}: ${platform().format(thrown)}`);
}

export const outsideCall = <T>(task: () => T): T => platform().scopes.run(undefined, task);

/** Runs a task that belongs to no call, so that no call's cancellation reaches it. Its failure is logged. */
export function background(task: () => unknown): void {
  void outsideCall(async () => {
    try {
      await task();
    } catch (thrown) {
      report("a background task failed", thrown);
    }
  });
}

/**
 * Waits for something outside until `given` aborts or the current call is cancelled.
 * What a call begins after its cancellation is its cleaning up, and is left alone.
 */
export async function cancellable<T>(
  given: AbortSignal | undefined | null,
  wait: (signal?: AbortSignal) => Promise<T>,
): Promise<T> {
  const own = currentCall()?.signal;
  if (!own || own.aborted || !given || own === given) return wait(given ?? (own?.aborted ? undefined : own));
  given.throwIfAborted();
  const either = new AbortController();
  const forward = (event: Event) => either.abort((event.target as AbortSignal).reason);
  for (const signal of [given, own]) signal.addEventListener("abort", forward);
  try {
    return await wait(either.signal);
  } finally {
    for (const signal of [given, own]) signal.removeEventListener("abort", forward);
  }
}
