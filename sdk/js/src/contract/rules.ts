// Where the mapping to JavaScript says more than the WIT does. The codec and the generated types both follow this.

import type { Contract, Field, Func, Shape } from "./wit.js";

export const JSON_TEXT = "types.json";
export const PAIR = "types.pair";

/** Types of which a record's author need not choose a case. */
export const USUAL_CASE: Record<string, string | undefined> = {
  "types.origin": "external",
  "history.end": "newest",
  "console.tone": "plain",
  "persona.event-delivery": "frame",
  "persona.tool-choice": "all",
};

export function canBeLeftOut(contract: Contract, shape: Shape): boolean {
  if (typeof shape !== "string") return !("list" in shape && shape.list === "u8");
  if (shape === "bool" || shape === JSON_TEXT || USUAL_CASE[shape]) return true;
  const type = contract.types[shape];
  return type?.kind === "record" && type.members.every((member) => canBeLeftOut(contract, member.shape));
}

/** A variant's record is spread beside `type`. Any other payload is its `value`. */
export function isSpread(contract: Contract, shape: Shape): boolean {
  return typeof shape === "string" && contract.types[shape]?.kind === "record";
}

/** The SDK fills in `within` with the call that is being served. */
export const isImplicit = (parameter: Field): boolean => parameter.name === "within";

export const givenParameters = (func: Func): Field[] => func.parameters.filter((each) => !isImplicit(each));
