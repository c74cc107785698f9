// llama.cpp's server and the small model that `fetch` provides.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { START_MS, TOOLS, until } from "../../support/host.js";
import { need } from "../../support/needs.js";

export const GGUF = path.join(TOOLS, "smol.gguf");
const TEMPLATE = fileURLToPath(new URL("../tools.jinja", import.meta.url));
export const ARGS = ["--offline", "--parallel", "1", "--threads", "1", "--chat-template-file", TEMPLATE];

/** Why `fetch` left something out, if it did. */
function reasonsIn(tools) {
  const notes = ["llama", "smol.gguf"].map((name) => path.join(tools, `${name}.missing`));
  return notes.filter((note) => fs.existsSync(note)).map((note) => fs.readFileSync(note, "utf8").trim());
}

/** Gives the path of `llama-server`. Without it or the model, skips the test; under CI, fails it. */
export function needLlama(test, tools = TOOLS) {
  const [fetched, model] = [path.join(tools, "llama/bin/llama-server"), path.join(tools, "smol.gguf")];
  if (fs.existsSync(model)) return fs.existsSync(fetched) ? fetched : need(test, "llama-server");
  const reason = `needs llama.cpp and SmolLM2-135M-Instruct. ${reasonsIn(tools)[0] ?? "Run tests/providers/fetch"}`;
  assert.ok(!process.env.CI, reason);
  test.skip(reason);
  return undefined;
}

/** Serves the model until the test ends, and gives the address. */
export async function startLlama(test, program, window) {
  const args = ["-m", GGUF, "--host", "127.0.0.1", "--port", 0, "-c", window, "--jinja", ...ARGS].map(String);
  const child = spawn(program, args, { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  test.after(() => child.kill("SIGKILL"));
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const address = () => /listening on (http:\/\/127\.0\.0\.1:[1-9]\d*)\s/.exec(log)?.[1];
  const healthy = async () => {
    assert.equal(child.exitCode, null, log);
    return address() && (await fetch(`${address()}/health`).catch(() => undefined))?.ok;
  };
  await until("llama-server to load the model", healthy, START_MS);
  return address();
}
