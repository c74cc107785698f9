// Loads the bundle as the engine will, to get its manifest and to say where a declaration is wrong.

import vm from "node:vm";
import type { Contract } from "../src/contract/wit.js";
import { adviceOn } from "../src/errors.js";
import type { Plugin } from "../src/plugin.js";
import type { Bundle } from "./bundle.js";

const LOADING_MS = 20_000;
const FILENAME = "insula-bundle";

/** The author's own line if the stack has one, or else a dependency's. */
function placeOf(stack: string, { files, runs }: Bundle["lines"]): string | undefined {
  const places = Array.from(stack.matchAll(new RegExp(`${FILENAME}:(\\d+):`, "g")), ([, number]) => {
    const [first, file, start] = runs.findLast(([first]) => first <= Number(number)) ?? [0, -1, 0];
    return files[file] ? [`${files[file]}:${start + Number(number) - first}`] : [];
  }).flat();
  return places.find((place) => !place.includes("node_modules/")) ?? places[0];
}

export function inspect({ code, lines }: Bundle, contract: Contract, entry: string): Plugin["manifest"] {
  // Only what the engine has, so that `process` or `Buffer` fails here as it would there.
  const engine = { queueMicrotask, DOMException, atob, btoa, performance: { now: () => 0 } };
  const context = vm.createContext({ ...engine, insulaLink: { contract, imports: {}, lines } });
  let plugin: Partial<Plugin> | undefined;
  try {
    vm.runInContext("Error.stackTraceLimit = 50; Symbol.dispose ??= Symbol(); delete globalThis.Intl;", context);
    vm.runInContext(code, context, { filename: FILENAME, timeout: LOADING_MS, displayErrors: false });
    plugin = (context.insula as { plugin?: Partial<Plugin> }).plugin;
  } catch (thrown) {
    const { name, message = String(thrown), stack = "" } = Object(thrown) as Partial<Error>;
    const general = name === "ReferenceError" ? "; a plugin has the web's common globals, and none of Node's" : "";
    const hint = adviceOn({ name, message }) || general;
    throw new Error(`${placeOf(stack, lines) ?? entry}: ${message}${hint}`);
  }
  if (!plugin?.manifest)
    throw new Error(`${entry} must have \`export default defineWorld({ … })\`, or definePersona for a Persona`);
  return plugin.manifest;
}
