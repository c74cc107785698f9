// The compiled plugins that all hosts share. Compiling them afresh for every test would take most of the time.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

const HOUR_MS = 3_600_000;

/**
 * A host removes the entries that it does not need itself once they are a day old, and another may be about to load
 * one. So they are kept young here, and go only when nothing has read them for a week.
 */
export function prepareCache(directory) {
  fs.mkdirSync(directory, { recursive: true });
  for (const name of fs.readdirSync(directory)) {
    const entry = path.join(directory, name);
    try {
      const { atime, mtime } = fs.statSync(entry);
      if (Date.now() - atime > 7 * 24 * HOUR_MS) fs.rmSync(entry);
      else if (Date.now() - mtime > 12 * HOUR_MS) fs.utimesSync(entry, atime, new Date());
    } catch (why) {
      if (why.code !== "ENOENT") throw why;
    }
  }
  return directory;
}

/**
 * A host knows compiled code by its file's digest, so it would compile a plugin again for each manifest that a test
 * gives it. This enters `copy` under the code of another copy of `original`, if one has been compiled.
 */
export function shareCode(directory, original, copy) {
  const [family, digest] = [original, copy].map((wasm) => createHash("sha256").update(wasm).digest("hex"));
  const register = path.join(`${directory}-copies`, family);
  fs.mkdirSync(register, { recursive: true });
  fs.writeFileSync(path.join(register, digest), "");
  const [relatives, entries] = [new Set([family, ...fs.readdirSync(register)]), new Set(fs.readdirSync(directory))];
  for (const name of entries) {
    const own = digest + name.slice(digest.length);
    if (!relatives.has(name.slice(0, digest.length)) || entries.has(own)) continue;
    try {
      fs.linkSync(path.join(directory, name), path.join(directory, own));
      entries.add(own);
    } catch (why) {
      if (!["EEXIST", "ENOENT"].includes(why.code)) throw why;
    }
  }
}
