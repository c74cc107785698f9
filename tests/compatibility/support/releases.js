// The releases that have been recorded, each in a directory named after its version.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { brotliCompressSync, brotliDecompressSync, constants, gunzipSync } from "node:zlib";
import { ROOT } from "../../support/host.js";

export const HERE = path.join(ROOT, "tests/compatibility");

export class Release {
  constructor(version) {
    this.version = version;
  }

  path(name = "") {
    return path.join(HERE, this.version, name);
  }

  /** Gives a file's content, decompressed if its name says so. */
  read(name) {
    const unpack = { ".br": brotliDecompressSync, ".gz": gunzipSync }[path.extname(name)] ?? ((bytes) => bytes);
    return unpack(fs.readFileSync(this.path(name)));
  }

  write(name, content) {
    fs.writeFileSync(this.path(name), content);
  }

  /** With Brotli, whose window is wide enough to store the copies of one plugin once. */
  pack(name, directory) {
    const plain = ["--owner=0", "--group=0", "--numeric-owner", "--sort=name"];
    const words = ["--create", ...plain, "--exclude=./cache", "--exclude=./address", "--file=-", "-C", directory, "."];
    const params = { [constants.BROTLI_PARAM_LGWIN]: constants.BROTLI_MAX_WINDOW_BITS };
    this.write(name, brotliCompressSync(execFileSync("tar", words, { maxBuffer: 64 << 20 }), { params }));
  }

  unpack(name, directory) {
    fs.mkdirSync(directory, { recursive: true });
    execFileSync("tar", ["--extract", "--no-same-owner", "--file=-", "-C", directory], { input: this.read(name) });
  }

  json(name) {
    return JSON.parse(this.read(name));
  }
}

export function releases() {
  const versions = fs.readdirSync(HERE).filter((name) => /^\d+\.\d+\.\d+$/.test(name));
  assert.notEqual(versions.length, 0, "no release has been recorded");
  return versions.map((version) => new Release(version));
}
