import assert from "node:assert/strict";
import { test } from "node:test";
import { isProblem } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { bare } from "../support/wire.js";

test("the door", async (t) => {
  const host = await Host.start(t);
  const authorization = `Bearer ${host.token}`;
  const bots = (headers) => bare(host, "GET", "/api/v1/bots", headers);
  const signIn = (token) => bare(host, "POST", "/api/v1/session", {}, JSON.stringify({ token }));

  await t.test("refuses every route but sign-in without the token", async () => {
    const { paths } = await host.api("GET", "/openapi.json");
    const routes = Object.entries({ ...paths, "/openapi.json": { get: {} } }).filter(([route]) => route !== "/session");
    assert.ok(routes.length > 40);
    for (const [route, methods] of routes) {
      for (const method of Object.keys(methods)) {
        const answer = await bare(host, method, `/api/v1${route.replace(/\{\w+\}/g, "main")}`);
        isProblem(answer, 401, /token/);
        assert.equal(answer.headers.get("www-authenticate"), "Bearer");
      }
    }
  });

  await t.test("takes only the whole token, and not from the address", async () => {
    assert.equal((await bots({ authorization })).status, 200);
    for (const wrong of ["Bearer ", authorization.slice(0, -1), `${authorization}0`, `Basic ${host.token}`]) {
      isProblem(await bots({ authorization: wrong }), 401);
    }
    isProblem(await bare(host, "GET", `/api/v1/bots?token=${host.token}`), 401);
  });

  await t.test("trades the token for a cookie that scripts and other sites cannot use", async () => {
    const cookie = (await signIn(host.token)).headers.get("set-cookie");
    assert.match(cookie, /HttpOnly/);
    assert.match(cookie, /SameSite=Strict/);
    assert.ok(!cookie.includes(host.token));
    const [session] = cookie.split(";");
    assert.equal((await bots({ cookie: session })).status, 200);
    isProblem(await bots({ cookie: `${session}0` }), 401);
  });

  await t.test("refuses a name that is not its own, until `allowed_hosts` has it", async () => {
    const named = { authorization, host: "bots.example" };
    isProblem(await bots(named), 403, /allowed_hosts/);
    isProblem(await bare(host, "GET", "/", named), 403);
    assert.equal((await bots({ authorization, host: "localhost" })).status, 200);
    host.write("insula.toml", 'allowed_hosts = ["bots.example"]\n');
    await until("the name to be allowed", async () => (await bots(named)).status === 200);
  });

  await t.test("refuses a request from another site, even with the token", async () => {
    const pause = (origin) => bare(host, "POST", "/api/v1/bots/main/pause", { authorization, origin });
    for (const origin of ["https://elsewhere.example", "null", "http://127.0.0.1", `${host.url}.example`]) {
      isProblem(await pause(origin), 403, /other sites/);
    }
    assert.equal((await host.status()).paused, false);
    assert.equal((await pause(host.url)).body.paused, true);
  });

  await t.test("serves the console under a policy that allows only its own files", async () => {
    const { headers } = await bare(host, "GET", "/");
    assert.match(headers.get("content-security-policy"), /default-src 'self'.*frame-ancestors 'none'/);
    assert.doesNotMatch(headers.get("content-security-policy"), /unsafe/);
    assert.equal(headers.get("x-content-type-options"), "nosniff");
  });

  await t.test("answers a mistake with a problem document that names it", async () => {
    const mistakes = [
      ["GET", "/nothing", undefined, 404, /openapi\.json/],
      ["DELETE", "/plugins", undefined, 405, /method/],
      ["GET", "/session", undefined, 405, /method/],
      ["GET", "/bots/mian", undefined, 404, /did you mean "main"/],
      ["POST", "/bots/main/chat", '{"text": ', 400, /JSON/],
      ["POST", "/bots/main/chat", { txet: "Hi" }, 400, /txet/],
      ["POST", "/bots/main/chat", { text: " " }, 400, /empty/],
      ["GET", "/bots/main/events?fromCursor=first", undefined, 400, /fromCursor/],
      ["GET", "/bots/main/events?fromTs=yesterday", undefined, 400, /yesterday/],
      ["PUT", "/bots/..%2Foutside", {}, 400, /letter/],
    ];
    for (const [method, route, body, status, detail] of mistakes) {
      isProblem(await host.request(method, route, body), status, detail);
    }
  });

  await t.test("has limits on pages, lines and sign-in bodies", async () => {
    isProblem(await host.request("GET", "/bots/main/events?limit=1001"), 400, /1000/);
    isProblem(await host.request("POST", "/bots/main/chat", { text: "x".repeat(2 << 20) }), 413, /limit/);
    isProblem(await signIn("x".repeat(5000)), 413);
  });

  await t.test("takes the right token after any number of wrong ones", async () => {
    for (let tries = 0; tries < 12; tries++) isProblem(await signIn("mistyped"), 401, /not the token/);
    assert.equal((await signIn(host.token)).status, 204);
    assert.equal((await bots({ authorization })).status, 200);
  });
});
