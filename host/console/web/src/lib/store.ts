import { useLayoutEffect, useState } from "preact/hooks";
import { emitter, type Emitter } from "./emitter";

/** A value that lives outside the component tree. */
export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  listen: Emitter<T>["listen"];
}

export function store<T>(value: T): Store<T> {
  const { emit, listen } = emitter<T>();
  return {
    get: () => value,
    set(next) {
      value = next;
      emit(next);
    },
    listen,
  };
}

export function useStore<T>(source: Store<T>): T {
  const [, setSeen] = useState(source.get);
  useLayoutEffect(() => source.listen(setSeen), [source]);
  return source.get();
}

type Place = "localStorage" | "sessionStorage";

/** Text that this browser remembers, or with `sessionStorage` this tab. */
export function remembered(name: string, place: Place = "localStorage"): Store<string> {
  const key = `insula.${name}`;
  const kept = store(withStorage(place, (storage) => storage.getItem(key)) ?? "");
  kept.listen((value) => withStorage(place, (storage) => storage.setItem(key, value)));
  return kept;
}

export function preference<T extends string>(name: string, choices: readonly T[], fallback: T): Store<T> {
  const saved = remembered(name);
  const chosen = store(choices.find((choice) => choice === saved.get()) ?? fallback);
  chosen.listen(saved.set);
  return chosen;
}

export function forgetTab(): void {
  withStorage("sessionStorage", (storage) => storage.clear());
}

function withStorage<T>(place: Place, work: (storage: Storage) => T): T | undefined {
  try {
    return work(window[place]);
  } catch {
    // Storage can be blocked or full; the choice then lasts as long as the page.
    return undefined;
  }
}
