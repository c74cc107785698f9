import { type Bytes, concat, toText } from "../bytes.js";
import type { TcpConnection, TcpOptions } from "../contract/generated.js";
import { PluginError } from "../errors.js";
import { cancellable, host } from "../platform.js";
import { withSecrets } from "./secrets.js";

const LINE_BYTES = 1 << 20;
const NEWLINE = 10;

/** An open TCP connection. Iterating gives its bytes until the peer closes. */
export class Connection {
  readonly #handle: TcpConnection;
  /** What `readLine` has read past its line. */
  #rest?: Uint8Array;

  constructor(handle: TcpConnection) {
    this.#handle = handle;
  }

  /** The next bytes, or `undefined` when the peer has closed. */
  async read(signal?: AbortSignal): Promise<Uint8Array | undefined> {
    const rest = this.#rest;
    this.#rest = undefined;
    return rest?.length ? rest : cancellable(signal, (signal) => this.#handle.read(signal));
  }

  /** The next line of UTF-8 without its LF or CRLF, or `undefined` when the peer has closed. 1 MiB at most. */
  async readLine(signal?: AbortSignal): Promise<string | undefined> {
    const pieces: Uint8Array[] = [];
    for (let length = 0, end = -1; end < 0;) {
      const piece = await this.read(signal).catch((why: unknown) => {
        // An aborted read must not lose the start of the line.
        this.#rest = concat(pieces);
        throw why;
      });
      if (!piece) break;
      end = piece.indexOf(NEWLINE);
      if (end >= 0) this.#rest = piece.subarray(end + 1);
      pieces.push(end < 0 ? piece : piece.subarray(0, end));
      length += end < 0 ? piece.length : end;
      if (length > LINE_BYTES) throw new PluginError("limit", `a line is longer than ${LINE_BYTES} bytes`);
    }
    return pieces.length > 0 ? toText(concat(pieces)).replace(/\r$/, "") : undefined;
  }

  async *lines(signal?: AbortSignal): AsyncGenerator<string> {
    for (let line; (line = await this.readLine(signal)) !== undefined;) yield line;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    for (let piece; (piece = await this.read());) yield piece;
  }

  write(data: Bytes, signal?: AbortSignal): Promise<void> {
    return cancellable(signal, (signal) => this.#handle.write(data, signal));
  }

  /** Sends the whole line that the manifest fixes for a secret. */
  writeSecret(name: string): Promise<void> {
    return withSecrets([name], ([secret]) => cancellable(null, (signal) => this.#handle.writeSecret(secret!, signal)));
  }

  /** Begins TLS on a plain connection. Unread plain text is dropped, so that it cannot pass for encrypted. */
  startTls(): Promise<void> {
    this.#rest = undefined;
    return cancellable(null, (signal) => this.#handle.startTls(signal));
  }

  /** Ends the sending side. */
  end(): Promise<void> {
    return this.#handle.shutdown();
  }

  close(): void {
    this.#handle.drop();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/** Opens a TCP connection, plain or with TLS, to a host that the `network` grant names. */
export async function connect({ signal, ...options }: TcpOptions & { signal?: AbortSignal }): Promise<Connection> {
  return new Connection(await cancellable(signal, (signal) => host().tcp.connect(options, signal)));
}
