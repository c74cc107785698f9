import fs from "node:fs";
import path from "node:path";
import { fileError, locate } from "../api/paths.js";
import type { Folder } from "../contract/generated.js";
import type { FileSystem } from "../platform.js";

export type FakeFolder = Folder & { directory: string };

/** `files`, on the directories that a test has given. */
export function fakeFiles(folders: FakeFolder[]): FileSystem {
  const roots = folders.map((folder): [FakeFolder, string] => [folder, folder.path]);
  const at = <T>(given: string, writes: boolean, use: (real: string) => T): T => {
    const [{ directory, writable }, inside] = locate(roots, given);
    if (path.normalize(inside).split(path.sep)[0] === ".." || (writes && !writable)) throw fileError(given, "EPERM");
    try {
      return use(path.join(directory, inside));
    } catch (why) {
      const { errno, code = "" } = why as NodeJS.ErrnoException;
      throw errno ? fileError(given, code) : why;
    }
  };
  return {
    read: (given) => at(given, false, (real) => new Uint8Array(fs.readFileSync(real))),
    write: (given, bytes, append) =>
      at(given, true, (real) => fs.writeFileSync(real, bytes, { flag: append ? "a" : "w" })),
    list: (given) => at(given, false, (real) => fs.readdirSync(real)),
    stat(given) {
      const stat = at(given, false, (real) => fs.statSync(real));
      const kind = stat.isFile() ? "file" : stat.isDirectory() ? "directory" : "other";
      return { kind, size: stat.size, modified: Math.floor(stat.mtimeMs) };
    },
    makeDirectory: (given) => at(given, true, (real) => fs.mkdirSync(real)),
    remove: (given) =>
      at(given, true, (real) => (fs.lstatSync(real).isDirectory() ? fs.rmdirSync : fs.unlinkSync)(real)),
    rename: (given, to) => at(given, true, (real) => at(to, true, (target) => fs.renameSync(real, target))),
  };
}
