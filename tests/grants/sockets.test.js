// Both versions of `wasi:sockets` are held to a mount's limits on silence and connections.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import test from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { GrantedBot } from "../support/granted.js";
import { until } from "../support/host.js";
import { listen } from "../support/peers.js";
import { ROOMY_SECONDS } from "../support/time.js";

const VERSIONS = { 0.2: "wasi-tcp", 0.3: "wasi3-tcp" };
const LONG = Array.from({ length: 40_000 }, (_, index) => index).join(" ");

/** Does as the first word that it gets says, and on any other stays silent. */
function obey(socket) {
  socket.once("data", async (word) => {
    if (String(word) === "long") socket.end(LONG);
    if (String(word) === "late") socket.end(await delay(200, "here"));
    if (String(word) === "stall") socket.write("half an ans");
  });
}

/** Sends a digit at a time until `enough` has settled, and gives all that it sent. */
async function drip(socket, enough) {
  let [sent, isEnough] = ["", false];
  enough.finally(() => (isEnough = true)).catch(() => {});
  while (!isEnough) {
    sent += sent.length % 10;
    socket.write(await delay(100, sent.at(-1)));
  }
  socket.end();
  return sent;
}

/** More than the system's buffers hold. */
const FLOOD = { text: "x".repeat(1024), times: 32 << 10 };

/** Answers once all of the flood has come. */
function count(socket) {
  socket.on("data", () => socket.bytesRead === FLOOD.text.length * FLOOD.times && socket.end("all here"));
}

test("wasi:sockets", async (t) => {
  const peer = await listen(t, net.createServer(obey));
  const [stranger, patient] = [await listen(t, net.createServer()), await listen(t, net.createServer())];
  const deaf = await listen(t, net.createServer({ pauseOnConnect: true }));
  const counter = await listen(t, net.createServer(count));
  const slow = net.createServer();
  const dripping = await listen(t, slow);
  const roomy = { silence_seconds: ROOMY_SECONDS, tool_seconds: 40, cpu_seconds: 40 };
  const config = { hosts: [peer, patient, deaf, counter, dripping].map(({ address }) => address) };
  const bot = await GrantedBot.start(t, {
    brisk: { config, silence_seconds: 1, tool_seconds: 40, cpu_seconds: 40 },
    roomy: { config, ...roomy },
    twin: { config, ...roomy },
    few: { config, connections: 2 },
  });
  const say = (mount, op, text, more) => bot.act(mount, { op, address: peer.address, text, ...more });
  const listening = { op: "tcp", host: "127.0.0.1", port: peer.port, script: ["receive"] };
  const silences = async () =>
    (await bot.world("brisk")).incidents.find(({ message }) => /silent for 1 s/.test(message));

  for (const [version, op] of Object.entries(VERSIONS)) {
    await t.test(`${version} carries a long answer whole, and a slow one to its end`, async () => {
      assert.ok((await say("roomy", op, "long")) === `Ok("${LONG}")`);

      const connected = once(slow, "connection");
      const heard = say("roomy", op, "drip", { address: dripping.address });
      const [socket] = await connected;
      await once(socket, "data");
      const silent = bot.refusal("twin", listening);
      const sent = await drip(socket, silent);

      assert.match(await silent, /^TimedOut/);
      assert.equal(await heard, `Ok("${sent}")`);
    });

    await t.test(`${version} does not take a connection's idle time for its peer's silence`, async () => {
      assert.equal(await say("roomy", op, "late", { pauseMs: ROOMY_SECONDS * 1000 + 100 }), 'Ok("here")');
    });

    await t.test(`${version} fails a read whose peer has fallen silent, and reports that`, async () => {
      const before = (await silences())?.count ?? 0;

      // A stream of 0.3 cannot be failed from outside, so there the instance ends.
      if (version === "0.3")
        await assert.rejects(say("brisk", op, "stall"), /crashed: a socket's peer was silent for 1 s/);
      else assert.match(await say("brisk", op, "stall"), /^Err/);
      assert.equal((await silences()).count, before + 1);
      await until("the connection to close", () => peer.open.size === 0);
    });

    await t.test(`${version} sends much to a peer that reads, and gives up on one that does not`, async () => {
      assert.equal(await bot.act("roomy", { op, address: counter.address, ...FLOOD }), 'Ok("all here")');
      const before = (await silences()).count;

      const sending = bot.act("brisk", { op, address: deaf.address, ...FLOOD });
      if (version === "0.3") await assert.rejects(sending, /crashed: a socket's peer was silent for 1 s/);
      else assert.match(await sending, /^Err/);
      assert.ok((await silences()).count > before);
    });
  }

  await t.test("shares its silence limit with the `tcp` import", async () => {
    assert.match(await bot.refusal("brisk", listening), /^TimedOut.*silent for 1 s/);
  });

  await t.test("0.3 reaches only what is granted", async () => {
    assert.match(await bot.act("few", { op: "wasi3-tcp", address: stranger.address }), /^Err.*AccessDenied/);

    await bot.recorded("few", new RegExp(`${stranger.address} is not in`));
    assert.equal(stranger.connections, 0);
  });

  const connect = (keep) => bot.act("few", { op: "wasi3-tcp", address: patient.address, keep });

  await t.test("0.3 gives a connection back when the plugin is done with it", async () => {
    for (let round = 0; round < 5; round++) {
      assert.match(await bot.act("few", { op: "wasi3-tcp", address: peer.address, text: "long" }), /^Ok/);
      assert.equal(await connect("nothing"), 'Ok("")');
    }
    await until("the connections to close", () => patient.open.size === 0);
  });

  for (const keep of ["socket", "receiving", "sending"]) {
    await t.test(`0.3 counts a connection of which the plugin keeps only the ${keep} part`, async () => {
      await bot.post("worlds/few/restart");
      assert.deepEqual([await connect(keep), await connect(keep)], ['Ok("")', 'Ok("")']);

      assert.match(await connect(keep), /^Err.*AccessDenied/);
      await bot.recorded("few", /2 connections/);
    });
  }
});
