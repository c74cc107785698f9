// An MCP server by `npx`, as its README gives it, from a registry on loopback.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { serve } from "../support/model.js";
import { need } from "../support/needs.js";
import { scratch } from "../support/peers.js";
import { ToolBot } from "../worlds/support/tool-bot.js";
import { plant, SYSTEMS, variablesOf } from "./support/systems.js";

const MANIFEST = { name: "notes-server", version: "1.0.0", bin: { "notes-server": "server.js" } };
const SERVER = `#!/usr/bin/env node
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "notes" } }),
  "tools/list": () => ({ tools: [{ name: "note", inputSchema: { type: "object" } }] }),
  "tools/call": () => (require("fs").writeFileSync("note.txt", "noted"), { content: [{ type: "text", text: "Done" }] }),
};
require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method](params) }));
});`;

async function registry(t) {
  const source = scratch(t);
  plant(source, { "package/package.json": JSON.stringify(MANIFEST), "package/server.js": SERVER });
  const packed = execFileSync("tar", ["-czf", "-", "-C", source, "package"]);
  const url = await serve(t, (request, response) => {
    const version = { ...MANIFEST, dist: { tarball: new URL("/packed.tgz", url).href } };
    const listing = { name: MANIFEST.name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } };
    const body = { "/notes-server": JSON.stringify(listing), "/packed.tgz": packed }[request.url];
    response.writeHead(body ? 200 : 404).end(body);
  });
  return new URL("/", url).href;
}

for (const name of ["Debian 12 with bubblewrap", "Ubuntu 24.04 as installed"]) {
  test(`an MCP server by npx, on ${name}`, async (t) => {
    const variables = need(t, "npx") && variablesOf(t, SYSTEMS[name]);
    if (!variables) return;
    const env = { ...variables, PATH: process.env.PATH, NPM_CONFIG_REGISTRY: await registry(t) };
    const config = { command: "npx", arguments: ["-y", "notes-server"] };
    const bot = await ToolBot.start(t, { name: "mcp", config }, { env });

    await t.test("starts at the first try", async () => {
      await bot.lamp("online", /notes/);
      assert.doesNotMatch(bot.output, /the server ended/);
    });

    await t.test("has its folder to itself", async () => {
      const folder = scratch(t);
      await bot.remount({ folder });
      await until("its tool", async () => (await bot.tools()).mcp_note);
      await bot.works("mcp_note");
      assert.deepEqual(fs.readdirSync(folder), ["note.txt"]);
    });

    await t.test("is not called running while it is dead, and says what to give it", async () => {
      const script = path.join(scratch(t), "server.js");
      fs.writeFileSync(script, SERVER);
      await bot.remount({ command: "node", arguments: [script] });
      await bot.lamp("error", /`program_reads`/);

      const status = await works(bot, ["status"]);
      assert.match(status, /mcp \(failing\)\n.*the server ended with the status 1/);
    });
  });
}
