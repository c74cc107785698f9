// Writes the TypeScript types of the contract, as the codec maps it.

import { canBeLeftOut, givenParameters, isSpread, JSON_TEXT, PAIR } from "../src/contract/rules.js";
import { camel, type Contract, type Definition, type Func, type Shape } from "../src/contract/wit.js";

/** Whether the plugin gives a value, and may leave parts of it out, or gets it whole. */
type Flow = "gives" | "gets";

/** Names that would hide a global, or say too little outside their interface. */
const RENAMED: Record<string, string> = {
  "types.event": "StoredEvent",
  "types.blob": "Media",
  "context.call": "ModelCall",
  "types.tool": "ToolDeclaration",
};
const PREFIXED = /^(request|response|options|level|filter|file|storage|socket|connection|child|exit|output|end)$/;

const pascal = (name: string) => camel(`-${name}`);
const comment = (doc?: string) => (doc ? `/** ${doc.replaceAll("*/", "*\\/")} */\n` : "");

export function typesOf(contract: Contract): string {
  const flows = new Map<string, Set<Flow>>();

  const nameOf = (key: string, flow: Flow) => {
    const [owner = "", name = ""] = key.split(".");
    const isShared = Object.keys(contract.types).some((other) => other !== key && other.endsWith(`.${name}`));
    const base = RENAMED[key] ?? (isShared || PREFIXED.test(name) ? pascal(owner) : "") + pascal(name);
    return flow === "gives" && flows.get(key)?.size === 2 ? `${base}Init` : base;
  };

  const spell = (shape: Shape | undefined, flow: Flow): string => {
    if (shape === undefined) return "void";
    if (typeof shape !== "string") {
      if ("option" in shape) return `${spell(shape.option, flow)} | undefined`;
      if (shape.list === "u8") return flow === "gives" ? "Bytes" : "Uint8Array<ArrayBuffer>";
      if (shape.list === PAIR) return flow === "gives" ? "Pairs" : "[name: string, value: string][]";
      return `${spell(shape.list, flow)}[]`;
    }
    if (shape === JSON_TEXT) return "unknown";
    const type = contract.types[shape];
    if (!type) return shape === "bool" ? "boolean" : shape === "string" ? shape : "number";
    if (type.kind !== "record" && type.kind !== "variant") flow = "gets";
    flows.set(shape, (flows.get(shape) ?? new Set<Flow>()).add(flow));
    return nameOf(shape, flow);
  };

  const optional = (name: string, shape: Shape, flow: Flow) =>
    `${name}?: ${spell(typeof shape !== "string" && "option" in shape ? shape.option : shape, flow)}`;

  const signature = (func: Func, [given, returned]: Flow[]) => {
    const parameters = givenParameters(func).map(({ name, shape }, at, all) => {
      name = name === "arguments" ? "args" : name;
      const canStop = given === "gives" && all.slice(at).every((later) => canBeLeftOut(contract, later.shape));
      return canStop ? optional(name, shape, "gives") : `${name}: ${spell(shape, given!)}`;
    });
    if (func.abortable) parameters.push("signal?: AbortSignal");
    const result = spell(func.result, returned!);
    return `${comment(func.doc)}${func.name}(${parameters.join(", ")}): ${func.async ? `Promise<${result}>` : result};`;
  };

  const declare = (name: string, type: Definition, flow: Flow): string => {
    switch (type.kind) {
      case "alias":
        return `export type ${name} = ${spell(type.shape, flow)};`;
      case "resource": {
        const methods = type.functions.map((func) => signature(func, ["gives", "gets"]));
        return `export interface ${name} {\n${methods.join("\n")}\n/** Releases it. */\ndrop(): void;\n}`;
      }
      case "record": {
        const fields = type.members.map(({ name, shape, doc }) => {
          const isOptional =
            flow === "gives" ? canBeLeftOut(contract, shape) : Object.hasOwn(Object(shape) as object, "option");
          return `${comment(doc)}${isOptional ? optional(name, shape, flow) : `${name}: ${spell(shape, flow)}`};`;
        });
        return `export interface ${name} {\n${fields.join("\n")}\n}`;
      }
      default: {
        const cases = type.members.map(({ name, shape, doc }) => {
          const tag = `type: "${name}"`;
          if (!shape)
            return `${comment(doc)}| ${type.kind === "enum" || flow === "gives" ? `"${name}"` : `{ ${tag} }`}`;
          const payload = spell(shape, flow);
          return `${comment(doc)}| ${isSpread(contract, shape) ? `({ ${tag} } & ${payload})` : `{ ${tag}; value: ${payload} }`}`;
        });
        return `export type ${name} =\n${cases.join("\n")};`;
      }
    }
  };

  const side = (name: string, direction: string, flow: Flow[]) => {
    const members = contract.interfaces
      .filter((each) => each.direction === direction)
      .map(
        ({ name, doc, functions }) =>
          `${comment(doc)}${camel(name)}: {\n${functions.map((func) => signature(func, flow)).join("\n")}\n};`,
      );
    return `export interface ${name} {\n${members.join("\n")}\n}`;
  };

  const write = () =>
    [
      "// Generated from wit/ by `npm run generate`. Do not edit.",
      'import type { Bytes } from "../bytes.js";',
      "/** Names with their values. */\nexport type Pairs = Record<string, string> | Iterable<[string, string]>;",
      side("Imports", "import", ["gives", "gets"]),
      side("Exports", "export", ["gets", "gives"]),
      ...Object.entries(contract.types).flatMap(([key, type]) =>
        [...(flows.get(key) ?? [])].sort().map((flow) => comment(type.doc) + declare(nameOf(key, flow), type, flow)),
      ),
    ].join("\n\n");

  // Each pass finds more of the ways in which the types flow, and their names depend on those.
  let text = write();
  for (let next = write(); next !== text; next = write()) text = next;
  return text;
}
