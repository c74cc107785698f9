// Lets a test try a build of a bundled World without a new build of the host.

import fs from "node:fs";
import path from "node:path";

/** Files for a home: `plugins/NAME.wasm` if INSULA_PLUGINS has that file, else none, so that the bundled one serves. */
export function pluginFiles(name) {
  const file = process.env.INSULA_PLUGINS && path.join(process.env.INSULA_PLUGINS, `${name}.wasm`);
  return file && fs.existsSync(file) ? { [`plugins/${name}.wasm`]: fs.readFileSync(file) } : {};
}
