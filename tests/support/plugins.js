// The plugins that `tests/run` builds, and copies of them with another manifest.

import fs from "node:fs";
import path from "node:path";
import { shareCode } from "./cache.js";
import { CACHE, ROOT } from "./host.js";

const SECTION = "insula-manifest";

/** `dice`, `probe_world`, `probe_persona`, or a bundled one. */
export function plugin(name) {
  const directory = process.env.INSULA_PLUGINS ?? path.join(ROOT, "target/guests/wasm32-wasip2/plugin");
  return fs.readFileSync(path.join(directory, `${name}.wasm`));
}

function leb128(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...leb128(number >>> 7)];
}

/** Renames the manifest that the SDK put in, and appends this text as the manifest. */
export function withManifest(wasm, toml, { uncompiled = false } = {}) {
  const copy = Buffer.from(wasm);
  copy.write("former-manifest", copy.indexOf(`${SECTION}api = `));
  const body = Buffer.concat([Buffer.from([SECTION.length]), Buffer.from(SECTION + toml)]);
  const whole = Buffer.concat([copy, Buffer.from([0, ...leb128(body.length)]), body]);
  if (!uncompiled) shareCode(CACHE, wasm, whole);
  return whole;
}

/** The least that a World's manifest says. */
export function manifest(id, api = 1) {
  return `api = ${api}\nkind = "world"\nversion = "1.0.0"\nid = "${id}"\n`;
}

/** The texts must have one length, or the file would no longer be wasm. */
export function patched(wasm, from, to) {
  return Buffer.from(wasm.toString("latin1").replaceAll(from, to), "latin1");
}

/** The probe World, with more lines for its manifest, such as `grants = { history = true }`. */
export function probe(more = "", id = "probe") {
  return withManifest(plugin("probe_world"), `${manifest(id)}settings = { type = "object" }\n${more}`);
}
