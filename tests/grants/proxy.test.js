// Hosts that a manifest names itself, reached over TLS through a proxy. Only the proxy knows where those names lead.

import assert from "node:assert/strict";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import test from "node:test";
import { Bot } from "../support/bot.js";
import { need } from "../support/needs.js";
import { certificate, listen, webServer } from "../support/peers.js";
import { probe } from "../support/plugins.js";
import { incident } from "../support/versions.js";

const MANIFEST = `
grants.network = ["api.named.invalid:443", "plain.named.invalid", "*.wild.invalid", "localhost"]

[[secrets.key.place]]
at = "header"
to = ["api.named.invalid", "plain.named.invalid"]
name = "x-key"
`;
const KEY = "hush-key-value";

/** Leads every `CONNECT` to one server. Gives `{ url, asked, relayed }`: the targets, and all that clients sent. */
async function tunnel(t, { port }) {
  const server = http.createServer().on("connect", (request, client) => {
    proxy.asked.push(request.url);
    const far = net.connect(port, "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client
        .on("data", (bytes) => (proxy.relayed += bytes))
        .pipe(far)
        .pipe(client);
    });
    far.on("error", () => client.destroy());
    client.on("close", () => far.destroy());
  });
  const proxy = await listen(t, server);
  return Object.assign(proxy, { url: `http://${proxy.address}`, asked: [], relayed: "" });
}

test("a World whose manifest names its hosts, behind a proxy", async (t) => {
  const openssl = need(t, "openssl");
  if (!openssl) return;
  const known = certificate(t, openssl, ["api.named.invalid", "a.wild.invalid", "b.c.wild.invalid"]);
  const [web, near] = [await webServer(t, https.createServer(known)), await webServer(t)];
  const [proxy, plainProxy] = [await tunnel(t, web), await webServer(t)];
  const bot = await Bot.prepare(t, { files: { "plugins/probe.wasm": probe(MANIFEST) } });
  Object.assign(bot.env, { HTTPS_PROXY: proxy.url, HTTP_PROXY: plainProxy.url, SSL_CERT_FILE: known.file });
  await bot.start();
  await bot.mount("probe", { secrets: { key: KEY } });
  const get = (url, ...secrets) => ({ op: "http", url, secrets });

  await t.test("sends HTTPS through a tunnel, in which the proxy cannot read its secret", async () => {
    assert.equal((await bot.act("probe", get("https://api.named.invalid/page", "key"))).body, "hello");

    const { url, headers } = web.requests.at(-1);
    assert.deepEqual([url, headers.host, headers["x-key"]], ["/page", "api.named.invalid", KEY]);
    assert.deepEqual(proxy.asked.splice(0), ["api.named.invalid:443"]);
    assert.ok(proxy.relayed.length > 0 && !proxy.relayed.includes(KEY));
  });

  await t.test("opens a WebSocket through a tunnel", async () => {
    const step = { op: "websocket", url: "wss://a.wild.invalid/live", script: [{ send: "hi" }, "receive"] };

    assert.match((await bot.act("probe", step))[0], /Text\("hi"\)/);
    assert.deepEqual(proxy.asked.splice(0), ["a.wild.invalid:443"]);
  });

  await t.test("reaches any depth and port below a wildcard", async () => {
    assert.equal((await bot.act("probe", get("https://B.C.wild.invalid:8443"))).body, "hello");

    assert.deepEqual(proxy.asked.splice(0), ["b.c.wild.invalid:8443"]);
  });

  await t.test("has no tunnel asked for to any other name or port, even by a redirect", async () => {
    const others = [
      "wild.invalid:443",
      "notwild.invalid:443",
      "a.wild.invalid.else.invalid:443",
      "named.invalid:443",
      "sub.api.named.invalid:443",
      "api.named.invalid:8443",
    ];
    for (const other of others) {
      for (const url of [`https://${other}`, `https://api.named.invalid/redirect?to=https://${other}`]) {
        assert.equal(await bot.refusal("probe", get(url)), `Denied("${other} is not in its \`network\` grant")`);
      }
    }

    assert.deepEqual(
      proxy.asked.splice(0).filter((target) => target !== "api.named.invalid:443"),
      [],
    );
  });

  await t.test("checks the certificate at the tunnel's far end", async () => {
    const before = web.requests.length;

    assert.match(await bot.refusal("probe", get("https://other.wild.invalid")), /^Unavailable.*certificate/);
    assert.equal(web.requests.length, before);
  });

  await t.test("cannot send its secret through the proxy in the clear", async () => {
    await bot.act("probe", get("http://plain.named.invalid/open"));

    assert.match(await bot.refusal("probe", get("http://plain.named.invalid/", "key")), /^Denied/);
    await incident(bot, "probe", "denial", /only over TLS/);
    assert.equal(plainProxy.requests.splice(0).length, 1);
  });

  await t.test("reaches `localhost` directly, and by that name alone", async () => {
    assert.equal((await bot.act("probe", get(`http://localhost:${near.port}`))).body, "hello");

    assert.match(await bot.refusal("probe", get(near.url)), /^Denied/);
    assert.deepEqual([near.requests.length, plainProxy.requests.length], [1, 0]);
  });
});
