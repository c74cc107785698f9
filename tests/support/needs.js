// System programs that a test cannot do without.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

function isProgram(file) {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Gives the path of a program on PATH, if there is one. */
export function find(program) {
  const directories = (process.env.PATH ?? "").split(path.delimiter).filter(Boolean);
  return directories.map((directory) => path.resolve(directory, program)).find(isProgram);
}

/** Gives the program's path. If it is not on PATH, skips the test and gives undefined; under CI, fails it. */
export function need(test, program) {
  const found = find(program);
  if (found) return found;
  const reason = `needs the program \`${program}\`, which is not on PATH`;
  assert.ok(!process.env.CI, reason);
  test.skip(reason);
  return undefined;
}
