export interface Emitter<T = void> {
  emit: (value: T) => void;
  /** Returns the function that stops listening. */
  listen: (listener: (value: T) => void) => () => void;
}

export function emitter<T = void>(): Emitter<T> {
  const listeners = new Set<(value: T) => void>();
  return {
    emit: (value) => listeners.forEach((listener) => listener(value)),
    listen(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
