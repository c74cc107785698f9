// Converts between the values that authors use and those of the component ABI.
// The engine traps on a value of the wrong type, so `lower` checks every one and throws instead.

import { isBytes, toBytes } from "../bytes.js";
import { PluginError } from "../errors.js";
import { canBeLeftOut, isSpread, JSON_TEXT, PAIR, USUAL_CASE } from "./rules.js";
import type { Contract, Field, Func, Member, Shape } from "./wit.js";

type Members = Record<string, unknown>;

export interface Resources {
  lift(functions: Func[], raw: object): object;
  lower(functions: Func[], value: object): object;
}

const isObject = (value: unknown): value is Members => typeof value === "object" && value !== null;

function wrong(path: string, wanted: string, value: unknown): never {
  const found =
    typeof value === "string"
      ? JSON.stringify(value.slice(0, 40))
      : Array.isArray(value)
        ? "an array"
        : typeof value === "function"
          ? "a function"
          : isObject(value)
            ? "an object"
            : String(value);
  throw new PluginError("invalid", `${path} must be ${wanted}, not ${found}`);
}

function lowerPrimitive(shape: string, value: unknown, path: string): unknown {
  if (shape === "string") return typeof value === "string" ? value.toWellFormed() : wrong(path, "a string", value);
  if (shape === "bool") return typeof value === "boolean" ? value : wrong(path, "true or false", value);
  if (shape[0] === "f") return typeof value === "number" ? value : wrong(path, "a number", value);
  const [signed, bits] = [shape[0] === "s", Number(shape.slice(1))];
  const most = Math.min(2 ** (signed ? bits - 1 : bits) - 1, Number.MAX_SAFE_INTEGER);
  const least = signed ? -most : 0;
  if (typeof value !== "number" || !Number.isInteger(value) || value < least || value > most)
    wrong(path, `a whole number from ${least} to ${most}`, value);
  return bits === 64 ? BigInt(value) : value;
}

function lowerJson(value: unknown, path: string): string {
  try {
    return JSON.stringify(value) ?? "null";
  } catch (why) {
    throw new PluginError("invalid", `${path} cannot be written as JSON: ${String(why)}`);
  }
}

function caseOf(members: Member[], name: unknown, path: string): Member {
  const found = members.find((member) => member.name === name);
  return found ?? wrong(path, `one of ${members.map((member) => `"${member.name}"`).join(", ")}`, name);
}

export class Codec {
  constructor(
    private readonly contract: Contract,
    private readonly resources: Resources,
  ) {}

  lift(shape: Shape, raw: unknown): unknown {
    if (typeof shape !== "string") {
      if ("option" in shape) return raw === null || raw === undefined ? undefined : this.lift(shape.option, raw);
      if (shape.list === "u8") return raw instanceof Uint8Array ? raw : Uint8Array.from(raw as number[]);
      if (shape.list === PAIR) return (raw as Members[]).map(({ name, value }) => [name, value]);
      return Array.from(raw as unknown[], (item) => this.lift(shape.list, item));
    }
    if (shape === JSON_TEXT) return JSON.parse(raw as string);
    const type = this.contract.types[shape];
    switch (type?.kind) {
      case "alias":
        return this.lift(type.shape, raw);
      case "resource":
        return this.resources.lift(type.functions, raw as object);
      case "record": {
        const record: Members = {};
        for (const { name, shape } of type.members) {
          const value = this.lift(shape, (raw as Members)[name]);
          if (value !== undefined) record[name] = value;
        }
        return record;
      }
      case "variant": {
        const { tag, val } = raw as Members;
        const payload = caseOf(type.members, tag, shape).shape;
        if (!payload) return { type: tag };
        const value = this.lift(payload, val);
        return isSpread(this.contract, payload) ? { type: tag, ...(value as Members) } : { type: tag, value };
      }
      default:
        return typeof raw === "bigint" ? Number(raw) : raw;
    }
  }

  /** `path` names the value in an error. */
  lower(shape: Shape, value: unknown, path: string): unknown {
    if (typeof shape !== "string") {
      if ("list" in shape) return this.#list(shape.list, value, path);
      return value === null || value === undefined ? null : this.lower(shape.option, value, path);
    }
    if (shape === JSON_TEXT) return lowerJson(value, path);
    const type = this.contract.types[shape];
    if (value === undefined && canBeLeftOut(this.contract, shape)) value = USUAL_CASE[shape] ?? (type ? {} : false);
    switch (type?.kind) {
      case undefined:
        return lowerPrimitive(shape, value, path);
      case "alias":
        return this.lower(type.shape, value, path);
      case "resource":
        return isObject(value) ? this.resources.lower(type.functions, value) : wrong(path, "a handle", value);
      case "record":
        return this.#record(type.members, value, path);
      case "enum":
        return caseOf(type.members, value, path).name;
      case "variant": {
        const { type: name, ...rest }: Members = isObject(value) ? value : { type: value };
        const { name: tag, shape: payload } = caseOf(type.members, name, `${path}.type`);
        if (!payload) return { tag };
        if (isSpread(this.contract, payload)) return { tag, val: this.lower(payload, rest, path) };
        return { tag, val: this.lower(payload, rest.value, `${path}.value`) };
      }
    }
  }

  #list(item: Shape, value: unknown, path: string): unknown {
    if (item === "u8") return isBytes(value) ? toBytes(value) : wrong(path, "bytes or a string", value);
    if (item === PAIR && isObject(value)) {
      const entries = Symbol.iterator in value ? [...(value as Iterable<unknown[]>)] : Object.entries(value);
      value = entries.map(([name, value]) => ({ name, value }));
    }
    if (!Array.isArray((value ??= []))) wrong(path, "an array", value);
    return Array.from(value, (each, index) => this.lower(item, each, `${path}[${index}]`));
  }

  #record(members: Field[], value: unknown, path: string): Members {
    if (!isObject(value) || Array.isArray(value)) wrong(path, "an object", value);
    const raw: Members = {};
    const stray = Object.keys(value).find((key) => !members.some(({ name }) => name === key));
    if (stray !== undefined) {
      const known = members.map(({ name }) => name).join(", ");
      throw new PluginError("invalid", `${path} cannot have \`${stray}\`; it takes ${known}`);
    }
    for (const { name, shape } of members) raw[name] = this.lower(shape, value[name], `${path}.${name}`);
    return raw;
  }
}
