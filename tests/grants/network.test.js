// A plugin reaches the hosts in its `network` grant and no others, whichever import it uses.

import assert from "node:assert/strict";
import fs from "node:fs";
import https from "node:https";
import net from "node:net";
import test from "node:test";
import tls from "node:tls";
import { GrantedBot } from "../support/granted.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { certificate, listen, webServer } from "../support/peers.js";
import { ROOMY_SECONDS } from "../support/time.js";

const get = (url, more) => ({ op: "http", url, ...more });
const tcp = ({ port }, script, more) => ({ op: "tcp", host: "127.0.0.1", port, script, ...more });
const shout = (socket) => socket.on("error", () => {}).once("data", (bytes) => socket.end(String(bytes).toUpperCase()));
const ungranted = (peer) => new RegExp(`${peer.address} is not in its .network. grant`);

test("a World with a network grant", async (t) => {
  const [web, pooled, stranger, proxy] = await Promise.all([1, 2, 3, 4].map(() => webServer(t)));
  const loud = await listen(t, net.createServer(shout));
  const quiet = await listen(t, net.createServer());
  const hosts = [web.address, pooled.address, loud.address, quiet.address, "far.invalid"];
  const bot = await GrantedBot.start(
    t,
    {
      net: { config: { hosts } },
      few: { config: { hosts }, connections: 2 },
      small: { config: { hosts }, memory_mib: 16 },
      other: {},
    },
    { env: { HTTP_PROXY: proxy.url } },
  );
  const arrived = (url) => until(`a request for ${url}`, () => web.requests.find((request) => request.url === url));

  await t.test("sends a request and reads the response", async () => {
    const headers = { "x-trace": "kept", host: "forged.invalid" };
    const { status, body } = await bot.act("net", get(`${web.url}/in?a=1`, { method: "PUT", headers, body: "grüße" }));

    const seen = await arrived("/in?a=1");
    assert.deepEqual([status, body], [200, "hello"]);
    assert.deepEqual([seen.method, seen.body, seen.headers["x-trace"]], ["PUT", "grüße", "kept"]);
    assert.equal(seen.headers.host, web.address);
  });

  await t.test("reads a body before it ends, and dropping it closes the connection", async () => {
    assert.equal((await bot.act("net", get(`${web.url}/a/unfinished`, { firstPiece: true }))).body, "first piece");

    const seen = await arrived("/a/unfinished");
    await until("the connection to close", () => seen.closed);
  });

  await t.test("reuses a connection", async () => {
    for (let count = 0; count < 5; count++) await bot.act("net", get(pooled.url));

    assert.deepEqual([pooled.requests.length, pooled.connections], [5, 1]);
  });

  await t.test("goes through the proxy for a granted name, and for nothing else", async () => {
    assert.equal((await bot.act("net", get("http://far.invalid/page"))).body, "hello");
    await bot.denied("net", get("http://else.invalid/page"), /else.invalid:80 is not in/);
    await bot.act("net", get(web.url));

    assert.deepEqual(
      proxy.requests.map(({ url }) => url),
      ["http://far.invalid/page"],
    );
  });

  await t.test("is denied another port of a granted host", async () => {
    await bot.denied("net", get(stranger.url), ungranted(stranger));
    await bot.denied("net", { op: "websocket", url: `ws://${stranger.address}` }, ungranted(stranger));
    await bot.denied("net", tcp(stranger, []), ungranted(stranger));

    assert.equal(stranger.connections, 0);
    assert.deepEqual((await bot.world("healthy")).incidents, []);
  });

  await t.test("follows a redirect only to a granted server, and not for ever", async () => {
    const moved = await bot.act("net", get(`${web.url}/redirect?to=${pooled.url}/there`));
    assert.deepEqual([moved.url, moved.body], [`${pooled.url}/there`, "hello"]);

    await bot.denied("net", get(`${web.url}/redirect?to=${stranger.url}`), ungranted(stranger));
    assert.equal((await bot.act("net", get(`${web.url}/redirect?to=${stranger.url}`, { follow: false }))).status, 307);
    assert.equal(stranger.connections, 0);
    assert.match(await bot.refusal("net", get(`${web.url}/redirect?to=`)), /^Limit.*redirected/);
  });

  await t.test("follows the redirects that a browser follows, with its methods", async () => {
    const moving = (status, location) => `${web.url}/moved?${new URLSearchParams({ status, to: location })}`;
    const methodAfter = async (status, method) => {
      await bot.act("net", get(moving(status, `/${status}-${method}`), { method, body: "x" }));
      return (await arrived(`/${status}-${method}`)).method;
    };

    const methods = [await methodAfter(302, "POST"), await methodAfter(301, "PUT"), await methodAfter(303, "PUT")];
    assert.deepEqual(methods, ["GET", "PUT", "GET"]);
    assert.equal((await bot.act("net", get(moving(302, "/茶")))).url, `${web.url}/%E8%8C%B6`);
    assert.equal((await bot.act("net", get(moving(304, "/elsewhere")))).status, 304);
  });

  await t.test("cannot reach the host's own port, even when that is named", async () => {
    const { host, port } = new URL(bot.url);
    await bot.grant("other", { hosts: [host, `localhost:${port}`, web.address] });

    for (const step of [
      get(bot.url),
      get(`http://localhost:${port}`),
      get(`${web.url}/redirect?to=${bot.url}`),
      tcp({ port: Number(port) }, []),
    ]) {
      await bot.denied("other", step, /own API/);
    }
    assert.match(await bot.act("other", { op: "wasi-tcp", address: host }), /^Err.*PermissionDenied/);
    assert.match(await bot.act("other", { op: "wasi-http", authority: host, path: "/" }), /^Err.*Denied/);
  });

  await t.test("does not reach loopback by way of `public`", async () => {
    await bot.grant("other", { hosts: ["public"] });

    for (const step of [get(stranger.url), get(`http://localhost:${stranger.port}`), tcp(stranger, [])]) {
      await bot.denied("other", step, /private address/);
    }
    assert.match(await bot.act("other", { op: "wasi-tcp", address: stranger.address }), /^Err.*PermissionDenied/);
    assert.equal(stranger.connections, 0);
  });

  await t.test("gives up on a server that is silent before or during its answer", async () => {
    const steps = [get(`${web.url}/silent`), get(`${web.url}/unfinished`), tcp(web, ["receive"])];
    for (const step of steps) {
      assert.match(await bot.refusal("net", { ...step, timeoutMs: 200 }), /^TimedOut.*silent for 0.2 s/);
    }
  });

  await t.test("gets a connection back when it is done with it, and holds no more than its limit", async () => {
    await bot.act("few", { op: "repeat", times: 5, step: get(web.url) });
    for (let round = 0; round < 5; round++) {
      assert.equal(await bot.act("few", { op: "wasi-tcp", address: loud.address, text: "hi" }), 'Ok("HI")');
    }
    await bot.act("few", [tcp(loud, ["keep"]), tcp(loud, ["keep"])]);

    for (const step of [get(web.url), tcp(loud, []), { op: "websocket", url: `ws://${web.address}` }]) {
      assert.match(await bot.refusal("few", step), /^Limit.*2 connections/);
    }
    await bot.recorded("few", /2 connections/);
    assert.equal((await bot.act("net", get(web.url))).status, 200);
  });

  await t.test("holds no more than its limit through wasi:sockets either", async () => {
    const before = loud.connections;

    assert.match(await bot.act("few", { op: "wasi-tcp", address: loud.address, text: "one more" }), /^Err/);
    assert.equal(loud.connections, before);
  });

  await t.test("loses its open connections when the grant is revoked", async () => {
    await until("the two kept connections", () => loud.open.size === 2);
    await bot.post("worlds/few/grants", { id: "network:setting:hosts", revoked: true });

    await until("the connections to close", () => loud.open.size === 0);
    await bot.denied("few", get(web.url), ungranted(web));
  });

  await t.test("has a pending request failed when its tool call is cancelled, and is not restarted", async () => {
    const steps = [
      { op: "note", text: "same instance" },
      get(`${web.url}/hasty/silent`, { try: true }),
      { op: "note", text: "went on" },
    ];
    const call = bot.call("net", "net_act_hasty", { steps });
    const seen = await arrived("/hasty/silent");
    await bot.assertHealthy();

    assert.match((await call).text, /deadline/);
    await until("the request to be dropped", () => seen.closed);
    await bot.noted("net", /^went on$/);
    assert.ok((await bot.notes("net")).includes("same instance"));
  });

  await t.test("exchanges WebSocket frames", async () => {
    const heard = await bot.act("net", {
      op: "websocket",
      url: `ws://${web.address}`,
      script: [{ send: "hi" }, "receive"],
    });

    assert.match(heard[0], /Text\("hi"\)/);
  });

  await t.test("notices a WebSocket peer that answers no ping", async () => {
    const step = { op: "websocket", url: `ws://${web.address}/deaf`, timeoutMs: 300, script: ["receive"] };

    assert.match(await bot.refusal("net", step), /^TimedOut/);
  });

  await t.test("keeps a quiet WebSocket whose peer answers pings", async () => {
    web.pings = 0;
    const timeoutMs = ROOMY_SECONDS * 1000;
    const heard = bot.act("net", { op: "websocket", url: `ws://${web.address}`, timeoutMs, script: ["receive"] });
    await until("three pings", () => web.pings >= 3);
    web.client.close(4001, "enough");

    assert.match((await heard)[0], /Closed.*4001.*enough/);
  });

  await t.test("talks over TCP", async () => {
    assert.deepEqual(await bot.act("net", tcp(loud, [{ send: "hi" }, "receive", "receive"])), ["HI", ""]);
  });

  await t.test("has the same grant through wasi:http", async () => {
    const fetched = ({ address }) => bot.act("net", { op: "wasi-http", authority: address, path: "/" });

    assert.equal(await fetched(web), 'Ok((200, "hello"))');
    assert.match(await fetched(stranger), /^Err.*Denied/);
    assert.equal(stranger.connections, 0);
  });

  await t.test("has the same grant through wasi:sockets", async () => {
    const said = (mount, { address }) => bot.act(mount, { op: "wasi-tcp", address, text: "hi" });

    assert.equal(await said("net", loud), 'Ok("HI")');
    assert.match(await said("net", stranger), /^Err.*PermissionDenied/);
    assert.match(await said("healthy", stranger), /^Err/);
    assert.equal(stranger.connections, 0);
  });

  await t.test(
    "has the silent peer of a wasi:sockets connection probed",
    { skip: process.platform !== "linux" },
    async () => {
      const call = bot.act("net", { op: "wasi-tcp", address: quiet.address });
      const socket = await until("the connection", () => [...quiet.open][0]);
      const hex = (port) => port.toString(16).toUpperCase().padStart(4, "0");
      // In the kernel's table, timer 02 is keep-alive, and it counts hundredths of a second.
      const row = new RegExp(`:${hex(socket.remotePort)} \\w+:${hex(quiet.port)} 01 \\S+ 02:(\\w+)`);
      const [, left] = await until("the probe's timer", () => row.exec(fs.readFileSync("/proc/net/tcp", "utf8")));
      socket.end();
      await call;

      assert.ok(parseInt(left, 16) <= 4500, left);
    },
  );

  await t.test("has the arguments of its waiting calls held to its memory limit", async () => {
    // Three of these fit in 16 MiB. The plugin's own copy of each is freed as the call begins.
    const upload = (path) => get(web.url + path, { method: "POST", body: "x".repeat(1024), times: 4096 });
    for (const index of [1, 2, 3]) {
      await bot.act("small", { op: "spawn", step: upload(`/held/${index}/silent`) });
      await arrived(`/held/${index}/silent`);
    }

    assert.match(await bot.refusal("small", upload("/fourth")), /^Limit.*as much as its memory limit/);
    await bot.recorded("small", /as much as its memory limit/);
    assert.equal((await bot.act("small", get(web.url))).status, 200);

    for (const socket of web.open) socket.destroy();
    const ended = async () => (await bot.notes("small")).filter((line) => line.startsWith("spawned Err")).length;
    await until("the three to fail", async () => (await ended()) === 3);
    assert.equal((await bot.act("small", upload("/fifth"))).status, 200);
  });

  await t.test("cannot listen", async () => {
    assert.match(await bot.act("net", { op: "wasi-listen", address: "127.0.0.1:0" }), /^Err/);
    await bot.recorded("net", /cannot listen/);
  });
});

test("TLS", async (t) => {
  const openssl = need(t, "openssl");
  if (!openssl) return;
  const [known, unknown] = [certificate(t, openssl), certificate(t, openssl)];
  const [web, impostor] = [
    await webServer(t, https.createServer(known)),
    await webServer(t, https.createServer(unknown)),
  ];
  const loud = await listen(t, tls.createServer(known, shout));
  const upgrade = (socket) =>
    socket.once("data", () =>
      socket.write("go ahead", () => shout(new tls.TLSSocket(socket, { isServer: true, ...known }))),
    );
  const late = await listen(t, net.createServer(upgrade));
  const hosts = [...[web, impostor, loud, late].map(({ address }) => address), `localhost:${web.port}`];
  const bot = await GrantedBot.start(t, { net: { config: { hosts } } }, { env: { SSL_CERT_FILE: known.file } });
  const script = [{ send: "hi" }, "receive"];

  await t.test("carries HTTP, WebSocket and TCP to a server that the system trusts", async () => {
    assert.equal((await bot.act("net", get(`https://${web.address}`))).body, "hello");
    assert.match((await bot.act("net", { op: "websocket", url: `wss://${web.address}`, script }))[0], /"hi"/);
    assert.deepEqual(await bot.act("net", tcp(loud, script, { tls: true })), ["HI"]);
  });

  await t.test("can start on an open connection", async () => {
    const heard = await bot.act("net", tcp(late, [{ send: "STARTTLS" }, "receive", "start-tls", ...script]));

    assert.deepEqual(heard, ["go ahead", "HI"]);
  });

  await t.test("refuses an untrusted certificate, and one for another name", async () => {
    const steps = [
      get(`https://${impostor.address}`),
      tcp(impostor, script, { tls: true }),
      get(`https://localhost:${web.port}`),
    ];
    for (const step of steps) assert.match(await bot.refusal("net", step), /^Unavailable.*certificate/);

    assert.deepEqual(impostor.requests, []);
  });
});
