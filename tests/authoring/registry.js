// The distribution project's registry, on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { until } from "../support/host.js";
import { serve } from "../support/model.js";
import { scratch } from "../support/peers.js";

export const ACCOUNT = { username: "author", password: "let-me-push" };
const PASSWORD_BCRYPT = "$2b$04$7TNb5V5oNRhJRFsKhrzIBuWFSNDOefStmrproiifTafVYOdEu6ayK";

/** Gives `{ address, storage }`. With `locked`, every request needs `ACCOUNT`. */
export async function startRegistry(test, program, { locked = false } = {}) {
  const directory = scratch(test);
  const [storage, passwords, settings] = ["storage", "htpasswd", "config.yml"].map((name) =>
    path.join(directory, name),
  );
  fs.writeFileSync(passwords, `${ACCOUNT.username}:${PASSWORD_BCRYPT}\n`);
  const config = {
    version: "0.1",
    storage: { filesystem: { rootdirectory: storage } },
    http: { addr: "127.0.0.1:0" },
    auth: locked ? { htpasswd: { realm: "plugins", path: passwords } } : undefined,
  };
  fs.writeFileSync(settings, JSON.stringify(config));

  let output = "";
  const child = spawn(program, ["serve", settings], { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  test.after(() => child.kill());
  child.stderr.on("data", (text) => (output += text));
  const [, address] = await until("the registry to listen", () => {
    assert.equal(child.exitCode, null, output);
    return /listening on (127\.0\.0\.1:\d+)/.exec(output);
  });
  return { address, storage };
}

/**
 * Puts the token flow of the public registries before the one at `behind`: anyone may pull, `ACCOUNT` may push, and a
 * token expires with its first write. Gives `{ address }`, on which you can set `outage` to the token service's
 * status, or `storage` to the server that downloads are sent to.
 */
export async function requireTokens(test, behind) {
  const [gate, scopes] = [{}, new Map()];
  const login = `Basic ${btoa(`${ACCOUNT.username}:${ACCOUNT.password}`)}`;
  const realm = await serve(test, ({ url, headers: { authorization } }, response) => {
    const query = new URL(url, realm).searchParams;
    const allowed = authorization ? authorization === login : query.get("scope").endsWith(":pull");
    if (gate.outage) return response.writeHead(gate.outage, { "retry-after": 0 }).end();
    if (!allowed || query.get("service") !== "gate") return response.writeHead(401).end();
    const token = randomUUID();
    scopes.set(`Bearer ${token}`, query.get("scope"));
    response.end(JSON.stringify(authorization ? { access_token: token } : { token }));
  });
  const front = await serve(test, (request, response) => {
    const { method, url, headers } = request;
    const scope = `repository:${url.split("/")[2]}:${method === "GET" ? "pull" : "pull,push"}`;
    if (scopes.get(headers.authorization) !== scope) {
      const challenge = `Bearer realm="${realm}/token",service="gate",scope="${scope}"`;
      return request.resume().on("end", () => response.writeHead(401, { "www-authenticate": challenge }).end());
    }
    if (method !== "GET") scopes.delete(headers.authorization);
    if (gate.storage && url.includes("/blobs/")) return response.writeHead(307, { location: gate.storage + url }).end();
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(http.request(`http://${behind}${url}`, { method, headers }, relay));
  });
  return Object.assign(gate, { address: new URL(front).host });
}
