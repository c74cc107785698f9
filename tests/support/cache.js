// The compiled plugins that all hosts share. Compiling them afresh for every test would take most of the time.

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
