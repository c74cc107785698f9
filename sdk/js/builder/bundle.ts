// Joins the SDK, the plugin and its dependencies into one script.

import fs from "node:fs";
import { isBuiltin, SourceMap, type SourceMapPayload } from "node:module";
import path from "node:path";
import * as esbuild from "esbuild";
import type { Link } from "../src/guest/link.js";

export interface Bundle {
  /** Reads `insulaLink`, and defines `insula` with `plugin` and `serve`. */
  code: string;
  lines: Link["lines"];
}

function resolver(sdk: string, tools: string): esbuild.Plugin {
  return {
    name: "insula",
    setup(build) {
      // This library's files for browsers lean on the very TextDecoder that it is here to supply.
      build.onLoad({ filter: /@exodus.bytes.*\.browser\.js$/ }, ({ path: file }) => ({
        contents: fs.readFileSync(file.replace(/browser\.js$/, "js")),
      }));
      const refuse = (text: string) => ({ errors: [{ text }] });
      build.onResolve({ filter: /^[^./]/ }, async ({ path: name, importer, kind, resolveDir, pluginData }) => {
        if (pluginData || path.isAbsolute(name)) return undefined;
        if (name === "insula") return { path: path.join(sdk, "src/index.ts") };
        if (name === "insula/testing") return refuse("insula/testing is for unit tests, and cannot be in a plugin");
        // The SDK's own dependencies are the toolchain's pinned ones, whatever the project has installed.
        const from = importer.startsWith(path.join(sdk, "src")) ? tools : resolveDir;
        const found = await build.resolve(name, { kind, importer, resolveDir: from, pluginData: true });
        if (found.errors.length === 0) return from === resolveDir ? undefined : found;
        // A `require` inside `try` may be missing, which the bundler knows and this function does not.
        if (kind === "require-call") return undefined;
        return isBuiltin(name)
          ? refuse(`${name} is part of Node, which a plugin does not run on; use the web API or the SDK's own`)
          : refuse(`"${name}" cannot be found; mend the name, or run \`npm install ${name}\``);
      });
    },
  };
}

/** The SDK's lines and the bundler's have no name, so that a stack shows the author's code alone. */
function linesOf(code: string, map: string, isOwn: (file: string) => boolean): Link["lines"] {
  const sources = new SourceMap(JSON.parse(map) as SourceMapPayload);
  const lines: Link["lines"] = { files: [], runs: [] };
  code.split("\n").forEach((text, index) => {
    const entry = sources.findEntry(index, text.search(/\S|$/));
    const isKnown = "originalSource" in entry && !!entry.originalSource && !isOwn(entry.originalSource);
    if (isKnown && !lines.files.includes(entry.originalSource)) lines.files.push(entry.originalSource);
    const [file, line] = isKnown ? [lines.files.indexOf(entry.originalSource), entry.originalLine + 1] : [-1, 0];
    const [first, lastFile, start] = lines.runs.at(-1) ?? [0, NaN, 0];
    if (file !== lastFile || (isKnown && line !== start + index + 1 - first)) lines.runs.push([index + 1, file, line]);
  });
  return lines;
}

async function explain(messages: esbuild.Message[], kind: "error" | "warning"): Promise<string> {
  for (const message of messages) {
    message.notes = message.notes.filter(({ text }) => !/mark the path|platform: 'node'/.test(text));
    if (message.text.startsWith("Top-level await"))
      message.text = "a plugin cannot await at the top level; move this into its `start` hook";
  }
  return (await esbuild.formatMessages(messages, { kind })).join("").trimEnd();
}

export async function bundle(entry: string, sdk: string, tools: string): Promise<Bundle> {
  const contents = `
    export { serve } from ${JSON.stringify(path.join(sdk, "src/guest/main.ts"))};
    import * as entry from ${JSON.stringify(path.resolve(entry))};
    export const plugin = entry.default;`;
  const { outputFiles, warnings } = await esbuild
    .build({
      stdin: { contents, resolveDir: process.cwd() },
      plugins: [resolver(sdk, tools)],
      bundle: true,
      format: "iife",
      globalName: "insula",
      platform: "browser",
      target: "es2023",
      // See src/guest/promise.ts.
      supported: { "async-await": false, "async-generator": false, "for-await": false, "top-level-await": false },
      define: { "process.env.NODE_ENV": '"production"', global: "globalThis" },
      legalComments: "none",
      sourcemap: "external",
      sourcesContent: false,
      outfile: "plugin.js",
      write: false,
      logLevel: "silent",
      logOverride: { "import-is-undefined": "silent" },
    })
    .catch(async ({ errors }: esbuild.BuildFailure) => {
      throw new Error(`the source does not compile\n\n${await explain(errors, "error")}`);
    });
  if (warnings.length > 0) console.error(await explain(warnings, "warning"));
  const [code = "", map = ""] = [".js", ".map"].map((end) => outputFiles.find(({ path }) => path.endsWith(end))?.text);
  const isOwn = (file: string) =>
    file === "<stdin>" || [path.join(sdk, "src"), tools].some((own) => path.resolve(file).startsWith(own + path.sep));
  return { code, lines: linesOf(code, map, isOwn) };
}
