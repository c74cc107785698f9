// What the two implementations of `files` share.

import { type ErrorCode, PluginError } from "../errors.js";

/** Finds the folder that holds a path, and gives it with the path inside it. */
export function locate<Folder>(folders: [folder: Folder, root: string][], path: string): [Folder, string] {
  const found = folders.find(([, root]) => path === root || String(path).startsWith(`${root}/`));
  if (found) return [found[0], `.${path.slice(found[1].length)}`.toWellFormed()];
  const none = "it has none; `privateFolder: true` gives it /private";
  const roots = folders.map(([, root]) => root).join(", ") || none;
  throw new PluginError("denied", `${path} is not in one of the plugin's folders (${roots})`);
}

const FAULTS: [wasi: string, posix: string, code: ErrorCode, words: string][] = [
  ["no-entry", "ENOENT", "not-found", "there is no such file or directory"],
  ["not-permitted", "EPERM", "denied", "that is not permitted"],
  ["access", "EACCES", "denied", "that is not permitted"],
  ["read-only", "EROFS", "denied", "it is read-only"],
  ["exist", "EEXIST", "invalid", "it exists already"],
  ["is-directory", "EISDIR", "invalid", "it is a directory"],
  ["not-directory", "ENOTDIR", "invalid", "it is not a directory"],
  ["not-empty", "ENOTEMPTY", "invalid", "the directory is not empty"],
  ["insufficient-space", "ENOSPC", "unavailable", "the disk is full"],
];

/** `name` is WASI's or the system's name for the fault. */
export function fileError(path: string, name: string): PluginError {
  const [, , code = "failed", words = name] = FAULTS.find(([wasi, posix]) => name === wasi || name === posix) ?? [];
  return new PluginError(code, `${path}: ${words}`);
}
