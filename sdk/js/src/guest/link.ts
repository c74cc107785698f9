// What the builder hands to the bundle. See `builder/component.ts`.

import type { Interfaces } from "../contract/bridge.js";
import type { Contract } from "../contract/wit.js";

export interface Link {
  contract: Contract;
  imports: Interfaces;
  random: { getRandomBytes(length: bigint): ArrayLike<number> };
  preopens: { getDirectories(): [directory: unknown, path: string][] };
  /** The source files, and runs of the bundle's lines that follow the lines of one of them. */
  lines: { files: string[]; runs: [first: number, file: number, line: number][] };
}

declare const insulaLink: Link;

export const link = insulaLink;

/** The module is run once, at build time, and its memory is what each instance starts with. Imports trap until then. */
export const stage = { isRunning: false };
