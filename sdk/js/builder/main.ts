// Builds the project in the working directory. `build.mjs` loads this.

import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { loadContract } from "../src/contract/load.js";
import { bundle } from "./bundle.js";
import { makeComponent } from "./component.js";
import { inspect } from "./inspect.js";
import { installDependencies, readProject, type Npm } from "./project.js";

export interface Job {
  sdk: string;
  /** The directory whose `node_modules` holds the toolchain. */
  tools: string;
  npm: Npm;
  words: string[];
}

export async function build({ sdk, tools, npm, words }: Job): Promise<void> {
  const text = { type: "string" } as const;
  const { wit, out, manifest } = parseArgs({ args: words, options: { wit: text, out: text, manifest: text } }).values;
  if (!wit || !out || !manifest) throw new Error("usage: build.mjs --wit DIR --out FILE --manifest FILE");

  const project = readProject();
  installDependencies(project, npm);
  const contract = loadContract(wit);
  const bundled = await bundle(project.entry, sdk, tools);
  const declared = inspect(bundled, contract, project.entry);
  const component = await makeComponent(bundled, contract, { sdk, wit, isPersona: declared.kind === "persona" });

  for (const file of [out, manifest]) fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(out, component);
  fs.writeFileSync(manifest, `${JSON.stringify({ ...declared, version: project.version }, null, 2)}\n`);
}
