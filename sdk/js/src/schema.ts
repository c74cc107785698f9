import { Refusal } from "./errors.js";

export type JsonSchema = Record<string, unknown>;

type Issue = { readonly message: string; readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] };
export type Validation<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A validator that implements Standard Schema and Standard JSON Schema, as those of zod 4.2 and later do. */
export interface Schema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<unknown> | Promise<Validation<unknown>>;
    readonly jsonSchema: { readonly input: (options: { target: "draft-07" }) => JsonSchema };
    readonly types?: { readonly output: T };
  };
}

/** `what` names the schema in an error. */
export function jsonSchemaOf(schema: Schema, what: string): JsonSchema {
  const convert = (schema as Partial<Schema> | null)?.["~standard"]?.jsonSchema;
  if (!convert) throw new TypeError(`${what} must be a schema such as z.object({ … }), from zod 4.2 or later`);
  // The bounds of a JavaScript integer say nothing to a model or in a form.
  const plain = (key: string, value: unknown) =>
    key === "$schema" || (/^m(in|ax)imum$/.test(key) && Math.abs(Number(value)) === Number.MAX_SAFE_INTEGER)
      ? undefined
      : value;
  const json = JSON.parse(JSON.stringify(convert.input({ target: "draft-07" }), plain)) as JsonSchema;
  if (json.type !== "object") throw new TypeError(`${what} must describe an object, as z.object({ … }) does`);
  return { properties: {}, ...json };
}

function takesNull({ type, anyOf, oneOf, ...rest }: JsonSchema): boolean {
  const choices = (anyOf ?? oneOf) as JsonSchema[] | undefined;
  if (choices) return choices.some(takesNull);
  return type ? [type].flat().includes("null") : !Array.isArray(rest.enum) || rest.enum.includes(null);
}

/** Models often write null for an optional argument that they mean to leave out. */
export function withoutIdleNulls(value: unknown, schema: JsonSchema | undefined): unknown {
  if (!schema || typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => withoutIdleNulls(item, schema.items as JsonSchema));
  const { properties = {}, required = [] } = schema as { properties?: Record<string, JsonSchema>; required?: string[] };
  const isIdle = (name: string) => properties[name] && !required.includes(name) && !takesNull(properties[name]);
  const members = Object.entries(value).filter(([name, member]) => member !== null || !isIdle(name));
  return Object.fromEntries(members.map(([name, member]) => [name, withoutIdleNulls(member, properties[name])]));
}

export function validated<T>(result: Validation<unknown>, complaint: string): T {
  if (!result.issues) return result.value as T;
  const describe = ({ message, path = [] }: Issue) => {
    const place = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return place ? `${place}: ${message}` : message;
  };
  throw new Refusal("invalid", `${complaint}: ${result.issues.slice(0, 10).map(describe).join("; ")}`);
}
