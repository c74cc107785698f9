// `setTimeout` and its kin. One sleep on the host serves all timers, so that they fire in order.

import { background, host } from "../platform.js";

type Callback = (...values: unknown[]) => unknown;

interface Entry {
  id: number;
  at: number;
  every?: number;
  fire: () => unknown;
}

export function createTimers() {
  /** The soonest first. */
  const queue: Entry[] = [];
  const live = new Map<number, Entry>();
  let lastId = 0;
  let sleeping: { until: number; wake: AbortController } | undefined;

  function enqueue(entry: Entry): void {
    queue.splice(queue.findLastIndex((other) => other.at <= entry.at) + 1, 0, entry);
  }

  function plan(): void {
    const until = queue[0]?.at;
    if (until === sleeping?.until) return;
    sleeping?.wake.abort();
    const mine = (sleeping = until === undefined ? undefined : { until, wake: new AbortController() });
    if (!mine) return;
    background(async () => {
      const ms = Math.max(0, Math.ceil(mine.until - performance.now()));
      await host()
        .clock.sleep(ms, mine.wake.signal)
        .catch(() => {});
      if (sleeping !== mine) return;
      sleeping = undefined;
      // One timer for each sleep, so that the promises that it settles run before the next timer does.
      const entry = queue.shift()!;
      if (entry.every === undefined) live.delete(entry.id);
      else enqueue(Object.assign(entry, { at: performance.now() + entry.every }));
      background(entry.fire);
      plan();
    });
  }

  function add(callback: Callback, ms: unknown, values: unknown[], repeats: boolean): number {
    if (typeof callback !== "function") throw new TypeError("a timer needs a function");
    const delay = Math.min(Math.max(Number(ms) || 0, repeats ? 1 : 0), Number.MAX_SAFE_INTEGER / 2);
    const [id, at] = [++lastId, performance.now() + delay];
    const entry = { id, at, every: repeats ? delay : undefined, fire: () => callback(...values) };
    live.set(id, entry);
    enqueue(entry);
    plan();
    return id;
  }

  function clear(id?: unknown): void {
    const entry = live.get(Number(id));
    if (!entry) return;
    live.delete(entry.id);
    queue.splice(queue.indexOf(entry), 1);
    plan();
  }

  return {
    setTimeout: (callback: Callback, ms?: number, ...values: unknown[]) => add(callback, ms, values, false),
    setInterval: (callback: Callback, ms?: number, ...values: unknown[]) => add(callback, ms, values, true),
    clearTimeout: clear,
    clearInterval: clear,
  };
}

/** `AbortSignal.timeout`, on whichever `setTimeout` is in place. */
export function timeoutSignal(ms: number): AbortSignal {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(new DOMException(`it took longer than ${ms} ms`, "TimeoutError")), ms);
  return timeout.signal;
}
