// Modules of the web app, for tests that call them outside a browser.

import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { ROOT } from "../support/host.js";

const WEB = path.join(ROOT, "host/console/web");
const { buildSync } = createRequire(fs.realpathSync(path.join(WEB, "node_modules/vite/package.json")))("esbuild");

export function importFromWeb(file) {
  const entryPoints = [path.join(WEB, "src", file)];
  const { outputFiles } = buildSync({ entryPoints, bundle: true, format: "esm", write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
