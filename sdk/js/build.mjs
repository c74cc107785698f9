// What `insula plugin build` runs in a project: node .insula/sdk/build.mjs --wit DIR --out FILE --manifest FILE
//
// This file has to run on any Node with nothing installed. It fetches the toolchain, and hands over to builder/.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const SDK = path.dirname(fileURLToPath(import.meta.url));
const PINS = ["package.json", "package-lock.json"];

function checkNode() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19))
    throw new Error(`this is Node ${process.versions.node}; install Node 20.19 or later from https://nodejs.org`);
}

/** Its output goes to standard error, since the last line of standard output belongs to the caller. */
function npm(directory, words) {
  const options = { cwd: directory, stdio: ["ignore", 2, 2], shell: process.platform === "win32" };
  const { error, status } = spawnSync("npm", [...words, "--no-audit", "--no-fund", "--loglevel=error"], options);
  if (error) throw new Error(`npm cannot be run (${error.code}); it comes with Node, from https://nodejs.org`);
  if (status !== 0) throw new Error(`\`npm ${words[0]}\` failed; mend what it says above, and build again`);
}

/** A directory with the pinned packages. It appears whole or not at all, so that builds can share it. */
function toolchain() {
  const digest = createHash("sha256")
    .update(fs.readFileSync(path.join(SDK, PINS[1])))
    .digest("hex");
  const parent = path.resolve(process.env.INSULA_TOOLCHAINS || ".insula/toolchains");
  const directory = path.join(parent, `js-${digest.slice(0, 12)}-${process.platform}-${process.arch}`);
  if (fs.existsSync(directory)) return directory;

  console.error(`Fetching the JavaScript toolchain into ${directory}`);
  fs.mkdirSync(parent, { recursive: true });
  const draft = fs.mkdtempSync(path.join(parent, ".fetching-"));
  try {
    for (const name of PINS) fs.copyFileSync(path.join(SDK, name), path.join(draft, name));
    npm(draft, ["ci", "--omit=dev", "--include=optional", "--ignore-scripts"]);
    fs.renameSync(draft, directory);
  } catch (why) {
    if (!fs.existsSync(directory)) throw why;
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
  return directory;
}

/** The builder is TypeScript, which the toolchain's own bundler makes runnable. */
function loadBuilder(tools) {
  const require = createRequire(path.join(tools, PINS[0]));
  const { outputFiles } = require("esbuild").buildSync({
    entryPoints: [path.join(SDK, "builder/main.ts")],
    tsconfigRaw: {},
    bundle: true,
    packages: "external",
    platform: "node",
    write: false,
    logLevel: "error",
  });
  const module = {};
  new Function("require", "module", outputFiles[0].text)(require, module);
  return module.exports;
}

async function main() {
  checkNode();
  if (!fs.existsSync("package.json"))
    throw new Error("there is no package.json here; `insula plugin new` makes a project");
  const tools = toolchain();
  await loadBuilder(tools).build({ sdk: SDK, tools, npm, words: process.argv.slice(2) });
}

main().catch((why) => {
  console.error(`error: ${why.message}`);
  process.exitCode = 1;
});
