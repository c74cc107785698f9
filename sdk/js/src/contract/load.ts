// For Node only: the builder and the fake host.

import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { type Contract, parseWit } from "./wit.js";

export function loadContract(directory: string): Contract {
  const files = fs.readdirSync(directory).filter((name) => name.endsWith(".wit"));
  const read = (name: string) => [name, fs.readFileSync(path.join(directory, name), "utf8")] as const;
  return parseWit(Object.fromEntries(files.sort().map(read)));
}

/** The WIT that goes with this copy of the SDK: beside it in a project, one level higher in Insula's repository. */
export function ownWit(): string {
  const places = ["../../../wit", "../../../../wit"].map((place) => fileURLToPath(new URL(place, import.meta.url)));
  const found = places.find((place) => fs.existsSync(place));
  if (!found) throw new Error(`${places[0]} is missing; \`insula plugin build\` writes it`);
  return found;
}
