// A plugin's request times out when its peer falls silent, however long the upload takes.

import assert from "node:assert/strict";
import http from "node:http";
import test from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { GrantedBot } from "../support/granted.js";
import { listen } from "../support/peers.js";
import { ROOMY_SECONDS } from "../support/time.js";

const [MIB, SILENCE_MS] = [1 << 20, ROOMY_SECONDS * 1000];
/** The last 16 MiB are taken at once, since what the system has buffered shows no progress as it leaves. */
const [SLOW_MIB, ALL_MIB] = [16, 32];
/** A pause can only be longer than this, so all together are beyond the limit. */
const PAUSE_MS = (SILENCE_MS * 1.25) / SLOW_MIB;

async function readSlowly(request, response) {
  if (request.url === "/deaf") return;
  let bytes = 0;
  for await (const piece of request) {
    const mib = Math.floor(bytes / MIB);
    bytes += piece.length;
    if (mib < SLOW_MIB && Math.floor(bytes / MIB) > mib) await delay(PAUSE_MS);
  }
  response.end(`${bytes} of ${request.headers["content-length"]}`);
}

test("an upload goes on while its peer takes bytes, and ends when it stops", async (t) => {
  const { address } = await listen(t, http.createServer(readSlowly));
  const bot = await GrantedBot.start(t, { net: { config: { hosts: [address] }, cpu_seconds: 40 } });
  const body = { method: "POST", body: "x".repeat(1024), times: ALL_MIB * 1024 };
  const upload = (path, timeoutMs) => ({ op: "http", url: `http://${address}${path}`, timeoutMs, ...body });

  assert.equal((await bot.act("net", upload("/slow", SILENCE_MS))).body, `${ALL_MIB * MIB} of ${ALL_MIB * MIB}`);
  assert.match(await bot.refusal("net", upload("/deaf", 800)), /^TimedOut.*silent for 0.8 s/);
});
