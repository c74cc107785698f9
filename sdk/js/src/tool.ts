import type { ToolCall, ToolDeclaration, ToolResult } from "./contract/generated.js";
import { checkKeys } from "./declaration.js";
import { type Answer, resultOf } from "./result.js";
import { jsonSchemaOf, type Schema, validated, withoutIdleNulls } from "./schema.js";

/** A call that the host can cancel. */
export interface Cancellable {
  /** Aborts when the call is cancelled. From then on the call has 5 s to return. */
  signal: AbortSignal;
}

export type Call = Omit<ToolCall, "id" | "arguments"> & Cancellable;

export interface ToolDefinition<Input> extends Omit<ToolDeclaration, "name" | "parameters"> {
  /** The arguments. The model reads the descriptions in it. Leave it out for a tool that takes none. */
  input?: Schema<Input>;
  /** Gets arguments that have passed `input`. An exception becomes a failed result. */
  run(input: Input, call: Call): Answer | Promise<Answer>;
}

/** What `tool` makes. */
export interface Tool {
  /** @internal */
  readonly declaration: Omit<ToolDeclaration, "name">;
  /** @internal */
  call(input: unknown, call: Call): Promise<ToolResult>;
}

export type Tools = Record<string, Tool>;

const KEYS = ["description", "input", "run", "tags", "barrier", "endsTurn", "interruptible", "deadlineMs"];

/** Declares a tool. Its name is its key in the plugin's `tools`. */
export function tool<Input = Record<string, never>>(definition: ToolDefinition<Input>): Tool {
  checkKeys("a tool", definition, KEYS);
  // eslint-disable-next-line @typescript-eslint/unbound-method -- it is only set aside
  const { input, run, ...declared } = definition;
  if (typeof declared.description !== "string") throw new TypeError("a tool needs a `description` for the model");
  if (typeof run !== "function") throw new TypeError("a tool needs a function `run`");
  const parameters = input ? jsonSchemaOf(input, "a tool's `input`") : { type: "object", properties: {} };
  return {
    declaration: { ...declared, parameters },
    async call(given, call) {
      const checked = (await input?.["~standard"].validate(withoutIdleNulls(given, parameters))) ?? { value: {} };
      return resultOf(call.name, await definition.run(validated(checked, "the arguments do not fit the tool"), call));
    },
  };
}

export function checkTools(tools: Tools): Tools {
  for (const [name, each] of Object.entries(tools)) {
    if (!/^[\w-]{1,64}$/.test(name))
      throw new TypeError(`${JSON.stringify(name)} cannot name a tool; use up to 64 letters, digits, \`_\` and \`-\``);
    if (!each?.declaration) throw new TypeError(`the tool ${name} must be made with tool({ … })`);
  }
  return tools;
}
