import { withSecrets } from "../api/secrets.js";
import { type Bytes, toBytes } from "../bytes.js";
import type { FrameInit, WebsocketOptions, WebsocketSocket } from "../contract/generated.js";
import { PluginError, toPluginError } from "../errors.js";
import { background, cancellable, host } from "../platform.js";

export interface WebSocketOptions extends Omit<WebsocketOptions, "url"> {
  /** Secrets for the host to put into the handshake. */
  secrets?: string[];
  /** Ends the connection, also after it has opened. */
  signal?: AbortSignal;
}

type Message = string | Uint8Array;

interface Events {
  open: Event;
  message: Event & { data: string | ArrayBuffer };
  error: Event & { error: unknown; message: string };
  close: Event & { code: number; reason: string; wasClean: boolean };
}

type Handler<Type extends keyof Events> = ((event: Events[Type]) => unknown) | null;
type Listening = Parameters<EventTarget["addEventListener"]>;

/** How long the peer has to answer a close. */
const CLOSING_MS = 2000;
const [CONNECTING, OPEN, CLOSING, CLOSED] = [0, 1, 2, 3] as const;

/** Gives an accepted connection to `handler`, and resolves when it has closed. */
export let serveSocket: (handle: WebsocketSocket, handler: (socket: WebSocket) => unknown) => Promise<void>;

/** The standard WebSocket, which can also be awaited and iterated: see `connect` and `receive`. */
export class WebSocket extends EventTarget {
  static readonly CONNECTING = CONNECTING;
  static readonly OPEN = OPEN;
  static readonly CLOSING = CLOSING;
  static readonly CLOSED = CLOSED;
  static #accepted?: WebsocketSocket;

  readonly url: string;
  protocol = "";
  readyState: number = CONNECTING;
  bufferedAmount = 0;
  /** There is no `Blob`. */
  binaryType = "arraybuffer" as const;
  onopen: Handler<"open"> = null;
  onmessage: Handler<"message"> = null;
  onerror: Handler<"error"> = null;
  onclose: Handler<"close"> = null;
  /** Resolves when the connection is over, however it ended. */
  readonly closed: Promise<{ code: number; reason: string }>;

  #handle?: WebsocketSocket;
  readonly #over = new AbortController();
  #failure?: { error: unknown };
  #outbox: Promise<unknown> = Promise.resolve();
  /** While this is set, a message waits for `receive` or a listener, and the peer waits with it. */
  #holds = false;
  #listened = false;
  readonly #receivers: ((message: Message | undefined) => void)[] = [];
  #wake?: () => void;

  static {
    serveSocket = async (handle, handler) => {
      WebSocket.#accepted = handle;
      const socket = new WebSocket("");
      try {
        await handler(socket);
      } catch (thrown) {
        socket.close(1011);
        throw thrown;
      } finally {
        socket.#holds = false;
        socket.#wake?.();
        await socket.closed;
      }
    };
  }

  /** Resolves once it is open. No message is lost before the first `receive` or listener. */
  static async connect(url: string | URL, options?: WebSocketOptions): Promise<WebSocket> {
    const socket = new WebSocket(url, options);
    socket.#holds = true;
    await Promise.race([new Promise((opened) => socket.addEventListener("open", opened)), socket.closed]);
    if (!socket.#handle) throw socket.#failure?.error;
    return socket;
  }

  constructor(url: string | URL, given: string | string[] | WebSocketOptions = {}) {
    super();
    const accepted = WebSocket.#accepted;
    WebSocket.#accepted = undefined;
    this.url = accepted ? "" : new URL(url).href.replace(/^http/, "ws");
    this.closed = new Promise((resolve) =>
      this.addEventListener("close", ({ code, reason }) => resolve({ code, reason })),
    );
    this.#holds = !!accepted;
    if (accepted) this.#open(accepted);
    else void this.#connect(typeof given === "string" || Array.isArray(given) ? { protocols: [given].flat() } : given);
  }

  override addEventListener<Type extends keyof Events>(
    type: Type,
    listener: Handler<Type>,
    options?: Listening[2],
  ): void;
  override addEventListener(...listening: Listening): void;
  override addEventListener(type: string, listener: unknown, options?: Listening[2]): void {
    super.addEventListener(type, listener as Listening[1], options);
    this.#listened ||= type === "message";
    this.#wake?.();
  }

  /** Sends in order. Awaiting is optional: a failure also ends the connection, with an `error` event. */
  send(data: Bytes, options: { secrets?: string[] } = {}): Promise<void> {
    if (this.readyState === CONNECTING) throw new DOMException("the WebSocket is not open yet", "InvalidStateError");
    const frame: FrameInit =
      typeof data === "string" ? { type: "text", value: data } : { type: "binary", value: toBytes(data).slice() };
    const { length } = frame.value as Message;
    const handle = this.readyState === OPEN && this.#handle;
    this.bufferedAmount += length;
    const sent = this.#outbox.then(async () => {
      if (!handle) throw new PluginError("unavailable", "the WebSocket is closed");
      await withSecrets(options.secrets, (secrets) => handle.send(frame, secrets));
    });
    this.#outbox = sent
      .catch((error: unknown) => handle && this.#fail(error))
      .then(() => (this.bufferedAmount -= length));
    return sent;
  }

  /** The next message, or `undefined` once the connection has closed. It throws if the connection failed. */
  async receive(signal?: AbortSignal): Promise<Message | undefined> {
    this.#holds = true;
    const next = (signal?: AbortSignal) =>
      new Promise<Message | undefined>((resolve) => {
        if (this.readyState === CLOSED) return resolve(undefined);
        signal?.throwIfAborted();
        const giveUp = () => this.#receivers.splice(this.#receivers.indexOf(take), 1)[0]?.(undefined);
        const take = (message: Message | undefined) => (signal?.removeEventListener("abort", giveUp), resolve(message));
        signal?.addEventListener("abort", giveUp);
        this.#receivers.push(take);
        this.#wake?.();
      }).then((message) => (message === undefined && signal?.throwIfAborted(), message));
    const message = await cancellable(signal, next);
    if (message === undefined && this.#failure) throw this.#failure.error;
    return message;
  }

  /** Gives what `receive` does. Leaving the loop closes the connection. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Message> {
    try {
      for (let message; (message = await this.receive()) !== undefined;) yield message;
    } finally {
      this.close();
    }
  }

  /** Closes after what has been sent. */
  close(code = 1000, reason = ""): void {
    const handle = this.#handle;
    if (!handle) return this.#fail(new DOMException("the WebSocket was closed before it opened", "AbortError"));
    if (this.readyState !== OPEN) return;
    if (!Number.isInteger(code) || code < 1000 || code > 4999)
      throw new DOMException(`${code} is not a close code`, "InvalidAccessError");
    this.readyState = CLOSING;
    this.#wake?.();
    const closing = this.#outbox.then(async () => {
      await handle.close({ code, reason });
      await host().clock.sleep(CLOSING_MS, this.#over.signal);
    });
    void closing.catch(() => {}).then(() => this.#end(1006, ""));
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async #connect({ secrets, signal, ...options }: WebSocketOptions): Promise<void> {
    const abort = () => this.#fail(signal?.reason);
    signal?.addEventListener("abort", abort);
    this.addEventListener("close", () => signal?.removeEventListener("abort", abort));
    // Whoever made the socket gets to add listeners first.
    await Promise.resolve();
    try {
      signal?.throwIfAborted();
      const handle = await cancellable(this.#over.signal, (signal) =>
        withSecrets(secrets, (secrets) => host().websocket.connect({ ...options, url: this.url }, secrets, signal)),
      );
      if (this.readyState === CLOSED) handle.drop();
      else this.#open(handle);
    } catch (error) {
      this.#fail(error);
    }
  }

  #open(handle: WebsocketSocket): void {
    [this.#handle, this.protocol, this.readyState] = [handle, handle.protocol() ?? "", OPEN];
    this.#emit("open");
    background(() => this.#read(handle).catch((error: unknown) => this.#fail(error)));
  }

  async #read(handle: WebsocketSocket): Promise<void> {
    for (;;) {
      const incoming = await handle.receive();
      if (incoming.type === "closed") return this.#end(incoming.code, incoming.reason);
      const isWanted = () => !this.#holds || this.#receivers.length > 0 || this.#listened || this.onmessage;
      while (this.readyState === OPEN && !isWanted()) await new Promise<void>((resolve) => (this.#wake = resolve));
      if (this.readyState !== OPEN) continue;
      const message = incoming.value.value;
      this.#receivers.shift()?.(message);
      if (this.#listened || this.onmessage)
        this.#emit("message", { data: typeof message === "string" ? message : message.slice().buffer });
    }
  }

  #emit<Type extends keyof Events>(type: Type, details?: Omit<Events[Type], keyof Event>): void {
    const event = Object.assign(new Event(type), details) as Events[Type];
    background(() => this.dispatchEvent(event));
    background(() => (this[`on${type}`] as Handler<Type>)?.call(this, event));
  }

  #fail(error: unknown): void {
    if (this.readyState === CLOSED) return;
    // A peer that answers a close by hanging up has done no wrong.
    if (this.readyState !== CLOSING) this.#failure = { error };
    this.#end(1006, "");
  }

  #end(code: number, reason: string): void {
    if (this.readyState === CLOSED) return;
    this.readyState = CLOSED;
    this.#over.abort();
    this.#handle?.drop();
    this.#wake?.();
    for (const receiver of this.#receivers.splice(0)) receiver(undefined);
    if (this.#failure) this.#emit("error", { ...this.#failure, message: toPluginError(this.#failure.error).message });
    this.#emit("close", { code, reason, wasClean: code !== 1006 });
  }
}

Object.assign(WebSocket.prototype, { CONNECTING, OPEN, CLOSING, CLOSED });
