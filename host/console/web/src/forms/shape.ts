// Reads a JSON Schema as the controls of a form. Schemas come from plugins, so nothing in them is taken on trust.
// Whatever has no control of its own is edited as JSON, and the host does the validation.

import type { Json, JsonObject } from "../api/types";
import { isObject } from "../lib/json";

export interface Member {
  name: string;
  required: boolean;
  shape: Shape;
}

type Kind =
  | { kind: "text"; multiline: boolean; masked: boolean }
  | { kind: "number"; integer: boolean; minimum?: number; maximum?: number }
  | { kind: "boolean" }
  | { kind: "choice"; choices: { value: Json; title?: string }[] }
  | { kind: "object"; members: Member[] }
  | { kind: "list"; item: Shape; maxItems?: number }
  | { kind: "json" };

export type Shape = Kind & { title?: string; description?: string; fallback?: Json };
export type ShapeOf<K extends Kind["kind"]> = Extract<Shape, { kind: K }>;

// These two bound a schema that refers to itself.
const MAX_DEPTH = 8;
const MAX_SHAPES = 1000;
const LONG_TEXT = 1000;

const text = (value: unknown) => (typeof value === "string" && value ? value : undefined);
const number = (value: unknown) => (typeof value === "number" ? value : undefined);

export function memberOf(object: unknown, name: string): Json | undefined {
  return isObject(object) && Object.hasOwn(object, name) ? object[name] : undefined;
}

/** The titles and descriptions of `wording`, a schema of the same build, replace those of `schema`. */
export function shapeOf(schema: unknown, wording?: unknown): Shape {
  let shapes = 0;

  function read(node: unknown, wordsNode: unknown, depth: number): Shape {
    const own = resolve(node, schema);
    const words = resolve(wordsNode, wording);
    return {
      ...(depth > MAX_DEPTH || ++shapes > MAX_SHAPES ? { kind: "json" } : kindOf(own, words, depth)),
      title: text(words.title) ?? text(own.title),
      description: text(words.description) ?? text(own.description),
      fallback: own.default ?? undefined,
    };
  }

  function kindOf(own: JsonObject, words: JsonObject, depth: number): Kind {
    const choices = choicesOf(own, words);
    if (choices.length > 0) return { kind: "choice", choices };
    if (["$ref", "oneOf", "anyOf", "allOf", "prefixItems"].some((keyword) => keyword in own)) return { kind: "json" };
    // An optional value is often typed as ["string", "null"].
    const types = [own.type ?? (own.properties ? "object" : null)].flat().filter((type) => type !== "null");
    const type = types.length === 1 ? types[0] : undefined;
    switch (type) {
      case "string":
        return {
          kind: "text",
          multiline: "contentMediaType" in own || own.format === "multiline" || Number(own.maxLength) > LONG_TEXT,
          masked: own.writeOnly === true || own.format === "password",
        };
      case "number":
      case "integer":
        return {
          kind: "number",
          integer: type === "integer",
          minimum: number(own.minimum),
          maximum: number(own.maximum),
        };
      case "boolean":
        return { kind: "boolean" };
      case "array":
        return { kind: "list", item: read(own.items, words.items, depth + 1), maxItems: number(own.maxItems) };
      case "object": {
        const members = Object.entries(isObject(own.properties) ? own.properties : {}).map(([name, property]) => ({
          name,
          required: Array.isArray(own.required) && own.required.includes(name),
          shape: read(property, memberOf(words.properties, name), depth + 1),
        }));
        const open = own.additionalProperties ?? own.patternProperties ?? !own.properties;
        return members.length === 0 && open ? { kind: "json" } : { kind: "object", members };
      }
      default:
        return { kind: "json" };
    }
  }

  return schema ? read(schema, wording, 0) : { kind: "object", members: [] };
}

export function hasFields(shape: Shape): boolean {
  return shape.kind !== "object" || shape.members.length > 0;
}

/** Follows a local `$ref`, and unwraps a combination that has one alternative besides null, unless that is a choice. */
function resolve(node: unknown, root: unknown): JsonObject {
  let found = isObject(node) ? node : {};
  for (let hops = 0; hops < MAX_DEPTH; hops++) {
    const keyword = ["$ref", "allOf", "anyOf", "oneOf"].find((each) => each in found);
    if (!keyword) break;
    const { [keyword]: link, ...rest } = found;
    const targets = typeof link === "string" ? [pointedAt(link, root)] : alternatives(link);
    if (targets.length !== 1 || !isObject(targets[0])) break;
    if (/^(any|one)Of$/.test(keyword) && "const" in targets[0]) break;
    found = { ...targets[0], ...rest };
  }
  return found;
}

function pointedAt(reference: string, root: unknown): unknown {
  const [start, ...steps] = reference.split("/");
  if (start !== "#") return undefined;
  return steps.reduce((node, step) => memberOf(node, step.replaceAll("~1", "/").replaceAll("~0", "~")), root);
}

function alternatives(list: Json | undefined): Json[] {
  return Array.isArray(list) ? list.filter((each) => memberOf(each, "type") !== "null") : [];
}

/** From `enum`, or from alternatives that are all constants, which can have titles. */
function choicesOf(own: JsonObject, words: JsonObject): ShapeOf<"choice">["choices"] {
  const valuesOf = (node: Json): Json[] => {
    const [listed, constant] = [memberOf(node, "enum"), memberOf(node, "const")];
    return Array.isArray(listed) ? listed.filter((value) => value !== null) : constant === undefined ? [] : [constant];
  };
  const options = alternatives(own.oneOf ?? own.anyOf);
  const titled = [...alternatives(words.oneOf ?? words.anyOf), ...options];
  const groups = (options.length > 0 ? options : [own]).map(valuesOf);
  if (groups.some((group) => group.length === 0)) return [];
  const titles = new Map(titled.reverse().map((each) => [memberOf(each, "const"), text(memberOf(each, "title"))]));
  return groups.flat().map((value) => ({ value, title: titles.get(value) }));
}

/** What a list or an object starts as. A required list must be there even if nothing is added to it. */
export function blankOf(shape: Shape): Json | undefined {
  if (shape.kind !== "object") return shape.kind === "list" ? [] : undefined;
  const needed = shape.members.filter((member) => member.required && member.shape.fallback === undefined);
  const entries = needed.map((member) => [member.name, blankOf(member.shape)] as const);
  return Object.fromEntries(entries.filter((entry): entry is [string, Json] => entry[1] !== undefined));
}

export function blankObject(shape: Shape): JsonObject {
  const blank = blankOf(shape);
  return isObject(blank) ? blank : {};
}
