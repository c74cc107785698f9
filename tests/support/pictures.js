// Real pictures of any size.

import { crc32, deflateSync } from "node:zlib";

function chunk(type, data) {
  const whole = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  whole.writeUInt32BE(data.length);
  whole.writeUInt32BE(crc32(whole.subarray(4, -4)), whole.length - 4);
  return whole;
}

/** A black one. With fewer `rows` than its height, it claims a size that it does not have. */
export function png(width, height, rows = height) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const pixels = deflateSync(Buffer.alloc((width + 1) * rows));
  const signature = Buffer.from("\x89PNG\r\n\x1A\n", "latin1");
  return Buffer.concat([signature, chunk("IHDR", header), chunk("IDAT", pixels), chunk("IEND", Buffer.alloc(0))]);
}

/** One black row. Up to a width of 24 its bytes are all ASCII, so that it can travel as text. */
export function bmp(width) {
  const file = Buffer.alloc(54 + Math.ceil((width * 3) / 4) * 4);
  file.write("BM");
  for (const [at, value] of Object.entries({ 2: file.length, 10: 54, 14: 40, 18: width, 22: 1, 26: 1, 28: 24 })) {
    file.writeUInt16LE(value, Number(at));
  }
  return file;
}

/** A PNG's, as `WIDTHxHEIGHT`. */
export function sizeOf(png) {
  return `${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`;
}
