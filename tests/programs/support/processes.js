// Finds a confined program's processes from outside, where they have other numbers.

import assert from "node:assert/strict";
import fs from "node:fs";

function isIt(pid, own, directory) {
  try {
    const numbers = /^NSpid:(.*)$/m.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))[1];
    return numbers.endsWith(`\t${own}`) && fs.readlinkSync(`/proc/${pid}/cwd`) === directory;
  } catch {
    return false;
  }
}

/** The processes in `directory` that know themselves by these numbers. Two programs can both have a number. */
export function seenFromOutside(ids, directory) {
  const all = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return ids.flatMap((own) => {
    const found = all.filter((pid) => isIt(pid, own, directory));
    assert.ok(found.length > 0, `no process ${own} runs in ${directory}`);
    return found.map(Number);
  });
}
