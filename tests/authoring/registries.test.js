// What registries answer besides success: refusals, outages, indexes, endless bodies. And Docker's stored logins.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { buffer, text } from "node:stream/consumers";
import test from "node:test";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { serve } from "../support/model.js";
import { scratch } from "../support/peers.js";
import { plugin } from "../support/plugins.js";
import { digestOf } from "../support/versions.js";
import { saved } from "./author.js";

const DICE = plugin("dice");
const INDEX = "application/vnd.oci.image.index.v1+json";
const BASIC = `Basic ${btoa("author:stored-password")}`;

const problem = (response, status, code, message, headers) =>
  response.writeHead(status, headers).end(JSON.stringify({ errors: [{ code, message }] }));

/** Serves the dice as `dice:1.0`, unless `intercept(request, response)` is set and answers. Keeps the requests. */
async function registry(t) {
  const content = new Map();
  const keep = (value) => {
    const bytes = Buffer.isBuffer(value) ? value : Buffer.from(JSON.stringify(value));
    content.set(`sha256:${digestOf(bytes)}`, bytes);
    return { digest: `sha256:${digestOf(bytes)}`, size: bytes.length };
  };
  const tag = (name, { digest }) => content.set(name, content.get(digest));
  const image = (mediaType, bytes) => keep({ schemaVersion: 2, layers: [{ mediaType, ...keep(bytes) }] });
  const stand = { keep, tag, image, requests: [], dice: image("application/wasm", DICE) };
  tag("1.0", stand.dice);
  stand.url = await serve(t, async (request, response) => {
    stand.requests.push(request);
    if (await stand.intercept?.(request, response)) return;
    await buffer(request);
    if (request.method === "POST") return response.writeHead(202, { location: "/upload" }).end();
    if (request.method === "PUT") return response.writeHead(201).end();
    const found = content.get(request.url.split("/").at(-1));
    const isAccepted = !found?.includes(INDEX) || request.headers.accept.includes(INDEX);
    return found && isAccepted ? response.end(found) : problem(response, 404, "MANIFEST_UNKNOWN", "manifest unknown");
  });
  stand.address = new URL(stand.url).host;
  stand.name = `oci://${stand.address}/dice`;
  return stand;
}

/** Sends everyone to a token service, which gives the token that `decide(request)` names, or refuses. */
function requireToken(stand, decide, accepted) {
  stand.intercept = async (request, response) => {
    if (request.url.startsWith("/token")) {
      const token = await decide(request);
      return token ? response.end(JSON.stringify({ token })) : response.writeHead(401).end();
    }
    if (request.headers.authorization === `Bearer ${accepted}`) return false;
    const challenge = `Basic realm="a, b", Bearer realm="${stand.url}/token", service=stand, scope="dice:pull,push"`;
    await buffer(request);
    return problem(response, 401, "UNAUTHORIZED", "scope is too narrow", { "www-authenticate": challenge });
  };
}

function withDocker(t, config, env) {
  const host = new Host(t, { env });
  host.write(".docker/config.json", JSON.stringify(config));
  return host;
}

test("a refusal is explained, with the registry's own words", async (t) => {
  const [stand, host] = [await registry(t), new Host(t, { env: { INSULA_REGISTRY_PASSWORD: "right" } })];
  const push = ["plugin", "push", saved(t, "dice.wasm", DICE), `${stand.name}:1.0`, "--username", "author"];

  await fails(host, ["plugin", "add", `${stand.name}:2.0`], /with 2\.0 was not found.*manifest unknown/);

  stand.intercept = (_, response) => problem(response, 404, "NAME_UNKNOWN", "make it first\u001b[2J");
  assert.ok(!(await fails(host, push, /has no repository.*make it first/)).includes("\u001b"));

  requireToken(stand, () => "read-only", "read-write");
  await fails(host, push, /you are signed in, but may not push to .*scope is too narrow/);
});

test("a busy or failing registry is asked again, as late as it says and not for ever", async (t) => {
  const [stand, host] = [await registry(t), new Host(t)];
  const add = ["plugin", "add", `${stand.name}:1.0`];
  const refusing = (statuses, after) => {
    stand.requests.length = 0;
    stand.intercept = (_, response) =>
      statuses.length > 0 && problem(response, statuses.shift(), "TOOMANYREQUESTS", "slow", { "retry-after": after });
  };

  refusing([429, 503], "0");
  await works(host, add);

  refusing(Array(9).fill(502), new Date(0).toUTCString());
  await fails(host, add, /answered 502 Bad Gateway; try again later/);
  assert.equal(stand.requests.length, 4);

  refusing([429], "3600");
  await fails(host, add, /answered 429 .*try again later.*slow/);
  assert.equal(stand.requests.length, 1);
});

test("a tag may name an index", async (t) => {
  const [stand, host] = [await registry(t), new Host(t)];
  const index = (...manifests) => stand.keep({ schemaVersion: 2, mediaType: INDEX, manifests });
  const on = (os, architecture, entry) => ({ ...entry, platform: { os, architecture } });
  const linux = on("linux", "amd64", stand.image("application/vnd.oci.image.layer.v1.tar", Buffer.from("tar")));
  const module = on("wasip1", "wasm", stand.image("application/wasm", Buffer.from("a core module")));
  const all = index(linux, module, on("wasip2", "wasm", stand.dice));
  const tags = { all, nested: index(index(linux), index(stand.dice)), linux: index(linux) };
  for (const [name, entry] of Object.entries(tags)) stand.tag(name, entry);
  stand.tag("long", index(...Array(99).fill(index())));

  assert.ok((await works(host, ["plugin", "add", `${stand.name}:all`])).includes(`${stand.name}@${all.digest}`));
  await works(host, ["plugin", "add", `${stand.name}:nested`]);
  await fails(host, ["plugin", "add", `${stand.name}:linux`], /not a wasm artifact/);
  await fails(host, ["plugin", "add", `${stand.name}:long`], /among the first 16/);
});

test("no answer is read without a limit", async (t) => {
  const [stand, host] = [await registry(t), new Host(t)];
  const add = ["plugin", "add", `${stand.name}:1.0`];
  const endless = (response) => {
    const piece = Buffer.alloc(1 << 20, " ");
    response.on("drain", () => response.write(piece)).write(piece);
    return true;
  };

  stand.intercept = (_, response) => endless(response);
  await fails(host, add, /manifest.*limit is 4194304/);
  stand.intercept = (_, response) => endless(response.writeHead(400));
  await fails(host, add, /answered 400/);
  stand.intercept = ({ url }, response) =>
    url.includes("/blobs/") && endless(response.writeHead(200, { "content-length": 129 << 20 }));
  await fails(host, add, /the file.*limit is 134217728/);
  stand.intercept = ({ url }, response) =>
    url.startsWith("/token")
      ? endless(response)
      : response.writeHead(401, { "www-authenticate": `Bearer realm="${stand.url}/token"` }).end();
  await fails(host, add, /the token.*limit is 4194304/);
});

test("a login that Docker has stored", async (t) => {
  const stand = await registry(t);
  const [add, auth] = [["plugin", "add", `${stand.name}:1.0`], BASIC.split(" ")[1]];
  const push = ["plugin", "push", saved(t, "dice.wasm", DICE), `${stand.name}:1.0`];
  const sent = () => stand.requests.splice(0).flatMap(({ headers }) => headers.authorization ?? []);

  await t.test("is not sent to a registry that does not ask, nor to another one", async (t) => {
    await works(withDocker(t, { auths: { [stand.address]: { auth } } }), push);
    requireToken(stand, ({ headers }) => headers.authorization === BASIC && "good", "good");
    await fails(withDocker(t, { auths: { "127.0.0.1:1": { auth } } }), push, /wants you to sign in.*docker login/);

    assert.deepEqual(sent(), []);
  });

  await t.test("is used from its file, and gives way to --username", async (t) => {
    const host = withDocker(t, { auths: { [stand.address]: { auth } } }, { INSULA_REGISTRY_PASSWORD: "other" });

    await works(host, push);
    assert.ok(stand.requests.some(({ url }) => url === "/token?service=stand&scope=dice%3Apull%2Cpush"));
    await fails(host, [...push, "--username", "author"], /refused that --username/);
  });

  await t.test("is used from a credential helper, whose absence is named", async (t) => {
    const PATH = scratch(t);
    const answer = JSON.stringify({ Username: "author", Secret: "stored-password" });
    const script = `#!/bin/sh\nread -r server\n[ "$server" = ${stand.address} ] && echo '${answer}'\n`;
    fs.writeFileSync(path.join(PATH, "docker-credential-made-up"), script, { mode: 0o755 });

    await works(withDocker(t, { credsStore: "made-up" }, { PATH }), push);
    await fails(withDocker(t, { credsStore: "absent" }, { PATH }), push, /credential helper .* cannot be run/);
  });

  await t.test("may be an identity token", async (t) => {
    const wanted =
      "grant_type=refresh_token&refresh_token=a%26b&client_id=insula&service=stand&scope=dice%3Apull%2Cpush";
    requireToken(stand, async (request) => request.method === "POST" && (await text(request)) === wanted && "ok", "ok");

    await works(withDocker(t, { auths: { [stand.address]: { identitytoken: "a&b" } } }), push);
  });

  await t.test("never leaves this machine without TLS", async (t) => {
    // As the proxy, it stands for every other machine.
    const far = await registry(t);
    const auths = { [stand.address]: { auth }, "far.invalid": { auth } };
    const host = withDocker(t, { auths }, { HTTP_PROXY: far.url, INSULA_REGISTRY_PASSWORD: "stored-password" });
    const addFar = ["plugin", "add", "oci://far.invalid/dice:1.0", "--plain-http"];
    const asking = (challenge) => (request, response) =>
      request.headers.authorization !== BASIC && response.writeHead(401, { "www-authenticate": challenge }).end();

    stand.intercept = far.intercept = asking("Basic");
    await works(host, push);
    assert.equal(far.requests.length, 0);

    await fails(host, addFar, /never sent without TLS/);
    stand.intercept = asking('Bearer realm="http://far.invalid/token"');
    await fails(host, add, /never sent without TLS/);
    assert.ok(far.requests.every(({ headers }) => !headers.authorization));

    await works(host, [...addFar, "--username", "author"]);
  });

  await t.test("is named when it has lapsed, and keeps nobody from what is public", async (t) => {
    const host = withDocker(t, { auths: { [stand.address]: { auth } } });

    requireToken(stand, ({ headers }) => !headers.authorization && "anyone", "member");
    assert.doesNotMatch(await fails(host, push, /refused the login that Docker has stored/), /stored-password/);
    requireToken(stand, ({ headers }) => !headers.authorization && "anyone", "anyone");
    await works(host, add);
  });
});
