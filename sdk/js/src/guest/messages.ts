// `Request` and `Response`, with text, bytes, form fields or a stream as the body.

import { concat, isBytes, toBytes } from "../bytes.js";

type Stream = ReadableStream<Uint8Array>;
type HeadersGiven = ConstructorParameters<typeof Headers>[0];

let handOver: (body: Body, keep: boolean) => Uint8Array | Stream | null;

class Body {
  readonly headers: Headers;
  /** Bytes become a stream only if someone asks for one. */
  #content: Uint8Array | Stream | null;
  #isUsed = false;

  static {
    handOver = (body, keep) => {
      const content = body.#content;
      if (body.bodyUsed) throw new TypeError("the body has already been read");
      body.#isUsed = !keep && content !== null;
      if (!keep || !(content instanceof ReadableStream)) return content;
      const [own, other] = content.tee();
      body.#content = own;
      return other;
    };
  }

  constructor(given: unknown, headers: HeadersGiven) {
    this.headers = new Headers(headers);
    if (given === null || given === undefined || given instanceof ReadableStream) {
      this.#content = (given as Stream | undefined) ?? null;
      return;
    }
    const isText = typeof given === "string" || !isBytes(given);
    const type = given instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
    if (isText && !this.headers.has("content-type")) this.headers.set("content-type", `${type};charset=UTF-8`);
    this.#content = isText ? toBytes(`${given as string}`) : toBytes(given).slice();
  }

  get body(): Stream | null {
    const content = this.#content;
    if (!(content instanceof Uint8Array)) return content;
    return (this.#content = new ReadableStream({ start: (stream) => (stream.enqueue(content), stream.close()) }));
  }

  get bodyUsed(): boolean {
    return this.#isUsed || (this.#content instanceof ReadableStream && this.#content.locked);
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    const content = handOver(this, false);
    if (!(content instanceof ReadableStream)) return concat(content ? [content] : []);
    const pieces = [];
    for await (const piece of content) pieces.push(toBytes(piece));
    return concat(pieces);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.bytes());
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }
}

interface RequestOptions extends Pick<RequestInit, "method" | "redirect" | "signal"> {
  headers?: HeadersGiven;
  body?: unknown;
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly redirect: NonNullable<RequestInit["redirect"]>;
  readonly signal: AbortSignal;

  constructor(input: string | URL | Request, init: RequestOptions = {}) {
    const base = input instanceof Request ? input : undefined;
    const body = init.body ?? (base && handOver(base, false));
    super(body, init.headers ?? base?.headers);
    this.url = input instanceof Request ? input.url : new URL(input).href;
    const method = init.method ?? base?.method ?? "GET";
    this.method = /^(delete|get|head|options|post|put)$/i.test(method) ? method.toUpperCase() : method;
    this.redirect = init.redirect ?? base?.redirect ?? "follow";
    this.signal = init.signal ?? base?.signal ?? new AbortController().signal;
    if (body !== null && body !== undefined && ["GET", "HEAD"].includes(this.method))
      throw new TypeError(`a ${this.method} request cannot have a body`);
  }

  clone(): Request {
    const { url, method, headers, redirect, signal } = this;
    return new Request(url, { method, headers, redirect, signal, body: handOver(this, true) });
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly type = "default";
  url = "";
  redirected = false;

  static json(value: unknown, init: ResponseInit = {}): Response {
    const headers = new Headers(init.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(value), { ...init, headers });
  }

  static redirect(url: string | URL, status = 302): Response {
    return new Response(null, { status, headers: { location: new URL(url).href } });
  }

  constructor(body?: unknown, { status = 200, statusText = "", headers }: ResponseInit = {}) {
    super(body, headers);
    if (!(status >= 200 && status <= 999)) throw new RangeError(`${status} cannot be the status of a response`);
    [this.status, this.statusText] = [status, statusText];
  }

  get ok(): boolean {
    return this.status < 300;
  }

  clone(): Response {
    const { status, statusText, headers, url, redirected } = this;
    return Object.assign(new Response(handOver(this, true), { status, statusText, headers }), { url, redirected });
  }
}
