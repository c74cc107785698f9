// A fake host that runs a plugin under plain Node, for unit tests. Values cross it by the real host's rules.

import { AsyncLocalStorage } from "node:async_hooks";
import { format } from "node:util";
import type { OwnerChat, Route } from "../api/conversations.js";
import { toBytes, toText } from "../bytes.js";
import { Bridge, type Interfaces } from "../contract/bridge.js";
import type * as wit from "../contract/generated.js";
import { loadContract, ownWit } from "../contract/load.js";
import { PluginError } from "../errors.js";
import { exportsOf, logFailure } from "../exports.js";
import { type CallScope, currentCall } from "../platform.js";
import type { Plugin } from "../plugin.js";
import { FakeClock } from "./clock.js";
import { fakeFiles, type FakeFolder } from "./files.js";
import { createSandbox, type Sandbox, sandboxes } from "./globals.js";
import { FakeMount, fill } from "./mount.js";
import { FakeNetwork, FakePeer, type FakeRequest, type HttpHandler, type SocketHandler } from "./network.js";
import { FakeStore, type Immediate, type PushedEvent, splitRoute } from "./store.js";

export type { FakePeer, FakeRequest, PushedEvent };
export type { Exports, Imports } from "../contract/generated.js";

export interface FakeHostOptions {
  settings?: object;
  secrets?: Record<string, string>;
  /** What the plugin finds in its state. */
  state?: Record<string, unknown>;
  /** The text files that a Persona finds in Memory. */
  memory?: Record<string, string>;
  /** Real directories for the manifest's folders, by name. The private one is `private`. */
  folders?: Record<string, string>;
  /** By default the start of 2030, in UTC. */
  now?: Date | number;
  timeZone?: string;
  /** Runs a Persona as the instance that serves a guest. */
  asGuest?: boolean;
  /** Answers the plugin's requests. */
  http?: HttpHandler;
  /** Sees each WebSocket before it opens. Without this, all are accepted. */
  websocket?: SocketHandler;
  /** Adds or replaces functions of the host, such as `{ cognition: { think: () => "yes" } }`. */
  imports?: { [Name in keyof wit.Imports]?: Partial<Immediate<wit.Imports>[Name]> };
}

type Result = Required<wit.ToolResult>;

const contract = loadContract(ownWit());
const scopes = new AsyncLocalStorage<CallScope | undefined>();

/** Puts `around` around every function. */
function wrapAll(interfaces: Interfaces, around: (call: () => unknown) => unknown): Interfaces {
  for (const functions of Object.values(interfaces))
    for (const [name, real] of Object.entries(functions))
      functions[name] = (...values) => around(() => real?.(...values));
  return interfaces;
}

export class FakeHost {
  /** What the plugin has logged. */
  readonly logs: { level: wit.LogLevel; message: string }[] = [];
  /** The plugin's exports as the contract names them, such as `exports.console.page("en")`. */
  readonly exports: wit.Exports;
  readonly #clock: FakeClock;
  readonly #store: FakeStore;
  readonly #mount: FakeMount;
  readonly #network: FakeNetwork;
  readonly #sandbox: Sandbox;
  #lastCall = 0;
  #failure?: unknown;

  /** Runs `start`, begins `run`, and resolves when the plugin waits. */
  static async start(plugin: Plugin, options: FakeHostOptions = {}): Promise<FakeHost> {
    const host = new FakeHost(plugin, options);
    await host.exports.lifecycle.start();
    host.exports.lifecycle.run().catch((why: unknown) => (host.#failure = why));
    await host.advance(0);
    return host;
  }

  private constructor(plugin: Plugin, options: FakeHostOptions) {
    const { definition } = plugin;
    const isPersona = plugin.manifest.kind === "persona";
    const id = isPersona ? "persona" : definition.id;
    const clock = (this.#clock = new FakeClock(Number(options.now ?? Date.UTC(2030, 0)), options.timeZone ?? "UTC"));
    const rights = {
      id,
      isOperator: isPersona || !!definition.grants?.operator,
      protected: definition.protected ?? [],
    };
    const store = (this.#store = new FakeStore(rights, () => clock.now));
    const mount = (this.#mount = new FakeMount(id, definition, { clock, store, exports: () => this.exports }));
    this.#network = new FakeNetwork(options, () => clock.advance(0));

    mount.settings = options.settings ?? {};
    mount.isMain = !options.asGuest;
    for (const [name, value] of Object.entries(options.secrets ?? {})) mount.secrets.set(name, value);
    for (const [key, value] of Object.entries(options.state ?? {}))
      store.push([], [{ key, value: JSON.stringify(value) }]);
    for (const [path, text] of Object.entries(options.memory ?? {})) void store.imports.memory.write(path, text);
    const folders = Object.entries(options.folders ?? {}).map(([name, directory]): FakeFolder => {
      if (name === "private") return { name, directory, path: "/private", writable: true };
      return { name, directory, path: `/folders/${name}`, writable: !!definition.grants?.folders?.[name]?.writable };
    });

    const own = {
      ...{ ...store.imports, ...mount.imports, ...this.#network.imports, clock: clock.imports },
      log: { write: (level: wit.LogLevel, message: string) => void this.logs.push({ level, message }) },
      folders: { all: () => folders.map(({ name, path, writable }) => ({ name, path, writable })) },
    } as unknown as Interfaces;
    for (const [name, more] of Object.entries((options.imports ?? {}) as Interfaces))
      own[name] = { ...own[name], ...more };

    const near = new Bridge(contract, { within: () => currentCall()?.id, onFailure: logFailure });
    const far = new Bridge(contract);
    const provided = wrapAll(far.provide("import", own), (call) => (clock.activity++, call()));
    if (!isPersona) provided.memory = provided.mind = {};
    const imports = near.consume("import", provided) as unknown as wit.Imports;
    this.#sandbox = createSandbox({ imports, files: fakeFiles(folders), scopes, format }, () => clock.now);
    const served = near.provide("export", exportsOf(plugin) as unknown as Interfaces);
    this.exports = far.consume(
      "export",
      wrapAll(served, (call) => this.run(call)),
    ) as unknown as wit.Exports;
  }

  /** Runs a function as if the plugin did, so that it can use the SDK. */
  run<T>(task: () => T): T {
    return sandboxes.run(this.#sandbox, () => scopes.run(undefined, task));
  }

  /** Lets time pass, firing each timer at its moment, and resolves when the plugin waits. It throws if `run` failed. */
  async advance(ms: number): Promise<void> {
    await this.#clock.advance(ms);
    if (this.#failure) throw new Error("the plugin's `run` failed", { cause: this.#failure });
  }

  /** Calls a tool, and gives what the model would get. Aborting `signal` cancels the call. */
  call(name: string, input: object = {}, signal?: AbortSignal): Promise<Result> {
    return this.#call(this.#mount.isMain ? { type: "owner" } : { type: "guest", value: [] }, name, input, signal);
  }

  /** As `call`, from the conversation of a guest into which this World routes by `keys`. */
  callAsGuest(keys: string[], name: string, input: object = {}, signal?: AbortSignal): Promise<Result> {
    return this.#call({ type: "guest", value: keys }, name, input, signal);
  }

  async #call(audience: wit.Audience, name: string, input: object, signal?: AbortSignal): Promise<Result> {
    const id = ++this.#lastCall;
    this.#mount.audiences.set(id, audience);
    let end: (ending: wit.Ending) => void = () => {};
    this.#mount.calls.set(id, new Promise((resolve) => (end = resolve)));
    if (signal?.aborted) end("cancelled");
    signal?.addEventListener("abort", () => end("cancelled"));
    try {
      const call = { id, name, arguments: input, session: "operator", modelCallId: `call-${id}` };
      return (await this.exports.plugin.call(call)) as Result;
    } catch (why) {
      if (!(why instanceof PluginError)) throw why;
      return { text: why.message, failed: true, attachments: [], handBack: [] };
    } finally {
      end("finished");
      this.#mount.audiences.delete(id);
    }
  }

  /** The World's prompt, or the one for guests, filled in. */
  async prompt(which: "world" | "guest" = "world"): Promise<string | undefined> {
    const { prompts, variables } = await this.exports.plugin.describe();
    const world = prompts?.find(({ key }) => key === which);
    return world && variables && fill(world.template, variables);
  }

  /** Sends a request to `inbound`. `path` is what follows `/hooks/BOT/WORLD`. */
  async request(path: string, init?: RequestInit): Promise<Response> {
    const { status, headers, body } = await this.exports.inbound.handle(await inboundOf(path, init));
    const bytes = toBytes(body).slice();
    return new Response(bytes.length > 0 ? bytes : null, { status, headers: headers as [string, string][] });
  }

  /** Opens a WebSocket to `serveSocket`. */
  async connect(path: string, init?: RequestInit): Promise<FakePeer> {
    const peer = new FakePeer(() => this.#clock.advance(0));
    // A failure shows as the close code 1011, and in the log.
    this.exports.inboundSocket.serve(await inboundOf(path, init), peer.handle).catch(() => {});
    await this.advance(0);
    return peer;
  }

  /** Replaces the settings or sets secrets, and tells the plugin. */
  async configure({ settings, secrets = {} }: Pick<FakeHostOptions, "settings" | "secrets">): Promise<void> {
    this.#mount.settings = settings ?? this.#mount.settings;
    for (const [name, value] of Object.entries(secrets)) this.#mount.secrets.set(name, value);
    await this.exports.lifecycle.settingsChanged();
    await this.advance(0);
  }

  /** Runs `stop`. A host holds nothing open, so a test need not call this. */
  async stop(): Promise<wit.OutsideCheck[]> {
    const checks = await this.exports.lifecycle.stop();
    await this.advance(0);
    this.#clock.stop();
    return checks;
  }

  get now(): number {
    return this.#clock.now;
  }

  /** The events that the plugin has pushed, oldest first. */
  get events(): PushedEvent[] {
    return this.#store.events;
  }

  /** The route of each of `events`. */
  get routes(): (Route | undefined)[] {
    return this.events.map((event) => splitRoute(event).route);
  }

  /** What the plugin last gave to `conversations.setOwnerChats`. */
  get ownerChats(): OwnerChat[] {
    return this.#mount.ownerChats;
  }

  get deferred(): wit.Deferred[] {
    return this.#store.deferred;
  }

  get candidates(): wit.Candidate[] {
    return this.#store.candidates;
  }

  /** The stored values. One that is not JSON is given as bytes. */
  get state(): Record<string, unknown> {
    return Object.fromEntries(Array.from(this.#store.state, ([key, bytes]) => [key, jsonOrBytes(bytes)]));
  }

  get memory(): Record<string, string> {
    return Object.fromEntries(Array.from(this.#store.memory, ([path, { bytes }]) => [path, toText(bytes)]));
  }

  get secrets(): Record<string, string> {
    return Object.fromEntries(this.#mount.secrets);
  }

  /** The stored timers, soonest first. */
  get timers(): wit.Timer[] {
    return this.#mount.allTimers();
  }

  /** The plugin's HTTP requests, oldest first. */
  get requests(): FakeRequest[] {
    return this.#network.requests;
  }

  /** The far ends of the WebSockets that the plugin has opened, oldest first. */
  get sockets(): FakePeer[] {
    return this.#network.sockets;
  }
}

async function inboundOf(path: string, init?: RequestInit): Promise<wit.InboundRequest> {
  const url = new URL(`http://localhost${path}`);
  const request = new Request(url, init);
  const [headers, body] = [[...request.headers], new Uint8Array(await request.arrayBuffer())];
  return { method: request.method, path: url.pathname, query: url.search.slice(1), headers, body };
}

function jsonOrBytes(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(toText(bytes));
  } catch {
    return bytes;
  }
}
