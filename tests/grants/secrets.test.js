// The host puts a secret where the manifest says and checks the ones that arrive. The plugin never has the value.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import test from "node:test";
import { WebSocket } from "ws";
import { calling } from "../support/bot.js";
import { GrantedBot } from "../support/granted.js";
import { until } from "../support/host.js";
import { listen, webServer } from "../support/peers.js";

const NAMES = ["header", "basic", "path", "frame", "line", "token", "signing"];
const SECRETS = Object.fromEntries(NAMES.map((name) => [name, `hush-${name}-value`]));
const ANY_SECRET = /hush-/;

const get = (url, ...secrets) => ({ op: "http", url, secrets });

async function lineServer(t) {
  const keep = (socket) => socket.on("data", (bytes) => (peer.heard += bytes));
  const peer = Object.assign(await listen(t, net.createServer(keep)), { heard: "" });
  return peer;
}

test("a World with secrets", async (t) => {
  const [home, other, lines, otherLines] = await Promise.all([
    webServer(t),
    webServer(t),
    lineServer(t),
    lineServer(t),
  ]);
  const rude = await listen(
    t,
    net.createServer((socket) => socket.once("data", (bytes) => socket.end(bytes))),
  );
  const trusted = [home, lines, rude].map(({ address }) => address);
  const config = { hosts: [...trusted, other.address, otherLines.address], trusted, user: "ada" };
  const bot = await GrantedBot.start(
    t,
    { keeper: { config, secrets: SECRETS }, twin: { config } },
    { env: { INSULA_LOG: "debug,cranelift_codegen=warn,wasmtime=warn" }, hostSettings: 'hooks_listen = "127.0.0.1:0"' },
  );
  const frame = (peer, value) => ({
    op: "websocket",
    url: `ws://${peer.address}`,
    secrets: ["frame"],
    script: [{ send: JSON.stringify(value), withSecrets: true }],
  });
  const line = ({ port }, ...script) => ({ op: "tcp", host: "127.0.0.1", port, secrets: ["line"], script });

  await t.test("has one put in a header, over its own", async () => {
    await bot.act("keeper", { ...get(home.url, "header"), headers: { authorization: "mine" } });
    assert.equal(home.requests.at(-1).headers.authorization, `Bearer ${SECRETS.header}`);

    await bot.act("keeper", get(home.url, "basic"));
    assert.equal(home.requests.at(-1).headers.authorization, `Basic ${btoa(`ada:${SECRETS.basic}`)}`);

    await bot.act("keeper", { op: "websocket", url: `ws://${home.address}`, secrets: ["header"], inHandshake: true });
    assert.equal(home.requests.at(-1).headers.authorization, `Bearer ${SECRETS.header}`);

    await bot.act("keeper", get(home.url));
    assert.equal(home.requests.at(-1).headers.authorization, undefined);
  });

  await t.test("has one put before the path, and is told the address without it", async () => {
    const { url } = await bot.act("keeper", get(`${home.url}/../updates?a=1`, "path"));

    assert.equal(home.requests.at(-1).url, `/bot${SECRETS.path}/updates?a=1`);
    assert.equal(url, `${home.url}/updates?a=1`);
  });

  await t.test("has one put in a frame that matches, and in no other", async () => {
    for (const value of [
      { op: 3, d: { token: "" } },
      { op: 2, d: {} },
    ]) {
      await bot.denied("keeper", frame(home, value), /no place in that frame/);
    }
    await bot.act("keeper", frame(home, { op: 2, d: { token: "", shard: 1 } }));

    await until("the frame", () => home.frames.length > 0);
    assert.deepEqual(
      home.frames.map((text) => JSON.parse(text)),
      [{ op: 2, d: { token: SECRETS.frame, shard: 1 } }],
    );
  });

  await t.test("has one sent as a whole line, and never within one", async () => {
    await bot.denied("keeper", line(lines, { send: "SAY " }, "secret"), /line is unfinished/);
    await until("the unfinished line", () => lines.heard && lines.open.size === 0);
    assert.equal(lines.heard, "SAY ");

    await bot.act("keeper", line(lines, { send: "HELLO\r\n" }, "secret"));
    await until("the secret's line", () => lines.heard.includes("PASS") && lines.open.size === 0);
    assert.equal(lines.heard, `SAY HELLO\r\nPASS ${SECRETS.line}\r\n`);
  });

  await t.test("cannot send one to another granted server", async () => {
    const steps = [
      get(other.url, "header"),
      get(other.url, "path"),
      frame(other, { op: 2, d: { token: "" } }),
      line(otherLines, "secret"),
    ];
    for (const step of steps) await bot.denied("keeper", step, new RegExp(`${step.secrets[0]}. is not approved`));

    assert.doesNotMatch(JSON.stringify([other.requests, other.frames, otherLines.heard]), ANY_SECRET);
  });

  await t.test("cannot send one to anyone by way of `public` in a setting", async () => {
    await bot.grant("keeper", { ...config, trusted: ["public"] });
    const before = other.requests.length;

    await bot.denied("keeper", get(other.url, "basic"), /basic. is not approved/);
    assert.equal(other.requests.length, before);
    await bot.grant("keeper", config);
  });

  await t.test("cannot have one put in another kind of place", async () => {
    for (const name of ["line", "frame", "token"]) await bot.denied("keeper", get(home.url, name), /is not approved/);
    await bot.denied("keeper", { ...line(lines, "secret"), secrets: ["header"] }, /is not approved/);
  });

  await t.test("keeps one through a redirect within its origin, and not beyond", async () => {
    await bot.act("keeper", get(`${home.url}/redirect?to=/near`, "header"));
    assert.equal(home.requests.at(-1).url, "/near");
    assert.equal(home.requests.at(-1).headers.authorization, `Bearer ${SECRETS.header}`);

    await bot.act("keeper", get(`${home.url}/redirect?to=${other.url}/far`, "header", "path"));
    assert.equal(other.requests.at(-1).url, "/far");
    assert.doesNotMatch(JSON.stringify(other.requests), ANY_SECRET);
  });

  await t.test("gets none back in a header or an error", async () => {
    const reflected = async (name) => (await bot.act("keeper", get(`${home.url}/reflect`, name))).headers["x-seen"];

    assert.equal(await reflected("header"), "[secret] /reflect");
    assert.equal(await reflected("basic"), "[secret] /reflect");
    assert.equal(await reflected("path"), "undefined [secret]/reflect");
    const error = await bot.refusal("keeper", get(`http://${rude.address}/`, "path", "header"));
    assert.match(error, /^Unavailable/);
    assert.doesNotMatch(error, ANY_SECRET);
  });

  await t.test("cannot read one", async () => {
    for (const name of NAMES) await bot.denied("keeper", { op: "reveal", name }, new RegExp(name));
  });

  await t.test("shares none with another mount of the same plugin", async () => {
    const before = home.requests.length;

    assert.equal(await bot.act("twin", { op: "secret-is-set", name: "header" }), false);
    assert.match(await bot.refusal("twin", get(home.url, "header")), /^NotFound/);
    assert.equal(home.requests.length, before);
  });

  const hooks = await until("the address for hooks", () =>
    bot.output.match(/http:\/\/127\.0\.0\.1:\d+(?=\/hooks)/g)?.find((url) => url !== bot.url),
  );
  const sign = (body, key = SECRETS.signing) => `sha256=${createHmac("sha256", key).update(body).digest("hex")}`;
  const post = (body, signature, mount = "keeper") =>
    fetch(`${hooks}/hooks/main/${mount}`, {
      method: "POST",
      body,
      headers: signature ? { "x-signature": signature } : {},
    });

  await t.test("gets a signed request without its signature", async () => {
    const body = JSON.stringify({ op: "echo", value: "signed" });

    const { headers, done } = await (await post(body, sign(body))).json();

    assert.equal(done, "signed");
    assert.equal(headers["x-signature"], undefined);
  });

  await t.test("gets no request whose signature is missing or wrong", async () => {
    const body = JSON.stringify({ op: "note", text: "forged" });
    const wrong = [
      undefined,
      "sha256=",
      sign(`${body} `),
      sign(body, "another key"),
      sign(body).slice(0, -2),
      sign(body).slice(7),
    ];

    for (const signature of wrong) assert.equal((await post(body, signature)).status, 401, signature);
    for (const key of [SECRETS.signing, ""]) assert.equal((await post(body, sign(body, key), "twin")).status, 401);
    assert.ok(!(await bot.notes("keeper")).includes("forged"));
  });

  await t.test("accepts a WebSocket only with its token, and closes it on a restart", async () => {
    const open = (token) =>
      new WebSocket(`${hooks}/hooks/main/keeper/live`, { headers: { authorization: `Bearer ${token}` } });
    await assert.rejects(once(open("wrong"), "open"), /401/);

    const socket = open(SECRETS.token);
    await once(socket, "open");
    socket.send("hi");
    assert.equal(
      String(await once(socket, "message", { signal: AbortSignal.timeout(30_000) }).then(([text]) => text)),
      "echo: hi",
    );

    await bot.post("worlds/keeper/restart");
    await until("the socket to close", () => socket.readyState === WebSocket.CLOSED);
  });

  await t.test("has a listener for hooks that serves no console, and that it cannot reach itself", async () => {
    const headers = { authorization: `Bearer ${bot.token}` };
    for (const route of ["/", "/api/v1/host", "/api/v1/bots/main"]) {
      assert.equal((await fetch(hooks + route, { headers })).status, 404, route);
      assert.equal((await fetch(bot.url + route, { headers })).status, 200, route);
    }

    await bot.grant("twin", { hosts: [hooks] });
    await bot.denied("twin", get(`${hooks}/hooks/main/keeper`), /own API/);
  });

  await t.test("leaves none in the log, in the API's answers or with the model", async () => {
    await bot.turn("fetch it", calling("keeper_act", get(`${home.url}/model/reflect`, "header", "path")));
    assert.equal(home.requests.at(-1).url, `/bot${SECRETS.path}/model/reflect`);

    const ofTheBot = ["", "/worlds/keeper", "/worlds/keeper/page", "/events", "/transcript", "/tool-log", "/prefix"];
    for (const route of ["/host", "/secrets", "/plugins", ...ofTheBot.map((route) => `/bots/main${route}`)]) {
      assert.doesNotMatch(JSON.stringify(await bot.api("GET", route)), ANY_SECRET, route);
    }
    assert.doesNotMatch(JSON.stringify(bot.requests) + bot.read("bots/main/bot.toml"), ANY_SECRET);
    assert.deepEqual(
      bot.output.split("\n").filter((text) => ANY_SECRET.test(text)),
      [],
    );
  });
});
