// One side of the component ABI. A plugin consumes imports and provides exports; the fake host does the reverse.

import { type ErrorCode, PluginError, toPluginError } from "../errors.js";
import { Codec } from "./codec.js";
import { isImplicit } from "./rules.js";
import { camel, type Contract, type Func, type Interface } from "./wit.js";

export type Functions = Record<string, ((...values: unknown[]) => unknown) | undefined>;
/** By the interfaces' names in camel case. */
export type Interfaces = Record<string, Functions>;
type Pending = PromiseLike<unknown> & { cancel?: () => void };
type RawError = { tag: ErrorCode; val: string };

export interface BridgeOptions {
  /** The call that is being served, for `within`. */
  within?: () => number | undefined;
  /** Runs just before each function of the other side is called. */
  beforeCall?: () => void;
  /** Hears what a provided function throws. */
  onFailure?: (name: string, thrown: unknown) => void;
}

function liftError(thrown: unknown): unknown {
  const raw = ((thrown as { payload?: unknown } | null)?.payload ?? thrown) as Partial<RawError> | null;
  return raw?.tag ? new PluginError(raw.tag, raw.val ?? "") : thrown;
}

/** The wait ends only when the other side has let go, so that a result that came first is never lost. */
async function awaitRaw(pending: Pending, signal: AbortSignal | undefined, waits?: Set<Pending>): Promise<unknown> {
  const cancel = () => pending.cancel?.();
  signal?.addEventListener("abort", cancel);
  waits?.add(pending);
  try {
    return await pending;
  } finally {
    signal?.removeEventListener("abort", cancel);
    waits?.delete(pending);
  }
}

export class Bridge {
  readonly #codec: Codec;
  /** A resource that crosses back becomes again what it was. */
  readonly #originals = new WeakMap<object, object>();

  constructor(
    private readonly contract: Contract,
    private readonly options: BridgeOptions = {},
  ) {
    const remember = (made: object, original: object) => (this.#originals.set(made, original), made);
    this.#codec = new Codec(contract, {
      lift: (functions, raw) => this.#originals.get(raw) ?? remember(this.#consumeResource(functions, raw), raw),
      lower: (functions, value) => {
        const dispose = () => (value as { drop?: () => void }).drop?.();
        const make = () => ({ ...this.#provide("handle", functions, value as Functions), [Symbol.dispose]: dispose });
        return this.#originals.get(value) ?? remember(make(), value);
      },
    });
  }

  consume(direction: Interface["direction"], raw: Interfaces): Interfaces {
    return this.#each(direction, (name, functions) => this.#consume(name, functions, raw[name] ?? {}));
  }

  provide(direction: Interface["direction"], own: Interfaces): Interfaces {
    return this.#each(direction, (name, functions) => this.#provide(name, functions, own[name] ?? {}));
  }

  #each(direction: Interface["direction"], make: (name: string, functions: Func[]) => Functions): Interfaces {
    const chosen = this.contract.interfaces.filter((each) => each.direction === direction);
    return Object.fromEntries(chosen.map(({ name, functions }) => [camel(name), make(camel(name), functions)]));
  }

  #consume(owner: string, functions: Func[], raw: Functions, handle?: { waits: Set<Pending>; dropped: boolean }) {
    const wrap = ({ name, async, parameters, result }: Func) => {
      const gone = () => new PluginError("unavailable", "it has been closed");
      const lift = (value: unknown) => result && this.#codec.lift(result, value);
      // What `begin` leaves in `values` is the signal.
      const begin = (values: unknown[]) => {
        if (handle?.dropped) throw gone();
        const lowered = parameters.map((parameter) => {
          const value = isImplicit(parameter) ? this.options.within?.() : values.shift();
          return this.#codec.lower(parameter.shape, value, `${owner}.${name}: ${parameter.name}`);
        });
        (values[0] as AbortSignal | undefined)?.throwIfAborted?.();
        if (!raw[name]) throw new PluginError("denied", `only a Persona can call ${owner}.${name}`);
        this.options.beforeCall?.();
        return raw[name](...lowered);
      };
      const call = (...values: unknown[]) => {
        try {
          return lift(begin(values));
        } catch (thrown) {
          throw liftError(thrown);
        }
      };
      const callAsync = async (...values: unknown[]) => {
        // Made now, because only now does the stack hold the caller.
        const site = new Error();
        let signal;
        try {
          const pending = begin(values) as Pending;
          signal = values[0] instanceof AbortSignal ? values[0] : undefined;
          return lift(await awaitRaw(pending, signal, handle?.waits));
        } catch (thrown) {
          signal?.throwIfAborted();
          const error = handle?.dropped ? gone() : liftError(thrown);
          if (error !== thrown) (error as Error).stack = site.stack?.replace(/^Error\n/, `${String(error)}\n`);
          throw error;
        }
      };
      return [name, async ? callAsync : call] as const;
    };
    return Object.fromEntries(functions.map(wrap));
  }

  #consumeResource(functions: Func[], raw: object): object {
    const handle = { waits: new Set<Pending>(), dropped: false };
    const dispose = () => (raw as Disposable)[Symbol.dispose]();
    const drop = () => {
      if (handle.dropped) return;
      handle.dropped = true;
      if (handle.waits.size === 0) return dispose();
      // A handle cannot be released while an import has it on loan.
      for (const pending of handle.waits) pending.cancel?.();
      void Promise.allSettled([...handle.waits]).then(dispose);
    };
    return { ...this.#consume("handle", functions, raw as Functions, handle), drop };
  }

  #provide(owner: string, functions: Func[], own: Functions): Functions {
    const wrap = ({ name, async, abortable, parameters, result }: Func) => {
      const lower = (value: unknown) => result && this.#codec.lower(result, value, `the result of ${owner}.${name}`);
      const begin = (raw: unknown[], signal?: AbortSignal) => {
        if (!own[name]) throw new PluginError("not-found", `nothing provides ${owner}.${name}`);
        const lifted = parameters.flatMap((each, at) =>
          isImplicit(each) ? [] : [this.#codec.lift(each.shape, raw[at])],
        );
        return signal ? own[name](...lifted, signal) : own[name](...lifted);
      };
      const fail = (thrown: unknown): never => {
        this.options.onFailure?.(`${owner}.${name}`, thrown);
        const { code, message } = toPluginError(thrown);

        throw this.#codec.lower("types.error", { type: isCode(code) ? code : "failed", value: String(message) }, "");
      };
      const isCode = (code: string) => {
        const type = this.contract.types["types.error"];
        return type?.kind === "variant" && type.members.some((member) => member.name === code);
      };
      const call = (...raw: unknown[]) => {
        try {
          return lower(begin(raw));
        } catch (thrown) {
          return fail(thrown);
        }
      };
      const callAsync = (...raw: unknown[]): Pending => {
        const wait = abortable ? new AbortController() : undefined;
        const answer = new Promise((resolve) => resolve(begin(raw, wait?.signal)));
        return Object.assign(answer.then(lower).catch(fail), { cancel: () => wait?.abort() });
      };
      return [name, async ? callAsync : call] as const;
    };
    return Object.fromEntries(functions.map(wrap));
  }
}
