// The far side of a plugin's `fetch` and `WebSocket`. Nothing here touches a real network.

import { type Bytes, toBytes } from "../bytes.js";
import type * as wit from "../contract/generated.js";
import { PluginError, toPluginError } from "../errors.js";
import { sandboxes } from "./globals.js";

type Message = string | Uint8Array;

/** `secrets` has the names of those that the plugin asked the host to put in. */
export type FakeRequest = Request & { secrets: string[] };
/** Throw to make the request fail. */
export type HttpHandler = (request: FakeRequest) => Response | Promise<Response>;
/** Throw to refuse the connection. */
export type SocketHandler = (peer: FakePeer) => void | Promise<void>;

export const namesOf = (secrets: wit.Secret[] = []) =>
  secrets.map((secret) => (secret as { name?: string }).name ?? "");

function untilAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.addEventListener("abort", () => reject(signal.reason as Error));
    work.then(resolve, reject);
  });
}

/** The test's handlers run outside the plugin, on Node's own clock. */
async function answer<T>(handler: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
  const answering = sandboxes.run(undefined, async () => handler());
  return untilAborted(answering, signal).catch((why: unknown) => {
    throw why instanceof PluginError ? why : new PluginError("unavailable", toPluginError(why).message);
  });
}

/** The other end of one WebSocket. Each of its methods resolves when the plugin has dealt with it. */
export class FakePeer {
  /** What the plugin has sent. */
  readonly received: Message[] = [];
  /** The secrets that the plugin asked for, in the handshake and in frames. */
  readonly secrets: string[] = [];
  /** Set this in the handler to agree to a subprotocol. */
  protocol?: string;
  /** Set once either side has closed. */
  closing?: wit.Closing;
  onmessage?: (message: Message) => unknown;
  readonly #inbox: (wit.Incoming | PluginError)[] = [];
  #wake?: () => void;

  constructor(
    private readonly settle: () => Promise<void>,
    readonly url = "",
    readonly headers = new Headers(),
    readonly protocols: string[] = [],
  ) {}

  send(data: Bytes): Promise<void> {
    const frame: wit.Frame =
      typeof data === "string" ? { type: "text", value: data } : { type: "binary", value: toBytes(data).slice() };
    return this.#give({ type: "frame", value: frame });
  }

  close(code = 1000, reason = ""): Promise<void> {
    return this.#give({ type: "closed", ...(this.closing ??= { code, reason }) });
  }

  /** Breaks the connection with no closing handshake. */
  drop(reason = "the connection broke"): Promise<void> {
    this.closing ??= { code: 1006, reason };
    return this.#give(new PluginError("unavailable", reason));
  }

  #give(incoming: wit.Incoming | PluginError): Promise<void> {
    this.#inbox.push(incoming);
    this.#wake?.();
    return this.settle();
  }

  /** @internal The plugin's end. */
  readonly handle: wit.WebsocketSocket = {
    protocol: () => this.protocol,
    send: async ({ value }, secrets) => {
      if (this.closing) throw new PluginError("unavailable", "the connection broke: it is closed");
      const message = typeof value === "string" ? value : toBytes(value);
      this.received.push(message);
      this.secrets.push(...namesOf(secrets));
      await answer(() => void this.onmessage?.(message));
    },
    receive: async (signal) => {
      while (this.#inbox.length === 0) await untilAborted(new Promise<void>((wake) => (this.#wake = wake)), signal);
      const incoming = this.#inbox.shift()!;
      if (incoming instanceof PluginError) throw incoming;
      return incoming;
    },
    close: ({ code, reason }) => Promise.resolve(void this.close(code, reason)),
    drop: () => void (this.closing ??= { code: 1006, reason: "" }),
  };
}

export class FakeNetwork {
  readonly requests: FakeRequest[] = [];
  readonly sockets: FakePeer[] = [];

  constructor(
    private readonly handlers: { http?: HttpHandler; websocket?: SocketHandler },
    private readonly settle: () => Promise<void>,
  ) {}

  async #send(given: wit.HttpRequest, secrets: string[], signal?: AbortSignal): Promise<wit.HttpResponse> {
    const { method, url, followRedirects } = given;
    const bytes = toBytes(given.body).slice();
    const init = { method, headers: given.headers as [string, string][], body: bytes.length > 0 ? bytes : null };
    const make = () =>
      Object.assign(new Request(url, { ...init, redirect: followRedirects ? "follow" : "manual" }), { secrets });
    this.requests.push(make());
    const { http } = this.handlers;
    if (!http) throw new PluginError("unavailable", `nothing answers ${url}; give the fake host an \`http\` handler`);
    const response = await answer(() => http(make()), signal);
    const reader = response.body?.getReader();
    return {
      status: () => response.status,
      url: () => url,
      headers: () => [...response.headers],
      read: (signal) => answer(async () => (await reader?.read())?.value as Uint8Array<ArrayBuffer>, signal),
      drop: () => void reader?.cancel().catch(() => {}),
    };
  }

  readonly imports: Pick<wit.Imports, "http" | "websocket"> = {
    http: { send: (request, secrets, signal) => this.#send(request, namesOf(secrets), signal) },
    websocket: {
      connect: async ({ url, headers, protocols }, secrets, signal) => {
        const peer = new FakePeer(this.settle, url, new Headers(headers as [string, string][]), protocols);
        peer.secrets.push(...namesOf(secrets));
        await answer(() => this.handlers.websocket?.(peer), signal);
        this.sockets.push(peer);
        return peer.handle;
      },
    },
  };
}
