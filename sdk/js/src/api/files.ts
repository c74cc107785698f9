import { type Bytes, toBytes, toText } from "../bytes.js";
import { type FileInfo, platform } from "../platform.js";

/** Files under `/private` and `/folders/NAME`, by absolute path. The whole plugin waits while one of these runs. */
export const files = {
  read: (path: string): Uint8Array => platform().files.read(path),
  readText: (path: string): string => toText(files.read(path)),
  /** Creates or replaces a file. */
  write: (path: string, content: Bytes): void => platform().files.write(path, toBytes(content), false),
  append: (path: string, content: Bytes): void => platform().files.write(path, toBytes(content), true),
  /** The names in a directory, in order. */
  list: (path: string): string[] => platform().files.list(path).sort(),
  stat: (path: string): FileInfo => platform().files.stat(path),
  /** Its parent must exist. */
  makeDirectory: (path: string): void => platform().files.makeDirectory(path),
  /** Removes a file or an empty directory. */
  remove: (path: string): void => platform().files.remove(path),
  rename: (path: string, to: string): void => platform().files.rename(path, to),
};
