import { timeoutSignal } from "../web/timers.js";

let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  aborted = false;
  reason: unknown;
  onabort: ((event: Event) => unknown) | null = null;

  static {
    abort = (signal, reason = new DOMException("the operation was aborted", "AbortError")) => {
      if (signal.aborted) return;
      [signal.aborted, signal.reason] = [true, reason];
      signal.addEventListener("abort", (event) => signal.onabort?.(event));
      signal.dispatchEvent(new Event("abort"));
    };
  }

  static readonly timeout = timeoutSignal;

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  static any(given: Iterable<AbortSignal>): AbortSignal {
    const sources = [...given];
    const first = sources.find((source) => source.aborted);
    if (first) return AbortSignal.abort(first.reason);
    const signal = new AbortSignal();
    const follow = (event: Event) => {
      for (const source of sources) source.removeEventListener("abort", follow);
      abort(signal, (event.target as AbortSignal).reason);
    };
    for (const source of sources) source.addEventListener("abort", follow);
    return signal;
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }
}

export class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}
