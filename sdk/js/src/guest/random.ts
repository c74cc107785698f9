import { toBytes } from "../bytes.js";
import { platform } from "../platform.js";
import { link, stage } from "./link.js";

const MOST_BYTES = 65536;

function getRandomValues<T extends ArrayBufferView>(array: T): T {
  if (!ArrayBuffer.isView(array)) throw new TypeError("getRandomValues needs a typed array");
  if (array.byteLength > MOST_BYTES)
    throw new DOMException(`it gives ${MOST_BYTES} bytes at most`, "QuotaExceededError");
  // Throws while the module loads, when the bytes would be the same in every instance.
  platform();
  toBytes(array).set(link.random.getRandomBytes(BigInt(array.byteLength)));
  return array;
}

function randomUUID(): string {
  const bytes = getRandomValues(new Uint8Array(16));
  bytes[6] = (bytes[6]! & 0x0f) | 0x40;
  bytes[8] = (bytes[8]! & 0x3f) | 0x80;
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const crypto = { getRandomValues, randomUUID };

const seededAtBuild = Math.random;
const pool = new Uint32Array(256);
let left = 0;

/** The engine's own would give every instance the same sequence. */
export function random(): number {
  if (!stage.isRunning) return seededAtBuild();
  left ||= getRandomValues(pool).length;
  return ((pool[--left]! >>> 11) * 2 ** 32 + pool[--left]!) / 2 ** 53;
}
