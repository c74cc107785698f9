// Lists what the Chinese catalogues lack or no longer need. With --prune, it removes the latter.

import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { Host, ROOT } from "../support/host.js";
import { mountBundled } from "./bundled.js";
import { allAreas, compare, ENGLISH, inWords, read } from "./catalogues.js";

const { prune } = parseArgs({ options: { prune: { type: "boolean" } } }).values;
const cleanUps = [];
const scope = { after: (cleanUp) => cleanUps.push(cleanUp) };
try {
  const host = await Host.start(scope);
  const plugins = await mountBundled(scope, host);
  const find = async () => compare(await allAreas(host, plugins), read(ENGLISH));
  for (const { file, stale } of prune ? await find() : []) {
    if (stale.length === 0) continue;
    const old = read(file);
    const kept = Array.isArray(old)
      ? old.filter((key) => !stale.includes(key))
      : Object.fromEntries(Object.entries(old).filter(([key]) => !stale.includes(key)));
    fs.writeFileSync(path.join(ROOT, file), `${JSON.stringify(kept, null, 2)}\n`);
  }
  const report = inWords(await find());
  console.log(report || "The catalogues are complete.");
  process.exitCode = report ? 1 : 0;
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}
