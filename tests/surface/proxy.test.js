// The console behind a real nginx: with nothing but `proxy_pass`, and as the docs set it up.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { test } from "node:test";
import { Bot } from "../support/bot.js";
import { ROOT, until } from "../support/host.js";
import { need } from "../support/needs.js";

const NAME = "bots.example.org";
// Debian keeps nginx where only root's PATH looks.
process.env.PATH += `${path.delimiter}/usr/sbin`;

/** Runs nginx with a `server` block for port 443, and gives a function that sends it a request. */
async function proxy(t, bot, server) {
  const [nginx, openssl] = [need(t, "nginx"), need(t, "openssl")];
  if (!nginx || !openssl) return undefined;
  const directory = fs.mkdtempSync(bot.path("nginx-"));
  const socketPath = path.join(directory, "socket");
  const [key, certificate] = ["key.pem", "certificate.pem"].map((name) => path.join(directory, name));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${NAME}`.split(" ");
  execFileSync(openssl, [...request, "-keyout", key, "-out", certificate], { stdio: "ignore" });
  const local = server
    .replace("listen 443", `listen unix:${socketPath}`)
    .replace(/ssl_certificate .*/, `ssl_certificate ${certificate};`)
    .replace(/ssl_certificate_key .*/, `ssl_certificate_key ${key};`)
    .replaceAll("http://127.0.0.1:7788", bot.url);
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const main = "daemon off; master_process off; pid pid; events {}";
  fs.writeFileSync(`${directory}/nginx.conf`, `${main} http { access_log off; ${scratch.join(" ")}\n${local} }`);
  const child = spawn(nginx, ["-p", directory, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  t.after(() => child.kill("SIGKILL"));

  const send = async (method, route, headers = {}, body = undefined) => {
    const trust = { ca: fs.readFileSync(certificate), servername: NAME, agent: false, socketPath };
    const options = { method, headers: { host: NAME, origin: `https://${NAME}`, ...headers }, ...trust };
    const sent = https.request(`https://localhost${route}`, options).on("error", () => {});
    const [response] = await once(sent.end(body && JSON.stringify(body)), "response");
    t.after(() => response.destroy());
    return response.on("error", () => {}).setEncoding("utf8");
  };
  await until("nginx to listen", () => send("GET", "/healthz").catch(() => assert.equal(child.exitCode, null)));
  return send;
}

const STOCK = `server {
  listen 443 ssl;
  ssl_certificate ;
  ssl_certificate_key ;
  location / { proxy_pass http://127.0.0.1:7788; }
}`;
const DOCUMENTED = /```nginx\n([^`]+)```/.exec(fs.readFileSync(path.join(ROOT, "docs/proxy.md"), "utf8"))[1];

test("the console behind nginx with TLS", async (t) => {
  const bot = await Bot.prepare(t);
  bot.write("insula.toml", `allowed_hosts = ["${NAME}"]\n${bot.read("insula.toml")}`);
  await bot.start();

  for (const [name, server] of Object.entries({ "a stock proxy_pass": STOCK, "the example": DOCUMENTED })) {
    await t.test(`${name} gives a Secure cookie, and passes on each piece as it comes`, async (t) => {
      const send = await proxy(t, bot, server);
      if (!send) return;
      const [setCookie] = (await send("POST", "/api/v1/session", {}, { token: bot.token })).headers["set-cookie"];
      assert.match(setCookie, /; Secure/);
      const [cookie] = setCookie.split(";");

      let heard = "";
      send("GET", "/api/v1/bots/main/stream", { cookie }).then((stream) =>
        stream.on("data", (more) => (heard += more)),
      );
      await until("the stream to begin", () => heard.includes("changed"));
      let release;
      bot.answer(async (_, stream) => {
        stream.text("The first piece");
        await new Promise((resolve) => (release = resolve));
      });
      assert.ok((await send("POST", "/api/v1/bots/main/chat", { cookie }, { text: "Hello" })).statusCode < 300);
      await until("the first piece, before the model has ended", () => heard.includes("The first piece"));
      release();
      await bot.rest();
    });
  }

  await t.test("the example takes a body that nginx would refuse by default", async (t) => {
    const send = await proxy(t, bot, DOCUMENTED);
    if (!send) return;
    const headers = { authorization: `Bearer ${bot.token}` };
    const answer = await send("POST", "/api/v1/bots/main/chat", headers, { text: "x".repeat(2 << 20) });
    assert.equal(answer.headers["content-type"], "application/problem+json");
  });
});
