import type { Json, JsonObject } from "../api/types";
import { isObject, parseJson } from "../lib/json";
import { useFormText } from "./strings";

/** One control of a form made from a JSON Schema. */
export interface SchemaField {
  /** Absent for the single field that stands for the whole object. */
  name?: string;
  label: string;
  hint?: string;
  required: boolean;
  kind: "text" | "number" | "integer" | "choice" | "json";
  choices: Json[];
  fallback?: Json;
  minimum?: number;
  maximum?: number;
}

/** What was typed, by field name. A choice is kept as its JSON. */
export type Drafts = ReadonlyMap<string | undefined, string>;

/** Schemas come from plugins, so nothing about their shape is taken on trust. The host does the validation. */
export function fieldsOf(schema: unknown): SchemaField[] {
  if (!isObject(schema)) return [];
  const { properties, required, additionalProperties } = schema;
  const composed = ["$ref", "oneOf", "anyOf", "allOf", "patternProperties"].some((keyword) => keyword in schema);
  if (composed || additionalProperties) {
    return [{ label: useFormText.now().whole, required: false, kind: "json", choices: [] }];
  }
  return Object.entries(isObject(properties) ? properties : {}).map(([name, property]) =>
    fieldOf(name, isObject(property) ? property : {}, Array.isArray(required) && required.includes(name)),
  );
}

function fieldOf(name: string, property: JsonObject, required: boolean): SchemaField {
  const { title, description, minimum, maximum } = property;
  // An optional value is often typed as ["string", "null"].
  const types = (Array.isArray(property.type) ? property.type : [property.type]).filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : undefined;
  const choices = Array.isArray(property.enum) ? property.enum : type === "boolean" ? [true, false] : [];
  const simple = type === "string" ? "text" : type === "number" || type === "integer" ? type : "json";
  return {
    name,
    label: typeof title === "string" && title ? title : name,
    hint: typeof description === "string" ? description : undefined,
    required: required && property.default === undefined,
    kind: choices.length > 0 ? "choice" : simple,
    choices,
    fallback: property.default ?? undefined,
    minimum: typeof minimum === "number" ? minimum : undefined,
    maximum: typeof maximum === "number" ? maximum : undefined,
  };
}

/** Leaves out empty fields, so that the plugin's defaults apply. Throws a message for the operator. */
export function valuesOf(fields: SchemaField[], drafts: Drafts): JsonObject {
  const entries: [string, Json][] = [];
  for (const { name, label, kind } of fields) {
    const draft = drafts.get(name);
    if (!draft) continue;
    const value = kind === "text" ? draft : kind === "number" || kind === "integer" ? Number(draft) : parseJson(draft);
    if (value === undefined) throw new Error(useFormText.now().notJson(label));
    if (name !== undefined) entries.push([name, value]);
    else if (isObject(value)) return value;
    else throw new Error(useFormText.now().notObject);
  }
  return Object.fromEntries(entries);
}
