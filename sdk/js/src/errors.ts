import { NO_INTL } from "./locale.js";

/** Why something failed, as the host classifies it. */
export type ErrorCode =
  "denied" | "invalid" | "not-found" | "limit" | "unavailable" | "timed-out" | "cancelled" | "failed";

/** What the host's functions throw. Throw one yourself to choose the code; any other exception counts as `failed`. */
export class PluginError extends Error {
  override readonly name = "PluginError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A failure that is no fault of the plugin's code, so that it is not logged. */
export class Refusal extends PluginError {}

const NO_NODE = "a plugin has the web's common globals, and none of Node's";
const IN_PLACE_OF: Record<string, string> = {
  Intl: NO_INTL,
  Temporal: NO_INTL,
  process: `${NO_NODE}; use its settings and secrets in place of \`process.env\``,
  Buffer: `${NO_NODE}; use \`Uint8Array\`, \`TextEncoder\` and \`btoa\``,
  require: `${NO_NODE}; use \`import\``,
  __dirname: `${NO_NODE}; \`files\` reads its folders`,
  setImmediate: `${NO_NODE}; use \`setTimeout\``,
  localStorage: "a plugin stores things with `state`",
  XMLHttpRequest: "use `fetch`",
  Blob: "give bytes as a `Uint8Array`",
  FormData: "give a form as `URLSearchParams`, or write the body yourself",
};

/** What to do about a global that other engines have, ready to follow the error's message. */
export function adviceOn({ name, message = "" }: Partial<Error>): string {
  const missing = name === "ReferenceError" ? /^'?(\w+)'? is not defined/.exec(message)?.[1] : undefined;
  return missing && Object.hasOwn(IN_PLACE_OF, missing) ? `; ${IN_PLACE_OF[missing]}` : "";
}

export function toPluginError(thrown: unknown): PluginError {
  if (thrown instanceof PluginError) return thrown;
  try {
    const name = thrown instanceof Error ? thrown.name : "";
    const code = name === "AbortError" ? "cancelled" : name === "TimeoutError" ? "timed-out" : "failed";
    if (name === "Error") return new PluginError(code, String((thrown as Error).message));
    if (thrown instanceof Error) return new PluginError(code, String(thrown) + adviceOn(thrown));
    return new PluginError(code, typeof thrown === "object" ? JSON.stringify(thrown) : `${thrown as string}`);
  } catch {
    return new PluginError("failed", "something was thrown that cannot be printed");
  }
}
