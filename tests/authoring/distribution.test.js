// `plugin add` and `plugin push`, with files, a web server and a real OCI registry.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { Bot } from "../support/bot.js";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { serve } from "../support/model.js";
import { need } from "../support/needs.js";
import { scratch } from "../support/peers.js";
import { plugin } from "../support/plugins.js";
import { digestOf, firstVersion, serving, WORLD } from "../support/versions.js";
import { saved } from "./author.js";
import { ACCOUNT, requireTokens, startRegistry } from "./registry.js";

const DICE = plugin("dice");
const MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json";

/** The digest of each file in a home's plugins directory, leftovers included, but not the notes on where each came from. */
function installed(host) {
  const names = fs.existsSync(host.path("plugins")) ? fs.readdirSync(host.path("plugins")) : [];
  const files = names.filter((name) => !name.endsWith(".source"));
  return Object.fromEntries(files.map((name) => [name, digestOf(fs.readFileSync(host.path("plugins", name)))]));
}

/** Adds to a home of its own, in which no host runs, and gives what is there afterwards. */
async function added(test, words, env) {
  const host = new Host(test, { env });
  await works(host, ["plugin", "add", ...words]);
  return installed(host);
}

async function refused(test, words, reason, env) {
  const host = new Host(test, { env });
  await fails(host, ["plugin", "add", ...words], reason);
  assert.deepEqual(installed(host), {});
}

test("a file is added under its plugin's id, and can be mounted at once", async (t) => {
  const host = await Host.start(t);

  await works(host, ["plugin", "add", saved(t, "download (1).wasm", DICE)]);

  assert.deepEqual(installed(host), { "dice.wasm": digestOf(DICE) });
  await works(host, ["world", "mount", "dice"]);
  assert.match(await works(host, ["world", "call", "dice", "roll"]), /Rolled 1d6/);
});

test("a file takes the place of a mounted plugin only with --replace, and then upgrades it", async (t) => {
  const host = await Bot.start(t, firstVersion());
  const add = ["plugin", "add", saved(t, "newer.wasm", WORLD.second)];

  await fails(host, add, /--replace/);
  assert.equal(installed(host)["probe.wasm"], digestOf(WORLD.first));

  await works(host, [...add, "--replace"]);
  await serving(host, "probe", WORLD.second);
});

test("a file that is no plugin, is not there, or claims a bundled id is refused", async (t) => {
  await refused(t, [saved(t, "page.wasm", "<html>Not found</html>")], /not a WebAssembly file/);
  await refused(t, [saved(t, "cut.wasm", DICE.subarray(0, DICE.length >> 1))], /cut short/);
  await refused(t, [path.join(scratch(t), "absent.wasm")], /absent\.wasm/);
  await refused(t, [saved(t, "webhook.wasm", plugin("webhook"))], /bundled/);
});

test("a URL is added only with the right checksum", async (t) => {
  const url = await serve(t, (request, response) => {
    if (request.url === "/latest") return response.writeHead(302, { location: "/dice.wasm" }).end();
    return request.url === "/dice.wasm" ? response.end(DICE) : response.writeHead(404).end();
  });
  const sum = digestOf(DICE);

  assert.deepEqual(await added(t, [`${url}/latest`, "--sha256", sum]), { "dice.wasm": sum });
  await refused(t, [`${url}/dice.wasm`], /--sha256/);
  await refused(t, [`${url}/dice.wasm`, "--sha256", digestOf("another file")], new RegExp(sum));
  await refused(t, [`${url}/gone.wasm`, "--sha256", sum], /404/);
});

test("a registry", async (t) => {
  const program = need(t, "docker-registry");
  if (!program) return;
  const { address, storage } = await startRegistry(t, program);
  const [author, repository] = [new Host(t), `oci://${address}/games/dice`];
  const get = (route) => fetch(`http://${address}/v2/games/dice/${route}`, { headers: { accept: MANIFEST_TYPE } });
  const printed = await works(author, ["plugin", "push", saved(t, "dice.wasm", DICE), `${repository}:1.0`]);
  const pinned = (await get("manifests/1.0")).headers.get("docker-content-digest");

  await t.test("gets an artifact in the CNCF's layout for wasm", async () => {
    const manifest = await (await get("manifests/1.0")).json();
    const config = await (await get(`blobs/${manifest.config.digest}`)).json();
    const digest = `sha256:${digestOf(DICE)}`;

    assert.deepEqual([manifest.schemaVersion, manifest.mediaType], [2, MANIFEST_TYPE]);
    assert.equal(manifest.config.mediaType, "application/vnd.wasm.config.v0+json");
    assert.deepEqual(
      manifest.layers.map((layer) => [layer.mediaType, layer.digest, layer.size]),
      [["application/wasm", digest, DICE.length]],
    );
    assert.deepEqual([config.architecture, config.os, config.layerDigests], ["wasm", "wasip2", [digest]]);
    assert.ok(config.component.exports.includes("insula:plugin/plugin@1.1.0"), JSON.stringify(config));
    assert.ok(config.component.imports.some((name) => name.startsWith("wasi:random/")));
    assert.ok(printed.includes(pinned), printed);
  });

  await t.test("gives it back by tag, and keeps which digest that was", async (subtest) => {
    const host = new Host(subtest);

    assert.ok((await works(host, ["plugin", "add", `${repository}:1.0`])).includes(pinned));

    assert.deepEqual(installed(host), { "dice.wasm": digestOf(DICE) });
    const { plugins } = JSON.parse(await works(host, ["plugin", "list", "--json"]));
    assert.equal(plugins.find(({ id }) => id === "dice").source, `${repository}@${pinned}`);
  });

  await t.test("gives it back by digest after the tag has moved", async (subtest) => {
    await works(author, ["plugin", "push", saved(subtest, "probe.wasm", WORLD.first), `${repository}:1.0`]);

    assert.deepEqual(await added(subtest, [`${repository}@${pinned}`]), { "dice.wasm": digestOf(DICE) });
    assert.deepEqual(await added(subtest, [`${repository}:1.0`]), { "probe.wasm": digestOf(WORLD.first) });
  });

  await t.test("gets no file that is not a plugin, and an unknown tag is named", async (subtest) => {
    const file = saved(subtest, "notes.wasm", "notes");

    await fails(author, ["plugin", "push", file, `${repository}:notes`], /not a WebAssembly file/);

    await refused(subtest, [`${repository}:notes`], /notes/);
  });

  await t.test("is not believed when its stored bytes have changed", async (subtest) => {
    const blob = (hex) => path.join(storage, "docker/registry/v2/blobs/sha256", hex.slice(0, 2), hex, "data");
    const change = (hex, from, to) =>
      fs.writeFileSync(blob(hex), fs.readFileSync(blob(hex), "latin1").replace(from, to), "latin1");

    change(digestOf(DICE), "Rolls dice.", "Rolls rice.");
    await refused(subtest, [`${repository}@${pinned}`], /digest|SHA-256|checksum/i);

    change(pinned.replace("sha256:", ""), new RegExp(digestOf(DICE), "g"), digestOf(WORLD.first));
    change(pinned.replace("sha256:", ""), String(DICE.length), String(WORLD.first.length));
    await refused(subtest, [`${repository}@${pinned}`], /digest|SHA-256|checksum/i);
  });
});

test("a registry with a password takes and gives a plugin only with it", async (t) => {
  const program = need(t, "docker-registry");
  if (!program) return;
  const reference = `oci://${(await startRegistry(t, program, { locked: true })).address}/dice:1.0`;
  const [file, login] = [saved(t, "dice.wasm", DICE), ["--username", ACCOUNT.username]];
  const [right, wrong] = [ACCOUNT.password, "guess-again"].map((password) => ({ INSULA_REGISTRY_PASSWORD: password }));

  await fails(new Host(t), ["plugin", "push", file, reference], /--username/);
  const refusal = await fails(new Host(t, { env: wrong }), ["plugin", "push", file, reference, ...login], /password/i);
  assert.doesNotMatch(refusal, /guess-again/);
  await works(new Host(t, { env: right }), ["plugin", "push", file, reference, ...login]);

  await refused(t, [reference], /--username/);
  assert.deepEqual(await added(t, [reference, ...login], right), { "dice.wasm": digestOf(DICE) });
});

test("a registry with tokens", async (t) => {
  const program = need(t, "docker-registry");
  if (!program) return;
  const gate = await requireTokens(t, (await startRegistry(t, program)).address);
  const [reference, login] = [`oci://${gate.address}/dice:1.0`, ["--username", ACCOUNT.username]];
  const [right, wrong] = [ACCOUNT.password, "guess-again"].map((password) => ({ INSULA_REGISTRY_PASSWORD: password }));
  const push = ["plugin", "push", saved(t, "dice.wasm", DICE), reference];

  await t.test("takes a plugin only with the password, and gives it to anyone", async (subtest) => {
    await fails(new Host(subtest), push, /wants you to sign in/);
    await fails(new Host(subtest, { env: wrong }), [...push, ...login], /refused that --username and password/);
    await works(new Host(subtest, { env: right }), [...push, ...login]);

    assert.deepEqual(await added(subtest, [reference]), { "dice.wasm": digestOf(DICE) });
  });

  await t.test("shares neither token nor password with the server that keeps its files", async (subtest) => {
    const credentials = [];
    gate.storage = await serve(subtest, (request, response) => {
      credentials.push(request.headers.authorization);
      response.writeHead(401, { "www-authenticate": `Bearer realm="${gate.storage}/token"` }).end();
    });

    await refused(subtest, [reference, ...login], /another server/, right);

    assert.deepEqual(credentials, [undefined]);
  });

  await t.test("does not blame the password when its token service is down", async (subtest) => {
    gate.outage = 503;

    await refused(subtest, [reference, ...login], /token service answered 503/, right);
  });
});
