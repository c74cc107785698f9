// Callers with no credential take all that they can, from the same address as everyone else, as behind a proxy.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { isProblem } from "../support/expect.js";
import { BINARY, Host, until } from "../support/host.js";
import { bare } from "../support/wire.js";

const SECRET = "shared-with-senders";
const HOOK = "/hooks/main/webhook";
const MIB = 1 << 20;
/** A bot that slept would give its descriptors back. */
const AWAKE = 'provider = "offline"\nconversations.bot_sleeps = false\n';

/** Starts a host with a webhook and a listener for it, under a hard limit on open files. */
async function start(t, descriptors, bots = []) {
  const host = new Host(t);
  for (const bot of ["main", ...bots]) host.write(`bots/${bot}/bot.toml`, AWAKE);
  host.write("insula.toml", 'hooks_listen = "127.0.0.1:0"\n');
  const run = `ulimit -n ${descriptors} && exec "$0" --home "$1" run --listen 127.0.0.1:0`;
  await host.adopt(spawn("/bin/sh", ["-c", run, BINARY, host.home], { env: host.env }));
  await host.mount("webhook", { secrets: { token: SECRET } });
  host.hooks = { url: /Hooks +(http:\S+)\/hooks/.exec(host.output)[1] };
  return host;
}

/** Opens connections that send these pieces and then nothing. */
async function stall(t, { url }, count, ...pieces) {
  const sockets = [];
  t.after(() => sockets.forEach((socket) => socket.destroy()));
  while (sockets.length < count) {
    const socket = net.connect(new URL(url).port, "127.0.0.1").on("error", () => {});
    sockets.push(socket.resume());
    await once(socket, "connect");
    for (const piece of pieces) await new Promise((sent) => socket.write(piece, sent));
  }
  return sockets;
}

function signed(to, body) {
  const signature = `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`;
  return bare(to, "POST", HOOK, { "x-hub-signature-256": signature }, body);
}

/** Idle connections also go by themselves in the end, but those are not counted. */
async function assertGaveWay(host, least) {
  const [, count] = /insula_refusals_total\{kind="connection"\} (\d+)/.exec(await host.api("GET", "/metrics"));
  assert.ok(Number(count) >= least, `only ${count} connections were closed to make room`);
}

const lines = (host, pattern) => host.output.split("\n").filter((line) => pattern.test(line));
const logged = (host, pattern) => until(`a line like ${pattern}`, () => lines(host, pattern).length);
const openFiles = (host) => fs.readdirSync(`/proc/${host.pid}/fd`).length;

test("idle connections give way, on both listeners and under a low limit on open files", async (t) => {
  const host = await start(t, 256);
  const headers = { authorization: `Bearer ${host.token}` };
  const stream = (await fetch(`${host.url}/api/v1/bots/main/stream`, { headers })).body.getReader();
  t.after(() => stream.cancel().catch(() => {}));
  const head = `POST ${HOOK} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${SECRET}\r\ncontent-length: 4\r\n\r\n`;
  const slowSender = net.connect(new URL(host.hooks.url).port, "127.0.0.1");
  t.after(() => slowSender.destroy());
  slowSender.write(`${head}sl`);

  await Promise.all([
    stall(t, host.hooks, 300),
    stall(t, host, 150, "GET / HTTP/1.1\r\nhost: loc"),
    stall(t, host, 150, "POST /api/v1/session HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\n{"),
  ]);

  assert.equal((await signed(host.hooks, "A real one")).status, 202);
  assert.equal((await bare(host, "POST", "/api/v1/session", {}, JSON.stringify({ token: host.token }))).status, 204);
  await assertGaveWay(host, 600 - 200);
  slowSender.write("ow");
  assert.match(String(await until("the slow sender's answer", () => slowSender.read())), /^HTTP\/1.1 202/);
  assert.ok(openFiles(host) < 200, `${openFiles(host)} files are open`);
  await bare(host, "POST", "/api/v1/bots/main/chat", headers, JSON.stringify({ text: "Hello" }));
  for (let heard = ""; !heard.includes("round-ended");) heard += Buffer.from((await stream.read()).value);
  assert.equal(await logged(host, /WARN.*connection with no credential was closed.*127\.0\.0\.1/), 1);
});

test("strangers leave the last descriptors to bots that need most of them", async (t) => {
  const many = Array.from({ length: 40 }, (_, index) => `bot${index}`);
  const host = await start(t, 256, many);
  for (let count = 0; openFiles(host) < 190; count++) {
    assert.ok(count < 190, "the bots hold no descriptors");
    await host.api("PUT", `/bots/more${count}`, {});
    await host.api("PUT", `/bots/more${count}/settings`, { conversations: { botSleeps: false } });
  }

  await stall(t, host.hooks, 150);

  assert.equal((await signed(host.hooks, "A real one")).status, 202);
  assert.ok(openFiles(host) < 240, `${openFiles(host)} files are open`);
  assert.doesNotMatch(host.output, /Too many open files/);
  // Reading the metrics takes descriptors, so some bots make room first.
  for (const bot of many) await host.api("DELETE", `/bots/${bot}`);
  await assertGaveWay(host, 150 - (240 - 190));
});

test("a burst of real hooks that is larger than the listener waits, and none is lost", async (t) => {
  const host = await start(t, 256);
  const answers = await Promise.all(Array.from({ length: 120 }, (_, index) => signed(host.hooks, `Number ${index}`)));

  assert.deepEqual(new Set(answers.map(({ status }) => status)), new Set([202]));
});

test("strangers with wrong credentials", async (t) => {
  const host = await start(t, 1024);

  await t.test("cannot hold the room for bodies", async (t) => {
    const peak = () => /VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${host.pid}/status`, "utf8"))[1] * 1024;
    const before = peak();
    const signature = `x-hub-signature-256: sha256=${"0".repeat(64)}`;
    const head = `POST ${HOOK} HTTP/1.1\r\nhost: a\r\n${signature}\r\ncontent-length: ${8 * MIB}\r\n\r\n`;
    await stall(t, host.hooks, 40, head, Buffer.alloc(8 * MIB - 1));

    assert.equal((await signed(host.hooks, "real ".repeat(100_000))).status, 202);
    assert.equal((await bare(host.hooks, "POST", HOOK, { authorization: `Bearer ${SECRET}` }, "Too")).status, 202);
    assert.ok(peak() - before < 200 * MIB, `the peak rose by ${(peak() - before) / MIB} MiB`);
    assert.equal(await logged(host, /WARN.*unverified request body was dropped/), 1);
  });

  await t.test("get no large body read on the way out either", async () => {
    isProblem(await bare(host, "DELETE", "/api/v1/session", { "content-length": 5000 }, " ".repeat(5000)), 413);
  });

  await t.test("cannot close sign-in, and are logged once for each kind and counted", async () => {
    const signIn = (token) => bare(host, "POST", "/api/v1/session", {}, JSON.stringify({ token }));
    const wrong = { authorization: "Bearer a-guess", "x-forwarded-for": "203.0.113.9" };
    for (let tries = 0; tries < 30; tries++) {
      isProblem(await bare(host, "GET", "/api/v1/bots", wrong), 401);
      isProblem(await signIn("a-guess"), 401);
      isProblem(await bare(host.hooks, "POST", HOOK, wrong, "Forged"), 401);
      isProblem(await bare(host, "GET", "/", { host: "a-guess.example" }), 403);
    }

    assert.equal((await signIn(host.token)).status, 204);
    assert.equal(await logged(host, /WARN.*wrong token.*127\.0\.0\.1.*203\.0\.113\.9/), 1);
    assert.equal(await logged(host, /WARN.*hook with a missing or wrong credential.*main\/webhook/), 1);
    assert.equal(await logged(host, /WARN.*from another site/), 1);
    assert.deepEqual(lines(host, /a-guess/), []);
    const metrics = await host.api("GET", "/metrics");
    for (const [kind, total] of Object.entries({ token: 60, hook_credential: 30, site: 30 }))
      assert.ok(metrics.includes(`insula_refusals_total{kind="${kind}"} ${total}\n`), metrics);
  });
});
