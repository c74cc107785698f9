import { withSecrets } from "../api/secrets.js";
import type { HttpResponse } from "../contract/generated.js";
import { cancellable, currentCall, host, outsideCall } from "../platform.js";

export interface FetchOptions {
  /** Secrets for the host to put where the manifest says. */
  secrets?: string[];
  /** How long the server may stay silent, before or during its answer. 60 s by default. */
  idleTimeoutMs?: number;
}

declare global {
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type -- it adds to the global interface
  interface RequestInit extends FetchOptions {}
}

/** A body up to this size is taken in at once, so that leaving it unread does not hold its connection. */
const READ_AHEAD_BYTES = 256 << 10;
const BODILESS = [101, 204, 205, 304];
const REDIRECTS = [301, 302, 303, 307, 308];

function bodyOf(handle: HttpResponse, signal: AbortSignal): ReadableStream<Uint8Array> {
  const call = currentCall()?.signal;
  const signals = call && !call.aborted ? [signal, call] : [signal];
  let abort: (event: Event) => void;
  let isOver = false;
  const end = () => {
    isOver = true;
    for (const each of signals) each.removeEventListener("abort", abort);
    handle.drop();
  };
  const readAhead = { highWaterMark: READ_AHEAD_BYTES, size: (piece?: Uint8Array) => piece?.length ?? 0 };
  return new ReadableStream<Uint8Array>(
    {
      start(stream) {
        abort = (event) => (end(), stream.error((event.target as AbortSignal).reason));
        for (const each of signals) each.addEventListener("abort", abort);
      },
      async pull(stream) {
        const piece = await outsideCall(() => handle.read()).catch((why: unknown) => {
          end();
          throw why;
        });
        if (isOver) return;
        if (piece) return stream.enqueue(piece);
        end();
        stream.close();
      },
      cancel: end,
    },
    readAhead,
  );
}

export async function fetch(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const request = new Request(input, init);
  const { method, url, headers, redirect } = request;
  const signal = init.signal ?? request.signal;
  const [body, followRedirects] = [await request.arrayBuffer(), redirect === "follow"];
  const outgoing = { method, url, headers, body, followRedirects, timeoutMs: init.idleTimeoutMs };
  const handle = await cancellable(signal, (signal) =>
    withSecrets(init.secrets, (secrets) => host().http.send(outgoing, secrets, signal)),
  );
  try {
    signal.throwIfAborted();
    const [status, finalUrl, headers] = [handle.status(), handle.url(), new Headers(handle.headers())];
    if (redirect === "error" && REDIRECTS.includes(status)) throw new TypeError(`${url} answered with a redirect`);
    const hasBody = method !== "HEAD" && !BODILESS.includes(status);
    if (!hasBody) handle.drop();
    const response = new Response(hasBody ? bodyOf(handle, signal) : null, { status, headers });
    const redirected = finalUrl.split("#")[0] !== url.split("#")[0];
    return Object.defineProperties(response, { url: { value: finalUrl }, redirected: { value: redirected } });
  } catch (why) {
    handle.drop();
    throw why;
  }
}
