// The engine has no hooks for promises. So the builder compiles `async` down to the global `Promise`, and this one
// takes its place to notice unhandled rejections and to carry the current call across `await`.

import { type CallScope, type Platform, report } from "../platform.js";
import { stage } from "./link.js";

const Native = Promise;
let scope: CallScope | undefined;

export const scopes: Platform["scopes"] = {
  getStore: () => scope,
  run(inner, task) {
    const outer = scope;
    scope = inner;
    try {
      return task();
    } finally {
      scope = outer;
    }
  },
};

function inScope<Value, Result>(reaction?: ((value: Value) => Result) | null) {
  const captured = scope;
  return captured && typeof reaction === "function"
    ? (value: Value) => scopes.run(captured, () => reaction(value))
    : reaction;
}

const unhandled = new Map<object, unknown>();
let isWatching = false;

function reportUnhandled(): void {
  for (const reason of unhandled.values()) report("a promise was rejected and nothing handled it", reason);
  unhandled.clear();
}

class Tracked<T> extends Native<T> {
  #isHandled = false;

  constructor(executor: ConstructorParameters<typeof Native<T>>[0]) {
    super(executor);
    // Watching makes a promise too, which needs no watcher.
    if (isWatching) return;
    isWatching = true;
    void super.then(undefined, (reason) => {
      if (this.#isHandled || !stage.isRunning) return;
      if (unhandled.size === 0) setTimeout(reportUnhandled);
      unhandled.set(this, reason);
    });
    isWatching = false;
  }

  override then<A = T, B = never>(
    fulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    rejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.#isHandled = true;
    if (unhandled.size > 0) unhandled.delete(this);
    return super.then(inScope(fulfilled), inScope(rejected));
  }
}

globalThis.Promise = Object.defineProperty(Tracked, "name", { value: "Promise" });

const enqueue = queueMicrotask;
globalThis.queueMicrotask = (callback) =>
  enqueue(() => {
    try {
      callback();
    } catch (thrown) {
      if (stage.isRunning) report("a microtask failed", thrown);
    }
  });
