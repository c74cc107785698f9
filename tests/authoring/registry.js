// The distribution project's registry, on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { until } from "../support/host.js";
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
