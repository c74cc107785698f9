/** Wherever bytes are wanted, text is taken as UTF-8. */
export type Bytes = string | ArrayBuffer | ArrayBufferView;

export const isBytes = (value: unknown): value is Bytes =>
  typeof value === "string" || value instanceof ArrayBuffer || ArrayBuffer.isView(value);

export function toBytes(data: Bytes): Uint8Array {
  if (typeof data === "string") return new TextEncoder().encode(data);
  return ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
}

/** A byte order mark is kept, as part of the text. */
export const toText = (bytes: Uint8Array): string => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);

export function concat(pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}
