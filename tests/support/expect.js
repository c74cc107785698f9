// Assertions on what the command line and the API answer.

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { until } from "./host.js";

/** Runs a command that must work, and gives what it printed. */
export async function works(host, words, input) {
  const { code, stdout, stderr } = await host.cli(words, input);
  assert.equal(code, 0, `insula ${words.join(" ")}: ${stderr}`);
  return stdout;
}

/** Runs a command that must fail with this message. */
export async function fails(host, words, message) {
  const { code, stdout, stderr } = await host.cli(words);
  assert.ok(Number.isInteger(code) && code !== 0, `insula ${words.join(" ")} ended with ${code}: ${stdout}`);
  assert.match(stderr, message);
  assert.doesNotMatch(stderr, /panicked/);
  return stderr;
}

/** Waits until `read` gives this value. If it never does, the failure shows the difference. */
export async function becomes(read, expected, message) {
  const agrees = async () => isDeepStrictEqual(await read(), expected);
  await until("the value", agrees).catch(async () => assert.deepEqual(await read(), expected, message));
}

/** Checks that an answer is a problem document with this status and detail. */
export function isProblem(answer, status, detail = /./) {
  assert.equal(answer.status, status, JSON.stringify(answer.body));
  assert.equal(answer.headers.get("content-type"), "application/problem+json");
  assert.equal(answer.body.status, status);
  assert.match(answer.body.detail, detail);
}
