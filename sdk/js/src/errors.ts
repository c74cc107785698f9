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

export function toPluginError(thrown: unknown): PluginError {
  if (thrown instanceof PluginError) return thrown;
  try {
    const name = thrown instanceof Error ? thrown.name : "";
    const code = name === "AbortError" ? "cancelled" : name === "TimeoutError" ? "timed-out" : "failed";
    if (name === "Error") return new PluginError(code, String((thrown as Error).message));
    return new PluginError(code, name || typeof thrown !== "object" ? String(thrown) : JSON.stringify(thrown));
  } catch {
    return new PluginError("failed", "something was thrown that cannot be printed");
  }
}
