// Runs the real binary on a scratch home, on loopback, with a clean environment.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { prepareCache } from "./cache.js";

// Each test file would otherwise optimise the wasm in Node's HTTP client, which takes longer than all its requests.
setFlagsFromString("--no-wasm-tier-up");
setFlagsFromString("--no-wasm-dynamic-tiering");

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY = process.env.INSULA_BIN ?? path.join(ROOT, "target/debug/insula");
/** Tools and models that the tests fetch, and compiled plugins that they share. */
export const TOOLS = path.join(ROOT, "target/test-tools");
export const CACHE = prepareCache(path.join(TOOLS, "cache"));
/** These end a test that hangs. The first is below the minute after which the host itself drops a silent connection. */
export const PATIENCE_MS = 50_000;
export const START_MS = 300_000;

/** Polls until `check` gives something truthy, and returns that. */
export async function until(what, check, ms = PATIENCE_MS) {
  const began = performance.now();
  for (;;) {
    const answer = check();
    const found = await answer;
    if (found) return found;
    const waited = performance.now() - began;
    assert.ok(waited < ms, `gave up waiting for ${what}`);
    // Asking another process costs the processor, so a long wait asks less often.
    await delay(answer instanceof Promise ? Math.min(25 + waited / 2, 300) : 15);
  }
}

export class Host {
  /** All that the host has printed, over every start. */
  output = "";
  /** How long to wait for a turn, where the usual time is too short. */
  turnMs;
  /** Whether `start` returns while bots are still starting. */
  impatient = false;
  #process;

  /** A home that is removed, with its host, when the test ends. Nothing runs until `start`. */
  constructor(test, { home = fs.mkdtempSync(path.join(os.tmpdir(), "insula-")), env = {} } = {}) {
    this.home = home;
    this.env = { HOME: home, INSULA_WEB_DIR: process.env.INSULA_WEB_DIR, ...env };
    test.after(async () => {
      await this.kill();
      fs.rmSync(home, { recursive: true, force: true });
    });
    if (!fs.existsSync(this.path("cache"))) fs.symlinkSync(CACHE, this.path("cache"));
  }

  /** `files` maps paths in the home to their content. */
  static async start(test, files = {}, options = {}) {
    const host = new Host(test, options);
    for (const [name, content] of Object.entries(files)) host.write(name, content);
    return host.start();
  }

  /** Gives the home a cache of its own, which has all the shared code but that of the plugin with this digest. */
  uncache(digest) {
    fs.unlinkSync(this.path("cache"));
    fs.mkdirSync(this.path("cache"));
    for (const name of fs.readdirSync(CACHE))
      if (!name.startsWith(digest)) fs.symlinkSync(path.join(CACHE, name), this.path("cache", name));
  }

  /** Waits until the host reports no problem with its files or, given a pattern, one that matches. Gives that one. */
  problem(pattern) {
    return until(pattern ? `a problem like ${pattern}` : "the problems to go", async () => {
      const { problems } = await this.api("GET", "/host");
      return pattern ? problems.find((problem) => pattern.test(problem)) : problems.length === 0;
    });
  }

  async world(id, bot = "main") {
    return (await this.status(bot)).worlds.find((world) => world.id === id);
  }

  /** The system prefix as the model has it now. */
  async prefix(bot = "main") {
    return (await this.api("GET", `/bots/${bot}/prefix`)).segments.map(({ text }) => text).join("\n");
  }

  path(...parts) {
    return path.join(this.home, ...parts);
  }

  read(name) {
    return fs.readFileSync(this.path(name), "utf8");
  }

  /** Replaces a file in one step, as editors do. */
  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(".draft"), content);
    fs.renameSync(this.path(".draft"), this.path(name));
  }

  async start(listen = "127.0.0.1:0") {
    return this.adopt(spawn(BINARY, ["--home", this.home, "run", "--listen", listen], { env: this.env }));
  }

  /** Takes a process that was just spawned as the host, and waits until it listens. */
  async adopt(child) {
    const from = this.output.length;
    this.#process = child;
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text) => (this.output += text));
    const banner = () => {
      assert.equal(child.exitCode, null, this.output);
      return /(http:\S+)\/#token=(\S+)\n/.exec(this.output.slice(from));
    };
    [this.consoleUrl, this.url, this.token] = await until("the host to start", banner, START_MS);
    const areStarted = async () => !(await this.api("GET", "/bots")).bots.some((bot) => bot.starting);
    if (!this.impatient) await until("its bots to start", areStarted, START_MS);
    return this;
  }

  get pid() {
    return this.#process.pid;
  }

  /** Returns the exit code. */
  async stop(signal = "SIGTERM") {
    const child = this.#process;
    if (child && child.exitCode === null && child.signalCode === null) {
      child.kill(signal);
      await once(child, "exit");
    }
    return child?.exitCode;
  }

  kill() {
    return this.stop("SIGKILL");
  }

  /** Gives `{ status, headers, body }`, whatever the status. */
  async request(method, route, body, headers = {}) {
    const response = await fetch(`${this.url}/api/v1${route}`, {
      method,
      headers: { authorization: `Bearer ${this.token}`, ...headers },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = /json/.test(response.headers.get("content-type") ?? "");
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  /** Gives the body, and fails unless the request worked. */
  async api(method, route, body) {
    const answer = await this.request(method, route, body);
    assert.ok(answer.status < 300, `${method} ${route}: ${answer.status} ${JSON.stringify(answer.body)}`);
    return answer.body;
  }

  /** Runs a command, and gives `{ code, stdout, stderr }`. */
  cli(words, input = "") {
    return new Promise((resolve) => {
      const done = (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr });
      const child = execFile(BINARY, ["--home", this.home, ...words], { env: this.env, timeout: START_MS }, done);
      child.stdin.on("error", () => {}).end(input);
    });
  }

  status(bot = "main") {
    return this.api("GET", `/bots/${bot}`);
  }

  async events(query = {}, bot = "main") {
    return (await this.api("GET", `/bots/${bot}/events?${new URLSearchParams({ limit: 1000, ...query })}`)).events;
  }

  mount(id, body = {}, bot = "main") {
    return this.api("PUT", `/bots/${bot}/worlds/${id}`, { plugin: id, approve: true, ...body });
  }

  /** Gives `{ text, failed }`. */
  call(world, tool, args = {}, bot = "main") {
    return this.api("POST", `/bots/${bot}/worlds/${world}/tools/${tool}`, args);
  }

  /** Waits for the end of the turn that takes in an event, and gives the status then. */
  turnWith(cursor, bot = "main") {
    const ended = async () => {
      const status = await this.status(bot);
      return status.phase === "idle" && status.lastTurn?.cursors.some((taken) => taken >= cursor) && status;
    };
    return until(`the turn with event ${cursor}`, ended, this.turnMs);
  }

  /** Says something as the operator, waits for that turn to end, and gives the bot's replies. */
  async say(text, bot = "main") {
    const { cursor } = await this.api("POST", `/bots/${bot}/chat`, { text });
    await this.turnWith(cursor, bot);
    const events = await this.events({ source: "terminal", fromCursor: cursor }, bot);
    return events.filter((event) => event.type === "terminal.reply").map((event) => event.text);
  }
}
