// `insula chat` on a real pseudo-terminal, which util-linux's `script` provides.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { BINARY, until } from "../../support/host.js";
import { need } from "../../support/needs.js";

export const KEYS = { ctrlA: "\x01", ctrlC: "\x03", ctrlD: "\x04", up: "\x1b[A", backspace: "\x7f", enter: "\r" };
const ERASE_LINE = "\r\x1b[K";
/** The editor turns bracketed paste on while it reads a line. */
const [READING, NOT_READING] = ["\x1b[?2004h", "\x1b[?2004l"];

export class Terminal {
  /** All that the program has written since `clear`. */
  raw = "";
  #isReading = false;

  /** Gives undefined if the test is skipped. */
  static async open(test, host) {
    const script = need(test, "script");
    if (!script) return undefined;
    const terminal = new Terminal();
    const env = { ...host.env, TERM: "xterm", SHELL: "/bin/sh", INSULA_HOME: host.home, PROGRAM: BINARY };
    const child = spawn(script, ["-qefc", 'stty cols 200 rows 50; exec "$PROGRAM" chat', "/dev/null"], { env });
    test.after(() => child.kill("SIGKILL"));
    child.stdout.setEncoding("utf8").on("data", (text) => terminal.#take(text));
    Object.assign(terminal, { child, exited: once(child, "close") });
    await terminal.shows("Talking with main");
    return terminal;
  }

  #take(text) {
    this.raw += text;
    const [on, off] = [READING, NOT_READING].map((mark) => this.raw.lastIndexOf(mark));
    if (on !== off) this.#isReading = on > off;
  }

  /** The finished lines, as a person sees them. */
  get lines() {
    const visible = (line) => stripVTControlCharacters(line.split(ERASE_LINE).at(-1)).replaceAll("\r", "").trimEnd();
    return this.raw.split("\n").slice(0, -1).map(visible);
  }

  get text() {
    return this.lines.join("\n");
  }

  /** Forgets all but the line under way. */
  clear() {
    this.raw = this.raw.slice(this.raw.lastIndexOf("\n") + 1);
  }

  async shows(text, times = 1) {
    await until(text, () => this.text.split(text).length > times, 20_000).catch(() =>
      assert.fail(
        `${JSON.stringify(text)} is not on the screen:\n${this.text}\n${JSON.stringify(this.raw.slice(-200))}`,
      ),
    );
  }

  /** All the keys arrive at once, as from an input method or over a slow link. */
  async press(...keys) {
    await until("the editor to read", () => this.#isReading);
    this.child.stdin.write(keys.join(""));
  }

  enter(line) {
    return this.press(line, KEYS.enter);
  }
}
