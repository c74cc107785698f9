// What the published servers cannot be made to do, where it takes the real host.

import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../support/host.js";
import { toolNames } from "../support/requests.js";
import { FakeMcp, saying, tool } from "./support/mcp-fake.js";
import { ToolBot } from "./support/tool-bot.js";

const TOKEN = "token-for-the-server";

test("the mcp World with a server that misbehaves", async (t) => {
  const server = await FakeMcp.start(t);
  const bot = await ToolBot.start(t, { name: "mcp", config: { url: server.url }, secrets: { token: TOKEN } });
  const listening = async () => {
    await bot.lamp("online");
    await until("the tools and the stream", async () => server.isHeard && (await bot.tools()).mcp_act);
  };
  const announce = async (pages, awaited) => {
    server.pages = pages;
    server.send({ method: "notifications/tools/list_changed" });
    return until(`the tool ${awaited}`, async () => (await bot.tools())[awaited] && bot.tools());
  };
  const answering = (act) => {
    server.act = act;
    return bot.works("mcp_act");
  };
  const failing = (act, reason) => {
    server.act = act;
    return bot.fails("mcp_act", {}, reason);
  };
  await listening();

  await t.test("sends its token, the session and the agreed version, and passes on instructions", async () => {
    await bot.works("mcp_act");
    const { headers } = server.seen.findLast(({ message }) => message?.method === "tools/call");

    const sent = [headers.authorization, headers["mcp-session-id"], headers["mcp-protocol-version"]];
    assert.deepEqual(sent, [`Bearer ${TOKEN}`, "s1", "2025-06-18"]);
    assert.equal(server.messages("notifications/initialized").length, 1);
    assert.match(await bot.prefix(), /"Act gently."/);
  });

  await t.test("follows a changed list over its pages, under names that providers accept", async () => {
    const names = ["files.read", "files/read", "files_read", "读取", `${"long".repeat(30)}1`, `${"long".repeat(30)}2`];
    const tools = await announce([[tool("act")], names.map((name) => tool(name)), [tool("last")]], "mcp_last");
    server.act = ({ params }) => saying(params.name);

    const reached = await Promise.all(Object.keys(tools).map((name) => bot.works(name)));
    assert.deepEqual(reached.sort(), ["act", "last", ...names].sort());
    const shown = toolNames(await bot.turn("Look.")).filter((name) => name.startsWith("mcp_"));
    assert.deepEqual(shown.sort(), Object.keys(tools).sort());
    for (const name of shown) assert.match(name, /^[a-z][\w-]{0,55}$/);

    const fewer = Object.keys(await announce([[tool("act"), tool("files.read"), tool("new")]], "mcp_new"));
    assert.deepEqual(
      fewer.filter((name) => !shown.includes(name)),
      ["mcp_new"],
    );
    assert.equal(fewer.length, 3);
  });

  await t.test("has schemas that providers refuse mended by the host", async () => {
    const either = { oneOf: [{ properties: { a: { type: "string" } } }, { properties: { b: { type: "number" } } }] };
    const tools = await announce([[tool("act"), tool("either", { inputSchema: either })]], "mcp_either");

    assert.deepEqual(tools.mcp_act.parameters, { type: "object", properties: {} });
    const properties = { a: { type: "string" }, b: { type: "number" } };
    assert.deepEqual(tools.mcp_either.parameters, { type: "object", properties });
  });

  await t.test("fails a call whose answer is an error, garbage, too long or cut off, and goes on", async () => {
    const error = { code: -32602, message: "bad input" };
    const raw = (text) => (_, response) => void response.end(text);
    await failing(({ id }, response) => void response.end(JSON.stringify({ jsonrpc: "2.0", id, error })), /bad input/);
    await failing(raw("<html>"), /not an MCP answer/);
    await bot.badge(/Not a message/, /<html>/);
    await failing(raw(" ".repeat(17 << 20)), /longer than/);
    await failing(raw(`[${"0,".repeat(7_000_000)}0]`), /more than 500000 keys and values/);
    const calls = server.messages("tools/call").length;
    await failing((_, response) => void FakeMcp.stream(response).end("data: {"), /outcome is unknown/);

    assert.equal(server.messages("tools/call").length, calls + 1);
    assert.equal(await answering(() => saying("well")), "well");
  });

  await t.test("tells the server when the operator stops a call", async () => {
    let called;
    server.act = ({ id }) => void (called = id);
    bot.answer({ calls: [["mcp_act", {}]] });
    await bot.tell("Act.");
    await until("the call", () => called);
    await bot.post("stop");

    const { params } = await until("the cancellation", () => server.messages("notifications/cancelled")[0]);
    assert.equal(params.requestId, called);
    await bot.rest();
  });

  await t.test("shows a revoked token, keeps its tools through a restart, and reconnects when told", async () => {
    await announce([[tool("act"), tool("few")]], "mcp_few");
    server.status = 401;
    await bot.fails("mcp_act", {}, /401: check the secret `token`/);
    await bot.lamp("error", /401/);
    await bot.restart();
    await bot.lamp("error", /401/);
    assert.deepEqual(Object.keys(await bot.tools()), ["mcp_act", "mcp_few"]);

    server.status = undefined;
    await bot.press("reconnect");
    await listening();
    assert.ok(!JSON.stringify([bot.output, bot.requests, await bot.page()]).includes(TOKEN));
  });

  await t.test("notices a change that is not announced, and sends a key and further headers", async () => {
    const headers = { "X-Tenant": "harbour", Accept: "text/html" };
    await bot.remount(
      { refresh_seconds: 0.1, key_name: "X-Api-Key", instructions: false, headers },
      { key: "second-key" },
    );
    await until("the key", () => server.seen.at(-1).headers["x-api-key"] === "second-key");
    const sent = await until("the header", () => server.seen.find(({ headers }) => headers["x-tenant"] === "harbour"));
    assert.doesNotMatch(sent.headers.accept, /html/);
    await listening();
    server.pages = [[tool("quiet")]];

    await until("the new tool", async () => (await bot.tools()).mcp_quiet);
    assert.doesNotMatch(await bot.prefix(), /Act gently/);
    await bot.assertSound();
  });

  await t.test("ends its session when it is unmounted", async () => {
    await bot.api("DELETE", "/bots/main/worlds/mcp");
    const ended = server.seen.findLast(({ method }) => method === "DELETE");
    assert.equal(ended.headers["mcp-session-id"], `s${server.session}`);
  });
});
