// Against servers that the protocol's own project publishes.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { seenFromOutside } from "../programs/support/processes.js";
import { until } from "../support/host.js";
import { serve } from "../support/model.js";
import { scratch } from "../support/peers.js";
import { results } from "../support/requests.js";
import { inTurn } from "./support/in-turn.js";
import { statelessListener } from "./support/mcp-stateless.js";
import { ToolBot } from "./support/tool-bot.js";

const file = (name) => fileURLToPath(new URL(name, import.meta.url));
const REFERENCE = file("../node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const node = (...words) => ({ command: process.execPath, arguments: words });
const KEY = "key-for-the-server";

async function referenceOverHttp(t, port = 0, transport = "streamableHttp") {
  const options = { env: { PORT: String(port) }, stdio: "ignore", execArgv: [] };
  const child = fork(file("support/mcp-reference.js"), [transport], options);
  t.after(() => child.kill("SIGKILL"));
  const [bound] = await once(child, "message");
  return { child, port: bound, url: `http://127.0.0.1:${bound}/${transport === "sse" ? "sse" : "mcp"}` };
}

/** A bot with the World, and what a test does with it. */
async function start(t) {
  const bot = await inTurn(() => ToolBot.start(t, { name: "mcp", config: {} }));
  await bot.mount("mcp", { limits: { programReads: [file("..")] } });
  const offered = (name) => until(`the tool ${name}`, async () => (await bot.tools())[name]);
  const connect = async (config, server, secrets) => {
    await bot.remount(config, secrets);
    await bot.lamp("online", server);
  };
  /** Has the model call a tool, and stops the turn once `isUnderWay` says so. */
  const interrupt = async (name, args, isUnderWay) => {
    bot.answer({ calls: [[name, args]] });
    await bot.tell("Take your time.");
    await until("the call to be under way", isUnderWay);
    await bot.post("stop");
    await bot.rest();
  };

  const servesTheReferenceTools = async () => {
    await offered("mcp_echo");
    const request = await bot.turn("Add.", { calls: [["mcp_get-sum", { a: 2, b: 40 }]] });
    assert.match(results(request, "mcp_get-sum").at(-1), /42/);
    const echoes = ["一\n二", "b", "c".repeat(5000)].map(async (message) =>
      assert.ok((await bot.works("mcp_echo", { message })).endsWith(message)),
    );
    await Promise.all(echoes);
    await bot.fails("mcp_get-sum", { a: "two" }, /number/);
    assert.match(await bot.works("mcp_get-resource-links", { count: 1 }), /\[Link to demo:/);
    assert.match(await bot.works("mcp_get-resource-reference"), /\[Resource demo:.*\]\n./);

    const [image, ...others] = await bot.filesFrom("mcp_get-tiny-image");
    assert.deepEqual([image.mime, String(image.bytes.subarray(1, 4)), others], ["image/png", "PNG", []]);
    assert.deepEqual((await bot.tools()).mcp_echo.tags, ["read"]);
    await bot.badge(/Left out/, /simulate-research-query.*task/);
    await bot.badge(/Protocol/, /2025-11-25/);
  };

  const speaksTheStatelessRevision = async () => {
    await bot.badge(/Protocol/, /2026-07-28/);
    await offered("mcp_greet");
    for (const city of ["Oslo", "北京", " padded "])
      assert.equal(await bot.works("mcp_greet", { city }), `hello ${city}`);

    assert.equal((await bot.tools()).mcp_late, undefined);
    await bot.works("mcp_grow");
    await offered("mcp_late");
    assert.equal(await bot.works("mcp_late"), "here");

    await interrupt("mcp_wait", {}, async () => (await bot.works("mcp_waiting")) === "1");
    await until("the server to stop its work", async () => (await bot.works("mcp_waiting")) === "0");
    await bot.assertSound();
  };

  return { bot, offered, connect, servesTheReferenceTools, speaksTheStatelessRevision };
}

async function overHttp(t) {
  const { bot, connect, servesTheReferenceTools, speaksTheStatelessRevision } = await start(t);

  await t.test("is offline until it has one server", async () => {
    await bot.lamp("offline", /`url` or `command`/);
    await bot.assertChinese();
  });

  await t.test("serves them over HTTP, and comes back after the server has been down", async (t) => {
    const { url, port, child } = await referenceOverHttp(t);
    await connect({ url }, /everything/);
    await servesTheReferenceTools();
    const before = [bot.requests.length, Object.keys(await bot.tools())];

    child.kill("SIGKILL");
    await bot.lamp("error");
    await bot.fails("mcp_echo", { message: "anyone" }, /connection to the server failed: Connection refused/);
    assert.deepEqual([bot.requests.length, Object.keys(await bot.tools())], before);
    await referenceOverHttp(t, port);
    await bot.lamp("online");
    assert.match(await bot.works("mcp_echo", { message: "again" }), /again/);
  });

  await t.test("serves them over the transport with one stream, and notices its end", async (t) => {
    const { url, child } = await referenceOverHttp(t, 0, "sse");
    await connect({ url }, /everything/);
    await servesTheReferenceTools();

    child.kill("SIGKILL");
    await bot.lamp("error");
    await bot.fails("mcp_echo", { message: "anyone" }, /server is down/);
  });

  await t.test("speaks the stateless revision over HTTP", async (t) => {
    await connect({ url: await serve(t, statelessListener()) }, /stateless/);
    await speaksTheStatelessRevision();
  });
}

async function overStdio(t) {
  const { bot, offered, connect, servesTheReferenceTools, speaksTheStatelessRevision } = await start(t);

  await t.test("serves the reference server's tools over stdio", async () => {
    await connect({ ...node(REFERENCE, "stdio"), environment: { MODE: "plain" } }, /everything/);
    await servesTheReferenceTools();
    assert.equal(JSON.parse(await bot.works("mcp_get-env")).MODE, "plain");
  });

  await t.test("speaks the stateless revision over stdio", async () => {
    await connect(node(file("support/mcp-stateless.js"), "stdio"), /stateless/);
    await speaksTheStatelessRevision();
  });

  await t.test("lets a program write and connect only where its settings say", async (t) => {
    const [target, url] = [path.join(scratch(t), "file"), await serve(t, (_, response) => response.end())];
    const trying = node(
      "-e",
      `const tried = (work) => work.then(() => "yes", () => "no");
      Promise.all([fs.promises.writeFile(${JSON.stringify(target)}, ""), fetch("${url}")].map(tried))
        .then(([write, connect]) => { console.error("write", write, "connect", connect); process.exit(1) })`,
    );
    await bot.remount(trying);
    await bot.lamp("error", /write no connect no/);
    await bot.remount({ ...trying, folder: path.dirname(target), network: true });
    await bot.lamp("error", /write yes connect yes/);
  });

  await t.test("has the host put a key into the variable that the operator names", async () => {
    await bot.remount(node(REFERENCE), { key: KEY });
    await bot.lamp("error", /`key_name`/);
    await connect({ ...node(REFERENCE), key_name: "SERVICE_KEY", tools: ["get-env", "absent"] }, /everything/);
    await offered("mcp_get-env");

    // Only the key itself is masked, so the server has it.
    assert.equal(JSON.parse(await bot.works("mcp_get-env")).SERVICE_KEY, "[masked]");
    assert.deepEqual(Object.keys(await bot.tools()), ["mcp_get-env"]);
    await bot.badge(/Left out/, /"absent": the server has no such tool/);
    assert.ok((await bot.get("worlds/mcp")).grants.every(({ id }) => !id.endsWith(":read")));
  });
}

async function failingPrograms(t) {
  const { bot, offered, connect } = await start(t);

  await t.test("passes over stray output, and starts a program again that has died", async () => {
    const folder = scratch(t);
    const wrapper = `console.log("Welcome!"); require("fs").writeFileSync("pid", String(process.pid));
      process.argv[2] = "stdio"; import(${JSON.stringify(file("support/mcp-stateless.js"))})`;
    await connect({ ...node("-e", wrapper), folder }, /stateless/);
    await bot.badge(/Not a message/, /Welcome!/);
    await offered("mcp_wait");
    const pid = path.join(folder, "pid");
    const [first] = seenFromOutside([fs.readFileSync(pid, "utf8")], folder);
    const waiting = bot.fails("mcp_wait", {}, /signal 9/);
    await until("the call to be under way", async () => (await bot.works("mcp_waiting")) === "1");

    fs.rmSync(pid);
    process.kill(first, "SIGKILL");
    await waiting;
    await until("another process", () => fs.existsSync(pid));
    await bot.lamp("online");
    assert.equal(await bot.works("mcp_greet", { city: "Rome" }), "hello Rome");
  });

  await t.test("lets a program that ignores the end of its input tidy up", async () => {
    const folder = scratch(t);
    const wrapper = `setInterval(() => {}, 1000);
      process.on("SIGTERM", () => { require("fs").writeFileSync("tidied", ""); process.exit() });
      process.argv[2] = "stdio"; import(${JSON.stringify(file("support/mcp-stateless.js"))})`;
    await connect({ ...node("-e", wrapper), folder }, /stateless/);
    await bot.press("reconnect");
    await until("its last act", () => fs.existsSync(path.join(folder, "tidied")));
  });

  await t.test("says why a program does not serve", async () => {
    await bot.remount(node("-e", "console.error('no licence'); process.exit(3)"));
    await bot.lamp("error", /status 3, after writing "no licence"/);
    assert.deepEqual(await bot.tools(), {});
    await bot.remount({ command: "/no/such/program" });
    await bot.lamp("error", /could not be started/);
    await bot.remount({ ...node(), url: await serve(t, () => {}) });
    await bot.lamp("error", /not both/);
  });
}

// Side by side, because each spends much of its time waiting for a server to end or to come back.
describe("the mcp World", { concurrency: true }, () => {
  test("over HTTP", overHttp);
  test("over stdio", overStdio);
  test("with programs that fail", failingPrograms);
});
