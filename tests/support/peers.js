// Servers on loopback for a plugin to talk to. Each keeps what reached it, and ends with its test.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { WebSocketServer } from "ws";

/** Gives `{ port, address, connections, open }`. The last two are a count and a set of sockets. */
export async function listen(test, server) {
  const peer = { connections: 0, open: new Set() };
  server.on("connection", (socket) => {
    peer.connections++;
    peer.open.add(socket);
    socket.on("error", () => {}).on("close", () => peer.open.delete(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => {
    server.close();
    for (const socket of peer.open) socket.destroy();
  });
  const { port } = server.address();
  return Object.assign(peer, { port, address: `127.0.0.1:${port}` });
}

const ROUTES = {
  silent: () => {},
  unfinished: (response) => response.write("first piece"),
  redirect: (response, query) => response.writeHead(307, { location: query.get("to") }).end(),
  moved: (response, query) =>
    response
      .writeHead(Number(query.get("status")), { location: Buffer.from(query.get("to")).toString("latin1") })
      .end(),
  reflect: (response, _, request) =>
    response.writeHead(200, { "x-seen": `${request.headers.authorization} ${request.url}` }).end(),
};

/**
 * Answers `hello`, unless the path ends in a name from `ROUTES`. `requests` has each request, with `closed` set once
 * it is over. Its WebSockets echo, and `frames` has what they got; the one at `/deaf` answers no ping.
 * `holdSockets()` keeps new ones waiting until the function that it gives is called.
 */
export async function webServer(test, server = http.createServer()) {
  const [requests, frames] = [[], []];
  server.on("request", async (request, response) => {
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: await text(request).catch(() => undefined), closed: false };
    requests.push(seen);
    response.on("close", () => (seen.closed = true));
    const { pathname, searchParams } = new URL(url, "http://127.0.0.1");
    const route = ROUTES[path.posix.basename(pathname)] ?? (() => response.end("hello"));
    route(response, searchParams, request);
  });
  let admitted;
  const holdSockets = () => {
    let admit;
    admitted = new Promise((resolve) => (admit = resolve));
    return admit;
  };
  server.on("upgrade", async (request, socket, head) => {
    requests.push({ url: request.url, headers: request.headers });
    await admitted;
    const sockets = new WebSocketServer({ noServer: true, autoPong: request.url !== "/deaf" });
    sockets.handleUpgrade(request, socket, head, (client) => {
      client.on("error", () => {});
      client.on("ping", () => peer.pings++);
      client.on("message", (frame) => {
        frames.push(String(frame));
        client.send(String(frame));
      });
      peer.client = client;
    });
  });
  const peer = await listen(test, server);
  return Object.assign(peer, { requests, frames, holdSockets, pings: 0, url: `http://${peer.address}` });
}

/** A directory outside any home, by its real path. */
export function scratch(test) {
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "insula-folder-")));
  test.after(() => fs.rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** A new self-signed certificate for 127.0.0.1 and these names. Gives `{ key, cert, file }`. */
export function certificate(test, openssl, names = []) {
  const directory = scratch(test);
  const [keyFile, file] = ["key.pem", "cert.pem"].map((name) => path.join(directory, name));
  const subjects = ["IP:127.0.0.1", ...names.map((name) => `DNS:${name}`)];
  const words = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=loopback
    -addext subjectAltName=${subjects} -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth`;
  execFileSync(openssl, [...words.split(/\s+/), "-keyout", keyFile, "-out", file], { stdio: "pipe" });
  return { key: fs.readFileSync(keyFile), cert: fs.readFileSync(file), file };
}
