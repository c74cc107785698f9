// The first module of a component: it installs the globals, and connects a plugin to the ABI.

// The order matters: each of these sets up globals that later modules use while they load.
import "./promise.js";
import "./standard.js";
import { Bridge, type Interfaces } from "../contract/bridge.js";
import type { Imports, LogLevel } from "../contract/generated.js";
import { exportsOf, logFailure } from "../exports.js";
import { currentCall, type Platform, usePlatform } from "../platform.js";
import type { Plugin } from "../plugin.js";
import { createConsole } from "../web/console.js";
import { fetch } from "../web/fetch.js";
import { createTimers } from "../web/timers.js";
import { WebSocket } from "../web/websocket.js";
import { AbortController, AbortSignal } from "./abort.js";
import { files } from "./files.js";
import { format } from "./format.js";
import { link, stage } from "./link.js";
import { Request, Response } from "./messages.js";
import { scopes } from "./promise.js";
import { onMainTask } from "./pump.js";
import { crypto, random } from "./random.js";

// The host tells by an import's task which conversation it is for, and here all run on one. So each says it first.
const { calls } = new Bridge(link.contract).consume("import", link.imports) as unknown as Imports;
const bridge = new Bridge(link.contract, {
  within: () => currentCall()?.id,
  beforeCall: () => calls.actFor(scopes.getStore()?.id),
  onFailure: logFailure,
});
const imports = bridge.consume("import", link.imports) as unknown as Imports;
const platform: Platform = { imports, files, scopes, format };
usePlatform(() => (stage.isRunning ? platform : undefined));

/** What was logged while the module loaded. Each instance says it when it begins. */
const earlyLines: [LogLevel, string][] = [];
const console = createConsole((level, values) => {
  if (stage.isRunning) imports.log.write(level, format(...values));
  else earlyLines.push([level, format(...values)]);
});

Object.assign(globalThis, { AbortController, AbortSignal, Request, Response, WebSocket, fetch, console, crypto });
Object.assign(globalThis, createTimers());
Math.random = random;
// The SDK's own frames would use up the usual ten.
Error.stackTraceLimit = 40;

export function serve(plugin: Plugin): Interfaces {
  const provided = bridge.provide("export", exportsOf(plugin) as unknown as Interfaces);
  for (const functions of Object.values(provided)) {
    for (const [name, body] of Object.entries(functions)) {
      functions[name] = (...raw) => {
        stage.isRunning = true;
        for (const line of earlyLines.splice(0)) imports.log.write(...line);
        const id = calls.current();
        const scope = id === undefined ? undefined : { id };
        return onMainTask(() => scopes.run(scope, () => body?.(...raw) as PromiseLike<unknown>));
      };
    }
  }
  return provided;
}
