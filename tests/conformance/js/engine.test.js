// What the JavaScript SDK supplies beyond the common contract, in the real engine: web globals, stacks, files and more.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import test from "node:test";
import WebSocket from "ws";
import { until } from "../../support/host.js";
import { listen, webServer } from "../../support/peers.js";
import { GuestBot, guest, listed } from "../guests.js";

const PROJECT = path.join(import.meta.dirname, "engine");

function lineOf(text) {
  const lines = fs.readFileSync(path.join(PROJECT, "src/index.ts"), "utf8").split("\n");
  return `src/index.ts:${lines.findIndex((line) => line.includes(text)) + 1}`;
}

test("the JavaScript engine", async (t) => {
  const [wasm, bot, web] = [guest("js-engine"), await GuestBot.start(t), await webServer(t)];
  const echo = await listen(
    t,
    net.createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)),
  );
  bot.write("plugins/engine.wasm", wasm);
  await listed(bot, wasm);
  await bot.mount("engine", { config: { web: web.address, echo: echo.address } });
  const probe = async (name) => JSON.parse(await bot.answers(name, {}, "engine")).saw;
  const logged = (pattern) => until(`a line like ${pattern}`, () => new RegExp(pattern).test(bot.output));

  await t.test("can be previewed although its prompt needs a required setting", async () => {
    const { code, stderr } = await bot.cli(["plugin", "check", bot.path("plugins/engine.wasm")]);

    assert.equal(code, 0, stderr);
  });

  await t.test("has the web's globals", async () => {
    assert.deepEqual(await probe("globals"), {
      url: "https://xn--bcher-kva.example/%C3%A9?a=1+2&b=%26",
      text: "🌍",
      base64: ["6Q==", "é"],
      clone: 5,
      response: [
        [
          ["content-type", "application/json"],
          ["x-one", "1"],
        ],
        '{"a":1}',
        { a: 1 },
        "TypeError",
      ],
      form: "a=1+2&b=%26",
      abort: "why",
    });
    await logged(String.raw`INFO.*loaded early \{ at: \[ 1 \] \}`);
  });

  await t.test("refuses a locale or a zone, and says what to use in place of a global that it lacks", async () => {
    assert.deepEqual(await probe("locales"), [...Array(10).fill("RangeError"), "none"]);
    assert.match(await bot.refuses("zone", {}, "engine"), /Intl.*not defined.*clock\.toLocal/);
    assert.match(await bot.refuses("variable", {}, "engine"), /process.*settings and secrets/);
    await logged(`clock\\.toLocal[^]{0,200}${lineOf("new Intl")}`);
  });

  await t.test("runs microtasks and timers in order", async () => {
    assert.deepEqual(await probe("order"), ["microtask", "its promise", "second timer", "late", "tick", "tick"]);
  });

  await t.test("gives each instance its own random numbers", async () => {
    const [number, uuid] = await probe("random");
    await bot.post("worlds/engine/restart");
    const again = await probe("random");

    assert.ok(number >= 0 && number < 1);
    assert.match(uuid, /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
    assert.ok(again[0] !== number && again[1] !== uuid);
  });

  await t.test("logs what nothing caught, with the author's line", async () => {
    assert.equal(await probe("strays"), "invalid");
    await bot.refuses("denied", {}, "engine");

    await logged(`nothing handled it: Error: lost in a task[^]{0,200}${lineOf("throw new Error(text)")}`);
    await logged("a microtask failed: SyntaxError");
    await logged("Error: lost in a timer");
    await logged(String.raw`PluginError \[denied\][^]{0,300}${lineOf('origin: "internal"')}`);
    assert.doesNotMatch(bot.output, /caught in time/);
  });

  await t.test("uses files in its folders", async () => {
    assert.deepEqual(await probe("files"), [["b"], 1_200_001, "é!", ["invalid", "not-found", "denied"], []]);
  });

  await t.test("streams a body, and an abort ends the request", async () => {
    assert.deepEqual(await probe("stream"), ["first piece", "AbortError", "TimeoutError"]);
    await until("the requests to close", () => web.requests.every(({ closed }) => closed));
  });

  await t.test("does not spend its connections on short bodies that are left unread", async () => {
    assert.equal(await probe("unread"), "hello");
  });

  await t.test("reads lines over TCP", async () => {
    assert.deepEqual(await probe("tcp"), ["TimeoutError", ["one", "世界", "last"]]);
  });

  await t.test("runs programs", async (t) => {
    if ((await bot.world("engine")).grants.some(({ id }) => id.endsWith(":unconfined")))
      return t.skip("needs bubblewrap or Landlock");
    assert.deepEqual(await probe("programs"), [
      { stdout: "世界", stderr: "", code: 0, exit: { type: "code", value: 0 } },
      "ping",
      [{ type: "exit", value: { type: "stopped" } }],
    ]);
  });

  await t.test("asks the operator, and observes a turn", async () => {
    const answer = probe("question");
    const { questions } = await bot.statusWhen("the question", (status) => status.questions.length > 0);
    await bot.post(`questions/${questions[0].id}`, { text: "that" });
    await bot.turn("hello");

    assert.deepEqual(await answer, { type: "answered", value: "that" });
    await until("the observations", async () => (await probe("observed")).includes("after-turn"));
  });

  await t.test("answers requests and WebSockets", async () => {
    const response = await fetch(`${bot.url}/hooks/main/engine/a?b=c`, { method: "POST", body: "世界" });
    assert.deepEqual([response.status, await response.json()], [202, ["POST", "http://localhost/a?b=c", "世界"]]);

    const socket = new WebSocket(`${bot.url}/hooks/main/engine/live`);
    await once(socket, "open");
    socket.send(Uint8Array.of(0, 255));
    assert.deepEqual(await once(socket, "message"), [Buffer.of(0, 255), true]);
    socket.close(1000);
    assert.equal((await once(socket, "close"))[0], 1000);
  });

  await t.test("serves a panel's files, calls and stream", async () => {
    const page = bot.url + (await bot.post("worlds/engine/panels/board")).url;
    const answer = await fetch(new URL("insula/invoke/add", page), { method: "POST", body: "[1]" });
    const socket = new WebSocket(new URL("insula/stream", page));

    assert.equal(String((await once(socket, "message"))[0]), "news of board");
    socket.close();
    assert.equal(await (await fetch(page)).text(), "board index.html");
    assert.deepEqual(await answer.json(), { method: "add", input: [1] });
  });

  await t.test("keeps nothing of finished calls and timers", async () => {
    const before = await probe("memory");
    for (let call = 0; call < 100; call++) await probe("random");

    assert.ok((await probe("memory")) - before < 4096);
  });

  bot.assertNoRestart();
});
