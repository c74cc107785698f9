// The components that `tests/conformance/build` makes, and a bot to run them in.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Bot } from "../support/bot.js";
import { ROOT, until } from "../support/host.js";
import { digestOf } from "../support/versions.js";

export const LANGUAGES = process.env.INSULA_LANGUAGES?.split(",") ?? ["rust", "python", "js"];
/** A Python component is 21 MB, and the tests' host is a debug build. */
export const COMPILE_MS = 600_000;

export function guest(name) {
  const file = path.join(process.env.INSULA_GUESTS ?? path.join(ROOT, "target/conformance"), `${name}.wasm`);
  assert.ok(fs.existsSync(file), `${file} is missing: run tests/conformance/build`);
  return fs.readFileSync(file);
}

/** Waits until the host has compiled a file in its plugins directory, and fails if it cannot be mounted. */
export async function listed(host, wasm) {
  const digest = digestOf(wasm);
  const find = async () => (await host.api("GET", "/plugins")).plugins.find((file) => file.digest.endsWith(digest));
  const found = await until("the plugin to be compiled", find, COMPILE_MS);
  assert.equal(found.error ?? undefined, undefined);
  return found;
}

export class GuestBot extends Bot {
  /** Mounts a built guest as `id`, with all that it asks for. */
  async install(name, id, mount = {}) {
    const wasm = guest(name);
    this.write(`plugins/${name}.wasm`, wasm);
    await this.mount(id, { plugin: (await listed(this, wasm)).id, ...mount });
  }

  /** Calls a tool that must work, and gives its text. */
  async answers(tool, args, world = "conformance") {
    const { text, failed } = await this.call(world, tool, args);
    assert.ok(!failed, `${tool}: ${text}`);
    return text;
  }

  /** Calls a tool that must fail, and gives its text. */
  async refuses(tool, args, world = "conformance") {
    const { text, failed } = await this.call(world, tool, args);
    assert.ok(failed, `${tool} accepted ${JSON.stringify(args)}: ${text}`);
    return text;
  }

  async notes() {
    return JSON.parse(await this.answers("notes"));
  }

  /** Gives a function that waits until the conformance World has written this note once more than it has now. */
  async expectNote(text) {
    const count = async () => (await this.notes()).filter((note) => note === text).length;
    const before = await count();
    return () => until(`the note ${text}`, async () => (await count()) > before);
  }

  event(text) {
    const find = async () => (await this.events()).find((event) => event.text === text);
    return until(`the event ${JSON.stringify(text)}`, find);
  }

  /** An exception that escaped an SDK would have ended the instance. */
  assertNoRestart() {
    assert.doesNotMatch(this.output, /it failed and will be restarted/);
  }
}
