import assert from "node:assert/strict";
import { test } from "node:test";
import { WebSocket } from "insula";
import { start } from "./support.js";

const URL = "wss://feed.example/";

test("a request reaches the test's handler, with the names of its secrets", async () => {
  const host = await start(
    { secrets: { key: {} } },
    { http: async (request) => Response.json(await request.text(), { status: 201 }) },
  );

  const response = await host.run(() =>
    fetch("https://api.example/a", { method: "POST", body: "世界", secrets: ["key"] }),
  );

  assert.deepEqual([response.status, response.url, await response.json()], [201, "https://api.example/a", "世界"]);
  assert.deepEqual(host.requests[0]?.secrets, ["key"]);
});

test("with no handler a request fails, and does not leave the machine", async () => {
  await assert.rejects(
    (await start()).run(() => fetch("https://api.example/")),
    { code: "unavailable" },
  );
});

test("a signal ends the wait for the headers, and for the body", async () => {
  const host = await start(
    {},
    { http: ({ url }) => (url.endsWith("/body") ? new Response(new ReadableStream()) : new Promise(() => {})) },
  );
  const get = async (path: string) =>
    (await fetch(`https://api.example${path}`, { signal: AbortSignal.timeout(5000) })).text();

  const waits = ["/headers", "/body"].map((path) =>
    assert.rejects(
      host.run(() => get(path)),
      { name: "TimeoutError" },
    ),
  );

  await host.advance(5000);
  await Promise.all(waits);
});

test("a WebSocket has the standard events, and closes after what was sent", async () => {
  const seen: unknown[] = [];
  const host = await start(
    {
      start() {
        const socket = new globalThis.WebSocket(URL, "chat");
        socket.onopen = () => seen.push(`open ${socket.protocol}`);
        socket.addEventListener("message", ({ data }) => {
          seen.push(data);
          for (const word of ["a", "b"]) socket.send(word);
          socket.close(4000, "done");
        });
        socket.onclose = ({ code, reason, wasClean }) => seen.push([code, reason, wasClean]);
      },
    },
    { websocket: (peer) => void (peer.protocol = peer.protocols[0]) },
  );

  await host.sockets[0]?.send(Uint8Array.of(1, 2));

  assert.deepEqual(seen, ["open chat", Uint8Array.of(1, 2).buffer, [4000, "done", true]]);
  assert.deepEqual(host.sockets[0]?.received, ["a", "b"]);
});

test("messages wait for `receive`, an aborted wait takes none, and a broken connection throws", async () => {
  const host = await start();
  const socket = await host.run(() => WebSocket.connect(URL));
  const receive = (signal?: AbortSignal) => host.run(() => socket.receive(signal));
  const giveUp = new AbortController();
  const abandoned = assert.rejects(receive(giveUp.signal), { name: "AbortError" });
  giveUp.abort();
  await abandoned;

  for (const text of ["one", "two"]) await host.sockets[0]?.send(text);
  await host.sockets[0]?.drop();

  assert.deepEqual([await receive(), await receive()], ["one", "two"]);
  await assert.rejects(receive(), { code: "unavailable" });
  await assert.rejects(
    host.run(() => socket.send("late")),
    /closed/,
  );
});

test("a request to the plugin is a Request, and its answer a Response", async () => {
  const host = await start({
    inbound: async (request) => new Response(`${request.url} ${await request.text()}`, { status: 202 }),
  });

  const response = await host.request("/a?b=c", { method: "POST", body: "hi" });

  assert.deepEqual([response.status, await response.text()], [202, "http://localhost/a?b=c hi"]);
});

test("an accepted WebSocket outlives its handler, unless that throws", async () => {
  const host = await start({
    serveSocket({ url }, socket) {
      if (url.endsWith("/bad")) throw new Error("not here");
      socket.onmessage = ({ data }) => socket.send(data);
    },
  });
  const [good, bad] = [await host.connect("/good"), await host.connect("/bad")];

  await good.send("echo");

  assert.deepEqual([good.received, good.closing, bad.closing?.code], [["echo"], undefined, 1011]);
});
