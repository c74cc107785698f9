// Connections on loopback that `fetch` cannot make.

import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { text } from "node:stream/consumers";

/** A request to a host with no token, and with only the headers given, `Host` included. */
export async function bare(host, method, route, headers = {}, body = undefined) {
  const request = http.request(host.url + route, { method, headers, agent: false });
  // A host that refuses a body may hang up while it is being sent.
  request.on("error", () => {});
  const [response] = await once(request.end(body), "response");
  const content = await text(response);
  const isJson = /json/.test(response.headers["content-type"] ?? "");
  return {
    status: response.statusCode,
    headers: new Headers(response.headers),
    body: isJson ? JSON.parse(content) : content,
  };
}

/** For a server that cannot choose its own. */
export async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A port that refuses connections. It is the near end of one of ours, so no other server is given it meanwhile. */
export async function refusingPort(test) {
  const server = net.createServer((far) => far.on("error", () => {})).listen(0, "127.0.0.1");
  await once(server, "listening");
  const near = net.connect(server.address().port, "127.0.0.1");
  await once(near, "connect");
  test.after(() => {
    near.destroy();
    server.close();
  });
  return near.localPort;
}
