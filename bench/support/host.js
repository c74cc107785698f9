// Runs the binary on a home and talks to it. Unlike the tests' host, it adds as little as it can to what is timed.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { until } from "../../tests/support/host.js";
import { TOKEN } from "./home.js";
import { footprint } from "./machine.js";
import { end, hasEnded } from "./programs.js";

export const PATIENCE_MS = 300_000;
/** Less than the time after which the host closes an idle connection. */
const KEEP_ALIVE_MS = 20_000;

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export class Host {
  #command;
  #process;
  #port;
  #agent = new http.Agent({ keepAlive: true, timeout: KEEP_ALIVE_MS });
  #lastWords = "";

  /** `under` is a program to run it in, with that program's arguments. */
  constructor(bench, home, under = []) {
    this.#command = [...under, bench.bin];
    this.home = home;
    bench.scope.after(() => this.#process && end(this.#process, "SIGKILL"));
  }

  get pid() {
    return this.#process.pid;
  }

  /** Gives the milliseconds from before the process exists until `/healthz` answers 200. */
  async start() {
    this.#port = await freePort();
    const [program, ...words] = this.#command;
    words.push("--home", this.home.directory, "run", "--listen", `127.0.0.1:${this.#port}`);
    const began = performance.now();
    this.#process = spawn(program, words, {
      env: { HOME: this.home.directory },
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.#process.stderr.on("data", (text) => (this.#lastWords = (this.#lastWords + text).slice(-4000)));
    await once(this.#process, "spawn");
    while ((await this.exchange("GET", "/healthz").catch(() => undefined))?.status !== 200) {
      assert.ok(!hasEnded(this.#process), `the host ended as it started:\n${this.#lastWords}`);
      assert.ok(performance.now() - began < PATIENCE_MS, `the host never became ready:\n${this.#lastWords}`);
      await delay(1);
    }
    return performance.now() - began;
  }

  async stop() {
    this.#agent.destroy();
    await end(this.#process, "SIGTERM");
    assert.equal(this.#process.exitCode, 0, `the host did not stop in good order:\n${this.#lastWords}`);
  }

  async restart() {
    await this.stop();
    return this.start();
  }

  /** Gives `{ status, bytes, ms }`, timed until the answer's last byte. */
  exchange(method, path, body) {
    const headers = { authorization: `Bearer ${TOKEN}` };
    const options = { host: "127.0.0.1", port: this.#port, method, path, headers, timeout: PATIENCE_MS };
    return new Promise((resolve, reject) => {
      const began = performance.now();
      const request = http.request({ ...options, agent: this.#agent }, (response) => {
        const chunks = [];
        response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
        response.on("end", () => {
          resolve({ ms: performance.now() - began, status: response.statusCode, bytes: Buffer.concat(chunks) });
        });
      });
      request.on("timeout", () => request.destroy(new Error("no answer came")));
      request.on("error", (error) => reject(new Error(`${method} ${path}: ${error.message}\n${this.#lastWords}`)));
      request.end(body);
    });
  }

  /** Gives `{ json, ms }`, and fails unless the request worked. */
  async timed(method, path, body) {
    const { status, bytes, ms } = await this.exchange(method, path, body);
    if (status >= 300) throw new Error(`${method} ${path}: ${status} ${bytes}`);
    return { json: JSON.parse(bytes), ms };
  }

  async api(method, route) {
    return (await this.timed(method, `/api/v1${route}`)).json;
  }

  /**
   * Posts to a bot's webhook, on a new connection, an event that wakes it at once. Gives the cursor.
   * The request is written by hand, because Node's client would add a good part of the latency that is measured.
   */
  async wake(bot, text, { token = TOKEN, conversation } = {}) {
    const body = JSON.stringify({ text, trigger: "flush", conversation });
    const head = `POST /hooks/${bot}/webhook HTTP/1.0\r\nhost: 127.0.0.1\r\nauthorization: Bearer ${token}`;
    const socket = net.connect({ host: "127.0.0.1", port: this.#port, timeout: PATIENCE_MS });
    socket.on("timeout", () => socket.destroy(new Error(`${bot}'s webhook did not answer`)));
    socket.write(`${head}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    const answer = Buffer.concat(await socket.toArray()).toString();
    assert.ok(/^HTTP\S+ 202 /.test(answer), `${bot}'s webhook did not accept an event: ${answer}\n${this.#lastWords}`);
    return JSON.parse(answer.slice(answer.indexOf("\r\n\r\n"))).cursor;
  }

  /** Waits until a bot has completed a turn with this event or a later one, and has nothing left to do. */
  rest(bot, cursor) {
    const isAtRest = async () => {
      const { phase, behind, truncating, forks, lastTurn } = await this.api("GET", `/bots/${bot}`);
      const isBusy = phase !== "idle" || behind > 0 || truncating || forks.length > 0;
      return !isBusy && lastTurn?.outcome === "completed" && lastTurn.cursors.some((taken) => taken >= cursor);
    };
    return until(`${bot} to complete its turn with event ${cursor}`, isAtRest, PATIENCE_MS);
  }

  async turn(bot, text) {
    await this.rest(bot, await this.wake(bot, text));
  }

  async idleFootprint(quietSeconds) {
    await delay(quietSeconds * 1000);
    return footprint(this.pid);
  }
}
