import { type Bytes, concat, toText } from "../bytes.js";
import type { Command, Confinement, ProcessChild, ProcessExit, ProcessOutput } from "../contract/generated.js";
import { PluginError } from "../errors.js";
import { cancellable, host } from "../platform.js";
import { withSecrets } from "./secrets.js";

const OUTPUT_BYTES = 16 << 20;

export interface SpawnOptions extends Omit<Command, "program" | "arguments"> {
  /** Secrets for the host to put into its environment. */
  secrets?: string[];
  /** Ends the wait for its start and for its output. */
  signal?: AbortSignal;
}

export interface Finished {
  stdout: string;
  stderr: string;
  /** Its status, if it ended by itself. */
  code?: number;
  exit: ProcessExit;
}

/** A running program. Iterating gives its output and then its exit. Leaving that loop early ends it. */
export class Child {
  readonly #handle: ProcessChild;
  readonly #signal?: AbortSignal;

  constructor(handle: ProcessChild, signal?: AbortSignal) {
    this.#handle = handle;
    this.#signal = signal;
  }

  /** Writes to its standard input. */
  write(data: Bytes): Promise<void> {
    return cancellable(this.#signal, (signal) => this.#handle.write(data, signal));
  }

  closeInput(): void {
    this.#handle.closeInput();
  }

  /** Waits for its next output or its end. */
  async read(): Promise<ProcessOutput> {
    const output = await cancellable(this.#signal, (signal) => this.#handle.read(signal));
    if (output.type === "exit") this.#handle.drop();
    return output;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ProcessOutput> {
    try {
      for (let output; output?.type !== "exit";) yield (output = await this.read());
    } finally {
      this.#handle.drop();
    }
  }

  /** Ends it and its descendants. Its output and exit can still be read. */
  async stop(): Promise<void> {
    await this.#handle.stop().catch((why: unknown) => {
      // It has ended already, and its handle is released.
      if (!(why instanceof PluginError)) throw why;
    });
  }

  [Symbol.dispose](): void {
    this.#handle.drop();
  }
}

/** Starts a program that the `process` grant names. It ends with the current call, unless it is `background`. */
export async function spawn(program: string, args: string[] = [], options: SpawnOptions = {}): Promise<Child> {
  const { secrets, signal, ...command } = options;
  const start = (signal?: AbortSignal) =>
    withSecrets(secrets, (secrets) => host().process.spawn({ ...command, program, arguments: args }, secrets, signal));
  return new Child(await cancellable(signal, start), signal);
}

/** Runs a program to its end and gives its output, which may be 16 MiB at most. A failing status is not an error. */
export async function exec(program: string, args: string[] = [], options: SpawnOptions = {}): Promise<Finished> {
  const pieces = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] };
  let [length, exit]: [number, ProcessExit] = [0, { type: "stopped" }];
  for await (const output of await spawn(program, args, { ...options, input: options.input ?? "" })) {
    if (output.type === "exit") exit = output.value;
    else if ((length += output.value.length) <= OUTPUT_BYTES) pieces[output.type].push(output.value);
    else throw new PluginError("limit", `${program} wrote more than ${OUTPUT_BYTES} bytes; read it through spawn()`);
  }
  const code = exit.type === "code" ? exit.value : undefined;
  return { stdout: toText(concat(pieces.stdout)), stderr: toText(concat(pieces.stderr)), code, exit };
}

/** What this mount's programs are held to. */
export const confinement = (): Confinement => host().process.granted();
