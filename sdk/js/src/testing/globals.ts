// Node's globals get a switch: code that a fake host runs sees the SDK's versions, and the test itself sees Node's.

import { AsyncLocalStorage } from "node:async_hooks";
import { refuseLocales } from "../locale.js";
import { type Platform, usePlatform } from "../platform.js";
import { createConsole } from "../web/console.js";
import { fetch } from "../web/fetch.js";
import { createTimers, timeoutSignal } from "../web/timers.js";
import { WebSocket } from "../web/websocket.js";

type Functions = Record<string, ((...values: never[]) => unknown) | undefined>;

export function createSandbox(platform: Platform, now: () => number) {
  const console = createConsole((level, values) => platform.imports.log.write(level, platform.format(...values)));
  const start = now();
  return { platform, now, console, globals: { ...createTimers(), fetch }, performance: { now: () => now() - start } };
}

export type Sandbox = ReturnType<typeof createSandbox>;

export const sandboxes = new AsyncLocalStorage<Sandbox | undefined>();

function divert(owner: object, names: string[], pick: (sandbox: Sandbox) => Functions): void {
  for (const name of names) {
    const target = owner as Functions;
    const apply = (real: (...values: never[]) => unknown, self: unknown, values: never[]) => {
      const sandbox = sandboxes.getStore();
      return ((sandbox && pick(sandbox)[name]) ?? real).apply(self, values);
    };
    target[name] &&= new Proxy(target[name], { apply });
  }
}

usePlatform(() => sandboxes.getStore()?.platform);
divert(globalThis, [...Object.keys(createTimers()), "fetch"], (sandbox) => sandbox.globals);
divert(console, Object.keys(createConsole(() => {})), (sandbox) => sandbox.console);
divert(performance, ["now"], (sandbox) => sandbox.performance);
divert(AbortSignal, ["timeout"], () => ({ timeout: timeoutSignal }));
divert(Date, ["now"], ({ now }) => ({ now }));
refuseLocales(() => sandboxes.getStore() !== undefined);

globalThis.Date = new Proxy(Date, {
  construct(real, values: unknown[], made) {
    const sandbox = sandboxes.getStore();
    return Reflect.construct(real, sandbox && values.length === 0 ? [sandbox.now()] : values, made) as Date;
  },
});

let own: unknown = Reflect.get(globalThis, "WebSocket");
Object.defineProperty(globalThis, "WebSocket", {
  configurable: true,
  get: () => (sandboxes.getStore() ? WebSocket : own),
  set: (value) => (own = value as unknown),
});
