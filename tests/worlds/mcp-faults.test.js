// What the published servers cannot be made to do.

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

  await t.test("mends schemas that providers refuse, and leaves out only the unusable tools", async () => {
    const either = { oneOf: [{ properties: { a: { type: "string" } } }, { properties: { b: { type: "number" } } }] };
    const listed = [
      ...[tool("act"), tool("act"), tool("either", { inputSchema: either }), tool("list", { inputSchema: [] }), 7],
      tool("huge", { inputSchema: { description: "x".repeat(70_000) } }),
      tool("marked", { inputSchema: { properties: { n: { type: "number", "x-mcp-header": "N" } } } }),
    ];
    const tools = await announce([listed], "mcp_either");

    assert.deepEqual(Object.keys(tools), ["mcp_act", "mcp_either"]);
    assert.deepEqual(tools.mcp_act.parameters, { type: "object", properties: {} });
    const properties = { a: { type: "string" }, b: { type: "number" } };
    assert.deepEqual(tools.mcp_either.parameters, { type: "object", properties });
    for (const why of [/"act".*taken/, /"list".*object/, /"huge".*64 KiB/, /"marked".*x-mcp-header/])
      await bot.badge(/Left out/, why);

    const many = Array.from({ length: 256 }, (_, index) => tool(`t${index}`));
    assert.equal(Object.keys(await announce([[tool("act"), ...many]], "mcp_t0")).length, 256);
    await bot.badge(/Left out/, /"t255".*256 tools/);
    await announce([[tool("act"), tool("few")]], "mcp_few");
  });

  await t.test("answers the server's own requests", async () => {
    server.send({ id: "p", method: "ping" });
    server.send({ id: "s", method: "sampling/createMessage", params: {} });
    const reply = (id) => until("a reply", () => server.seen.find(({ message }) => message?.id === id)?.message);

    assert.deepEqual([(await reply("p")).result, (await reply("s")).error.code], [{}, -32601]);
  });

  await t.test("words each kind of result", async () => {
    const odd = [{ type: "image", mimeType: "image/png", data: "%%%" }, { type: "hologram" }];
    assert.match(await answering(() => ({ content: odd })), /not valid base64.*\n.*unknown type "hologram"/);
    assert.equal(await answering(() => ({ content: [], structuredContent: { n: 1 } })), '{"n":1}');
    assert.match(await answering(() => ({})), /empty/);
    assert.match(await answering(() => saying("字".repeat(30_000))), /^字{20000}\n\[Cut at character 20000 of 30000/);
    await failing(() => ({ ...saying("no such file"), isError: true }), /no such file/);
  });

  await t.test("keeps structured content unless the text repeats it", async () => {
    const both = (structuredContent, ...texts) =>
      answering(() => ({ content: texts.map((text) => ({ type: "text", text })), structuredContent }));
    const boats = { boats: ["Tern", "Gull"] };

    assert.equal(await both(boats, "2 boats."), `2 boats.\n${JSON.stringify(boats)}`);
    assert.equal(await both(boats, ""), JSON.stringify(boats));
    assert.equal(await both({ n: 1, m: 2 }, '{ "m": 2, "n": 1 }'), '{ "m": 2, "n": 1 }');
    assert.equal(await both({ result: "calm" }, "calm"), "calm");
    assert.equal(await both({ result: ["Tern", 7] }, "Tern", "7"), "Tern\n7");
  });

  await t.test("refuses an unknown type of result, and sends a state back only if it was given one", async () => {
    await failing(() => ({ resultType: "later" }), /unknown type "later"/);
    const answers = [{ resultType: "input_required", requestState: "r1" }, { resultType: "input_required" }];
    assert.equal(await answering(() => answers.shift() ?? { ...saying("done"), resultType: "complete" }), "done");

    const sent = server.messages("tools/call").slice(-3);
    assert.deepEqual(
      sent.map(({ params }) => params.requestState),
      [undefined, "r1", undefined],
    );
  });

  await t.test("follows an empty cursor, and stops where that only meant the end", async () => {
    const first = (name) => ({ tools: [tool("act"), tool(name)], nextCursor: "" });
    const refuse = ({ id }, response) =>
      void response.end(JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32602, message: "bad cursor" } }));
    for (const [name, next, more] of [
      ["paged", () => ({ tools: [tool("second")] }), ["mcp_second"]],
      ["again", () => first("again"), []],
      ["refused", refuse, []],
    ]) {
      server.instead["tools/list"] = (message, response) =>
        message.params.cursor === "" ? next(message, response) : first(name);
      assert.deepEqual(Object.keys(await announce([], `mcp_${name}`)), ["mcp_act", `mcp_${name}`, ...more]);
      assert.ok(!(await bot.page()).badges.some(({ label }) => label === "Left out"));
    }
    server.instead = {};
    await announce([[tool("act"), tool("few")]], "mcp_few");
  });

  await t.test("keeps its session through a failed list, and waits as long as it is asked to", async () => {
    const [session, asked] = [server.session, []];
    server.instead["tools/list"] = (_, response) => {
      if (asked.push(Date.now()) > 1) return { tools: server.pages[0] };
      response.writeHead(429, { "retry-after": "2" }).end("slow down");
    };
    server.send({ method: "notifications/tools/list_changed" });
    await bot.lamp("error", /429 and "slow down"/);
    assert.equal(await answering(() => saying("meanwhile")), "meanwhile");

    await bot.lamp("online");
    assert.ok(asked[1] - asked[0] >= 2000);
    assert.equal(server.session, session);
    server.instead = {};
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

  await t.test("takes up a stream that the server has ended early", async () => {
    const text = await answering(({ id }, response) => {
      FakeMcp.stream(response).end("id: e1\nretry: 10\ndata:\n\n");
      server.resume = (from, stream) =>
        stream.write(`data: {"jsonrpc": "2.0", "id": ${id},\rdata: "result": ${JSON.stringify(saying(from))}}\r\r`);
    });
    assert.equal(text, "e1");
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

  await t.test("opens a new session when the old one has expired, and the call runs once", async () => {
    let runs = 0;
    server.session++;
    assert.equal(await answering(() => saying(`run ${++runs}`)), "run 1");
  });

  await t.test("falls back to the handshake however the probe fails", async () => {
    const answer = (status, body) => (_, response) => void response.writeHead(status).end(body);
    const stranger = '{"jsonrpc": "2.0", "id": null, "error": {"code": -32601, "message": "unknown"}}';
    const [hangUp, silence] = [(_, response) => void response.destroy(), () => {}];
    for (const probe of [answer(500, "{}"), answer(401), answer(403), answer(200, stranger), hangUp, silence]) {
      const session = server.session;
      server.instead["server/discover"] = probe;
      await bot.press("reconnect");
      await bot.lamp("online");
      assert.equal(server.session, session + 1);
    }
    server.instead = {};
    await listening();
  });

  await t.test("takes up no stream in the stateless revision", async () => {
    server.instead = {
      "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }),
      "tools/list": () => ({ tools: server.pages[0] }),
      "tools/call": (_, response) => void FakeMcp.stream(response).end("id: e2\nretry: 10\ndata:\n\n"),
    };
    await bot.press("reconnect");
    await bot.badge(/Protocol/, /2026-07-28/);
    await bot.fails("mcp_act", {}, /the stream ended, so the outcome is unknown/);
    assert.ok(!server.seen.some(({ headers }) => headers["last-event-id"] === "e2"));

    server.instead = {};
    await bot.press("reconnect");
    await listening();
  });

  await t.test("says what a refusal of its token is about", async () => {
    const refusing = (status, challenge, body) => (_, response) =>
      void response.writeHead(status, { "www-authenticate": challenge }).end(body);
    await failing(refusing(401, `Bearer resource_metadata="${server.url}"`), /only OAuth sign-in/);
    await failing(refusing(403, 'Bearer error="insufficient_scope", scope="write"'), /write.*lacks a permission/);
    await failing(refusing(403, "", "Invalid Origin"), /403 and "Invalid Origin": it does not allow this/);
  });

  await t.test("shows a revoked token, keeps its tools through a restart, and reconnects when told", async () => {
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
