// `files` on `wasi:filesystem`. See `builder/wasi.wit`.

import { fileError, locate } from "../api/paths.js";
import { concat } from "../bytes.js";
import type { FileSystem } from "../platform.js";
import { link } from "./link.js";

type Flags = Record<string, boolean>;
type Stat = { type: string; size: bigint; dataModificationTimestamp: { seconds: bigint; nanoseconds: number } | null };

interface Descriptor extends Disposable {
  openAt(pathFlags: Flags, path: string, openFlags: Flags, flags: Flags): Descriptor;
  read(length: bigint, offset: bigint): [Uint8Array, boolean];
  write(bytes: Uint8Array, offset: bigint): bigint;
  readDirectory(): Disposable & { readDirectoryEntry(): { name: string } | null };
  statAt(pathFlags: Flags, path: string): Stat;
  createDirectoryAt(path: string): void;
  removeDirectoryAt(path: string): void;
  unlinkFileAt(path: string): void;
  renameAt(path: string, to: Descriptor, toPath: string): void;
}

const FOLLOW = { symlinkFollow: true };
const PIECE_BYTES = 1 << 20;
let folders: [Descriptor, string][] | undefined;

function at<T>(path: string, use: (folder: Descriptor, inside: string) => T): T {
  folders ??= link.preopens.getDirectories() as [Descriptor, string][];
  try {
    return use(...locate(folders, path));
  } catch (thrown) {
    const { payload } = thrown as { payload?: string };
    throw payload ? fileError(path, payload) : thrown;
  }
}

export const files: FileSystem = {
  read: (path) =>
    at(path, (folder, inside) => {
      using file = folder.openAt(FOLLOW, inside, {}, { read: true });
      const pieces = [];
      for (let offset = 0; ;) {
        const [piece] = file.read(BigInt(PIECE_BYTES), BigInt(offset));
        if (piece.length === 0) return concat(pieces);
        pieces.push(piece);
        offset += piece.length;
      }
    }),
  write: (path, bytes, append) =>
    at(path, (folder, inside) => {
      using file = folder.openAt(FOLLOW, inside, { create: true, truncate: !append }, { write: true });
      const start = append ? folder.statAt(FOLLOW, inside).size : 0n;
      for (let done = 0; done < bytes.length;)
        done += Number(file.write(bytes.subarray(done, done + PIECE_BYTES), start + BigInt(done)));
    }),
  list: (path) =>
    at(path, (folder, inside) => {
      using directory = folder.openAt(FOLLOW, inside, { directory: true }, { read: true });
      using entries = directory.readDirectory();
      const names = [];
      for (let entry; (entry = entries.readDirectoryEntry());) names.push(entry.name);
      return names;
    }),
  stat: (path) =>
    at(path, (folder, inside) => {
      const { type, size, dataModificationTimestamp: time } = folder.statAt(FOLLOW, inside);
      const kind = type === "regular-file" ? "file" : type === "directory" ? type : "other";
      const modified = time ? Number(time.seconds) * 1000 + Math.floor(time.nanoseconds / 1e6) : 0;
      return { kind, size: Number(size), modified };
    }),
  makeDirectory: (path) => at(path, (folder, inside) => folder.createDirectoryAt(inside)),
  remove: (path) =>
    at(path, (folder, inside) =>
      folder.statAt({}, inside).type === "directory" ? folder.removeDirectoryAt(inside) : folder.unlinkFileAt(inside),
    ),
  rename: (path, to) => at(path, (folder, inside) => folder.renameAt(inside, ...locate(folders!, to))),
};
