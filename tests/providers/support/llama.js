// llama.cpp's server and the small model that `fetch` provides.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { TOOLS, until } from "../../support/host.js";
import { need } from "../../support/needs.js";
import { freePort } from "../../support/wire.js";

export const GGUF = path.join(TOOLS, "smol.gguf");
const TEMPLATE = fileURLToPath(new URL("../tools.jinja", import.meta.url));
export const ARGS = ["--offline", "--parallel", "1", "--threads", "1", "--chat-template-file", TEMPLATE];

/** Gives the path of `llama-server`. Without it or the model, skips the test; under CI, fails it. */
export function needLlama(test) {
  const fetched = path.join(TOOLS, "llama/bin/llama-server");
  const program = fs.existsSync(fetched) ? fetched : need(test, "llama-server");
  if (!program || fs.existsSync(GGUF)) return program;
  const reason = "needs the model SmolLM2-135M-Instruct; run tests/providers/fetch";
  assert.ok(!process.env.CI, reason);
  test.skip(reason);
  return undefined;
}

/** Serves the model until the test ends, and gives the address. */
export async function startLlama(test, program, window) {
  const port = await freePort();
  const args = ["-m", GGUF, "--host", "127.0.0.1", "--port", port, "-c", window, "--jinja", ...ARGS].map(String);
  const child = spawn(program, args, { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  test.after(() => child.kill("SIGKILL"));
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const url = `http://127.0.0.1:${port}`;
  const healthy = async () => {
    assert.equal(child.exitCode, null, log);
    return (await fetch(`${url}/health`).catch(() => undefined))?.ok;
  };
  await until("llama-server to load the model", healthy, 120_000);
  return url;
}
