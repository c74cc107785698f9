// The provider that runs llama-server itself.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import path from "node:path";
import test from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { alarm, attempts, startBot, tell, use } from "./support/bots.js";
import { ARGS, GGUF, needLlama } from "./support/llama.js";

/** What the model is asked does not matter here, and reading a bot's tools would take it most of the time. */
const BRIEF = ["--chat-template-file", path.join(import.meta.dirname, "brief.jinja")];

function isRunning(pid) {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout);
}

/** The host's running child, as `{ pid, command }`. */
function serverOf(host) {
  const table = execFileSync("ps", ["-A", "-ww", "-o", "ppid=,pid=,args="], { encoding: "utf8" });
  const [, pid, command] = new RegExp(`^ *${host.pid} +(\\d+) (.*--port.*)$`, "m").exec(table) ?? [];
  return pid && { pid: Number(pid), command };
}

function withServer(name, body, options = {}) {
  test(name, options, async (t) => {
    const program = needLlama(t);
    if (!program || !need(t, "ps")) return;
    const local = { kind: "llamacpp", model: GGUF, context_window: 4096, max_tokens: 4, args: [...ARGS, ...BRIEF] };
    const providers = { local, missing: { ...local, model: "/no/such/model.gguf" } };
    const host = await startBot(t, providers, { bot: { provider: "offline" }, env: { PATH: path.dirname(program) } });
    const started = async () => {
      await works(host, ["provider", "test", "local"]);
      const server = serverOf(host);
      t.after(() => isRunning(server.pid) && process.kill(server.pid, "SIGKILL"));
      return server;
    };
    await body(host, started);
  });
}

const gone = (server) => until("the server to end", () => !isRunning(server.pid));

withServer(
  "it starts at first use behind a key, starts again when killed, and stops with the host",
  async (host, started) => {
    assert.ok(!serverOf(host));
    const first = await started();
    const [, port] = /--host 127\.0\.0\.1 --port (\d+)/.exec(first.command);
    const stranger = await fetch(`http://127.0.0.1:${port}/v1/chat/completions`, { method: "POST", body: "{}" });
    assert.equal(stranger.status, 401);

    process.kill(first.pid, "SIGKILL");
    await until("another server, unasked", () => (serverOf(host) || first).pid !== first.pid);
    assert.match(host.output, /llama-server died/);
    const second = await started();
    const metered = (await attempts(host)).map(({ status, meters }) => status === 200 && meters.input > 0);
    assert.deepEqual(metered, [true, true]);

    assert.equal(await host.stop(), 0);
    assert.ok(!isRunning(second.pid));
  },
);

withServer("it stops when its provider is removed", async (host, started) => {
  await use(host, "local");
  const server = await started();
  await use(host, "offline");
  await works(host, ["provider", "remove", "local"]);
  await gone(server);
});

withServer(
  "it does not outlive a host that is killed outright",
  async (host, started) => {
    const server = await started();
    await host.kill();
    await gone(server);
  },
  { skip: process.platform !== "linux" && "needs Linux's parent-death signal" },
);

withServer("a model that cannot be loaded shows the server's own words", async (host) => {
  await use(host, "missing");
  await tell(host, "Hello?");
  assert.match(await alarm(host, "provider"), /did not start[^]*\/no\/such\/model\.gguf/);
});

test("without llama-server on PATH, the operator is told what to install", async (t) => {
  const host = await startBot(t, { mock: { kind: "llamacpp", model: "m.gguf" } }, { env: { PATH: "/no/such/bin" } });
  await tell(host, "Hello?");
  assert.match(await alarm(host, "provider"), /not on PATH; install llama\.cpp/);
});
