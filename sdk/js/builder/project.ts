import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

export type Npm = (directory: string, words: string[]) => void;

export interface Project {
  entry: string;
  version: string;
  dependencies: string[];
}

interface Package {
  main?: string;
  version?: string;
  dependencies?: Record<string, string>;
}

const USUAL_ENTRIES = ["src/index.ts", "src/index.js", "index.ts", "index.js"];

export function readProject(): Project {
  let declared: Package;
  try {
    declared = JSON.parse(fs.readFileSync("package.json", "utf8")) as Package;
  } catch (why) {
    throw new Error(`package.json cannot be read: ${(why as Error).message}`);
  }
  const { main, version, dependencies = {} } = declared;
  if (typeof version !== "string") throw new Error('package.json needs a "version", which becomes the plugin\'s');
  const entries = main ? [main] : USUAL_ENTRIES;
  const entry = entries.find((file) => fs.existsSync(file));
  if (!entry) throw new Error(`there is no ${entries.join(" or ")}; name the plugin's file as "main" in package.json`);
  return { entry, version, dependencies: Object.keys(dependencies) };
}

/** Only if one is missing, so that a project that another package manager keeps is left alone. */
export function installDependencies({ dependencies }: Project, npm: Npm): void {
  const places = createRequire(path.resolve("package.json")).resolve.paths("any") ?? [];
  const isThere = (name: string) =>
    places.some((place) => path.basename(place) === "node_modules" && fs.existsSync(path.join(place, name)));
  if (dependencies.every(isThere)) return;
  console.error("Installing the project's dependencies");
  npm(".", ["install"]);
}
