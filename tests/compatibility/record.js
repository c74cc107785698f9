// Records the release that INSULA_BIN is, in a directory named after its version. See docs/compatibility.md.
//
//   INSULA_BIN=target/release/insula node tests/compatibility/record.js [--witness FILE]
//
// `--witness` takes that build of the witness.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { parseArgs } from "node:util";
import { works } from "../support/expect.js";
import { Host, ROOT } from "../support/host.js";
import { scratch } from "../support/peers.js";
import { recordHome } from "./recording/home.js";
import { buildWitness, packed } from "./recording/witness.js";
import { bundledPlugins } from "./support/bundled.js";
import { readCommands } from "./support/commands.js";
import { Release } from "./support/releases.js";
import { Tour } from "./support/tour.js";
import { functionsOf, parseWit, witSource } from "./support/wit.js";

const { values: options } = parseArgs({ options: { witness: { type: "string" } } });

/** One line for each member, which keeps the files short and still lets them be searched. */
function save(release, name, value) {
  const line = ([key, member]) => `${JSON.stringify(key)}: ${JSON.stringify(member)}`;
  const text = Array.isArray(value)
    ? JSON.stringify(value, null, 1)
    : `{\n${Object.entries(value).map(line).join(",\n")}\n}`;
  release.write(name, `${text}\n`);
}

function assertPortable(release, name) {
  const content = release.read(name);
  const traces = [ROOT, `${os.homedir()}/`, `${os.tmpdir()}/`, "/registry/src/"].filter((trace) =>
    content.includes(trace),
  );
  assert.deepEqual(traces, [], `${name} names this machine`);
}

async function recordWitness(t, release, component, wit) {
  const plugins = scratch(t);
  for (const kind of ["world", "persona"])
    fs.writeFileSync(path.join(plugins, `${kind}.wasm`), await packed(t, component, kind));
  release.pack("plugins.tar.br", plugins);
  const tour = await Tour.start(t, release);
  await tour.run();
  const lines = await tour.lines();
  const unseen = functionsOf(wit).filter((name) => !lines.some((line) => line.startsWith(`${name}: `)));
  assert.deepEqual(unseen, [], "the witness must call every import, and have every export called");
  save(release, "witness.json", lines);
}

async function record(t, release, host) {
  const wit = parseWit(witSource(path.join(ROOT, "wit")));
  release.write("wit.json", `${JSON.stringify(wit, null, 1)}\n`);
  release.write("openapi.json", await works(host, ["openapi"]));
  save(release, "commands.json", await readCommands());
  save(release, "bundled.json", await bundledPlugins(host));
  execFileSync("cargo", ["test", "--locked", "-p", "insula-sdk", "--test", "public", "--", "--ignored"], { cwd: ROOT });

  const component = path.resolve(options.witness ?? buildWitness());
  await recordWitness(t, release, component, wit);
  // The id of a grant to run programs differs between systems, and a folder would be one of this machine's.
  const portable = (version) => (manifest) =>
    manifest.replace(/^(process|folders)\b.*\n/gm, "").replace("1.0.0", version);
  const versions = [
    await packed(t, component, "world", portable("1.0.0")),
    await packed(t, component, "world", portable("1.1.0")),
  ];
  save(release, "answers.json", await recordHome(t, release, versions));
  for (const name of fs.readdirSync(release.path())) assertPortable(release, name);
}

test("recording a release", async (t) => {
  const host = await Host.start(t);
  const release = new Release((await host.api("GET", "/host")).version);
  assert.ok(!fs.existsSync(release.path()), `${release.version} has been recorded, and a recording never changes`);
  fs.mkdirSync(release.path());
  await record(t, release, host).catch((why) => {
    fs.rmSync(release.path(), { recursive: true });
    throw why;
  });
});
