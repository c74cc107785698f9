// Timing that varies with `INSULA_SEED`, and can be had again.

import { createHash } from "node:crypto";

export const SEED = process.env.INSULA_SEED ?? "1";

/** From 0 to 1, and the same for the same seed and label. */
export function chance(label) {
  return createHash("sha256").update(`${SEED} ${label}`).digest().readUInt32BE() / 2 ** 32;
}
