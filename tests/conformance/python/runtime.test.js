// The parts of the Python SDK that the conformance guests leave out, in the real host.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import test from "node:test";
import WebSocket from "ws";
import { until } from "../../support/host.js";
import { listen, webServer } from "../../support/peers.js";
import { textOf } from "../../support/requests.js";
import { GuestBot, guest, listed } from "../guests.js";

const ID = "python-runtime";

test("a Python plugin in the sandbox", async (t) => {
  const wasm = guest(ID);
  const web = await webServer(t);
  const echo = await listen(
    t,
    net.createServer((socket) => socket.pipe(socket)),
  );
  const bot = await GuestBot.prepare(t, { timezone: "Europe/Berlin" });
  bot.env.PATH = process.env.PATH;
  bot.write("plugins/runtime.wasm", wasm);
  await bot.start();
  await listed(bot, wasm);
  await bot.mount(ID, { config: { hosts: [web.address, echo.address] }, secrets: { line: "hush" } });
  const text = (tool, args) => bot.answers(tool, args, ID);
  const json = async (tool, args) => JSON.parse(await text(tool, args));
  const logged = (pattern) => until(`a log line like ${pattern}`, () => pattern.test(bot.output));
  t.afterEach(() => bot.assertNoRestart());

  await t.test("has its dependencies and data, and can import inside a function", async () => {
    assert.deepEqual(await json("imports"), ["1,234,567", "imported late", 2, 3, "xn--bcher-kva"]);
    assert.match(await bot.prefix(), /Read at build time/);
  });

  await t.test("has all of asyncio's ways to wait", async () => {
    assert.deepEqual(await json("coordinate"), [0, 1, 2, "timed out"]);
  });

  await t.test("serves other calls beside a task that is always ready", async () => {
    let spun = false;
    const spinning = text("spin").then(() => (spun = true));
    await logged(/spinning/);
    for (let round = 0; round < 3; round++) await text("coordinate");
    assert.ok(!spun);
    await text("stop_spinning");
    await spinning;
  });

  await t.test("keeps neither handles nor timers that it is done with", async () => {
    // The host allows an instance 1,024 handles.
    t.diagnostic(`${await json("churn", { times: 1500 })} s`);
  });

  await t.test("survives whatever a tool does, and logs the author's line", async () => {
    for (const [how, pattern] of Object.entries({
      exit: /SystemExit: 3/,
      recurse: /RecursionError/,
      nest: /JSONDecodeError: Nested more than 200 deep/,
      type: /TypeError: prefix must be a str, not 5/,
      memory: /only a Persona may use `memory`/,
      socket: /connects through insula\.http/,
      absent: /KeyError: 'absent'/,
    })) {
      assert.match(await bot.refuses("misbehave", { how }, ID), pattern);
    }
    await logged(/File "runtime_guest\/language\.py", line \d+, in misbehave\n.*return \{"present": 1\}\[how\]/);
  });

  await t.test("keeps relative paths in its private folder, and has a zone that it loaded when built", async () => {
    const evaluate = (code) => text("evaluate", { code });

    await evaluate('with open("cache.json", "w") as file: file.write("kept")');
    assert.equal(await evaluate('result = open("/private/cache.json").read()'), "kept");
    assert.match(await evaluate("result = PROMPT"), /Read at build time/);
    assert.equal(await evaluate("result = str(datetime.fromtimestamp(0, TOKYO))"), "1970-01-01 09:00:00+09:00");
    assert.equal(await evaluate('result = {"boats": [2]}'), '{"boats": [2]}');
  });

  await t.test("names the way to do what its Python cannot", async () => {
    const open = (url) => `import urllib.request; urllib.request.urlopen("${url}")`;
    for (const [code, way] of [
      [open(web.url), /insula\.http/],
      [open(`https://${web.address}`), /insula\.http/],
      ['import http.client; http.client.HTTPSConnection("localhost")', /insula\.http/],
      [`import smtplib; smtplib.SMTP("127.0.0.1", ${echo.port})`, /insula\.tcp/],
      ["import ssl", /insula\.http/],
      ['open("/tmp/cache.json", "w")', /private_folder=True/],
      ['open("runtime_guest/prompt.md")', /at a module's top level/],
      ['import sqlite3; sqlite3.connect("/data/a.db")', /private_folder=True/],
      ["import pathlib; pathlib.Path.home()", /private_folder=True/],
      ['import os; os.environ["KEY"]', /settings or secrets/],
      ['import os; os.system("true")', /insula\.process/],
      ['import subprocess; subprocess.run(["true"])', /insula\.process/],
      ["import threading; threading.Thread(target=print).start()", /one thread/],
      ["import multiprocessing", /one thread/],
      ['import zoneinfo; zoneinfo.ZoneInfo("Europe/Oslo")', /insula\.clock.*tzdata/],
      ["import time; time.tzset()", /insula\.clock/],
      ['import locale; locale.setlocale(locale.LC_ALL, "de_DE.UTF-8")', /no data on locales/],
      ["import signal; signal.alarm(1)", /asyncio\.timeout/],
      ["import asyncio; asyncio.run(None)", /use `await`/],
      ["import lzma", /lacks that part/],
      ["input()", /insula\.ask/],
      ['try: import ssl\nexcept ImportError as why: raise ValueError("wrapped") from why', /wrapped.*insula\.http/],
    ]) {
      assert.match(await bot.refuses("evaluate", { code }, ID), way, code);
    }
    for (const code of ['open("/private/absent")', '{}["KEY"]'])
      assert.doesNotMatch(await bot.refuses("evaluate", { code }, ID), /Hint/);
    await logged(/FileNotFoundError.*\n *Hint: a running plugin has only its folders/);
  });

  await t.test("has the stack for the deepest JSON that it accepts", async () => {
    assert.equal(await text("nested", { depth: 200 }), "[".repeat(200) + "]".repeat(200));
  });

  await t.test("prints and logs once each, and mends text that is not Unicode", async () => {
    assert.equal(await text("speak", { text: "é" }), "\ufffd");
    await logged(/INFO.*printed é[^]*INFO.*guest: logged é/);
    assert.equal(bot.output.match(/logged é/g).length, 1);
  });

  await t.test("talks over TCP, and can close while a read is waiting", async () => {
    assert.deepEqual(await json("lines", { port: echo.port }), ["PASS hush\r\n", "é\n", "silence"]);
    await until("the connection to close", () => echo.open.size === 0);
  });

  await t.test("keeps a WebSocket usable after a call that waited on it was cancelled", async () => {
    const args = { url: `ws://${web.address}/` };
    await bot.refuses("listen", args, ID);
    web.client.send("after");
    assert.equal(await text("listen", args), "after");
  });

  await t.test("ends a response that it stops reading", async () => {
    assert.equal(await text("first_piece", { url: `${web.url}/unfinished` }), "first");
    await until("the response to be closed", () => web.requests.at(-1).closed);
  });

  await t.test("runs programs", async (t) => {
    if ((await bot.world(ID)).grants.some(({ id }) => id.endsWith(":unconfined"))) {
      return t.skip("needs bubblewrap or Landlock");
    }
    assert.deepEqual(await json("shell", { script: "cat; echo $X >&2; exit 3" }), ["fed", "é\n", 3]);
    assert.deepEqual(await json("shell", { script: "sleep 60", time_limit: 0.05 }), ["", "", null]);
  });

  await t.test("asks the operator", async () => {
    const answer = text("question", { text: "Which?" });
    const { questions } = await bot.statusWhen("the question", ({ questions }) => questions.length > 0);
    assert.deepEqual([questions[0].text, questions[0].options], ["Which?", ["red"]]);
    await bot.post(`questions/${questions[0].id}`, { text: "green" });
    assert.equal(await answer, "Answered(text='green')");
  });

  await t.test("has its folder, history, the bot's zone and the model", async () => {
    assert.deepEqual(await json("facts"), {
      folder: "kept",
      found: [{ n: 1 }, 1],
      times: ["2030-07-01T02:00:00+02:00", "2030-07-01T00:00:00+00:00"],
      model: [true, true, 0],
    });
  });

  await t.test("renders, projects, taps and observes", async () => {
    bot.answer({ text: "Looking.", calls: [["dice", {}]] });
    await text("postpone");
    const request = textOf(await bot.requestWith("The sum is 7."));
    assert.match(request, /The weather is clear\./);
    assert.match(request, /A note on a user message in main\./);
    const kinds = "AfterStep AfterTurn BeforeStep BeforeTurn CallBegan CallClosed Delivered RoundEnded Text ToolCall";
    await until("every kind of notice", async () => {
      const seen = await json("hooks_seen");
      return [...kinds.split(" "), "TurnEnded"].every((kind) => seen.includes(kind));
    });
  });

  await t.test("answers requests and WebSockets", async () => {
    const url = `${bot.url}/hooks/main/${ID}`;
    const response = await fetch(`${url}/a?q=b+c`, { method: "POST", headers: { "x-test": "1" }, body: '["é"]' });
    assert.deepEqual([response.status, await response.json()], [201, ["/a", { q: "b c" }, "1", ["é"]]]);

    const socket = new WebSocket(url.replace("http", "ws"));
    const [message, closed] = [once(socket, "message"), once(socket, "close")];
    await once(socket, "open");
    socket.send(Buffer.from([0, 255]));
    assert.deepEqual([await message, (await closed)[0]], [[Buffer.from([0, 255]), true], 1000]);
  });

  await t.test("has a page with actions", async () => {
    const { badges } = (
      await bot.request("GET", `/bots/main/worlds/${ID}/page`, undefined, { "accept-language": "zh" })
    ).body;
    assert.deepEqual(badges, [{ label: "Language", value: "zh", tone: "on" }]);
    assert.match(JSON.stringify(await bot.post(`worlds/${ID}/actions/add`, { a: 20, b: 22 })), /"42"/);
    assert.match(JSON.stringify(await bot.api("DELETE", `/bots/main/worlds/${ID}/storage/seen`)), /Forgotten/);
  });

  await t.test("serves a panel's files, calls and stream", async () => {
    const index = new URL((await bot.post(`worlds/${ID}/panels/board`)).url, bot.url);
    assert.equal(await (await fetch(index)).text(), "<p>board index.html");
    const answer = await fetch(new URL("insula/invoke/ping", index), { method: "POST", body: "[1]" });
    assert.deepEqual(await answer.json(), { ping: [1] });
    const socket = new WebSocket(new URL("insula/stream", index).href.replace("http", "ws"));
    assert.equal(String((await once(socket, "message"))[0]), "from board");
  });

  await t.test("draws other random numbers in each instance", async () => {
    const draws = [];
    for (let round = 0; round < 2; round++) {
      await bot.post(`worlds/${ID}/restart`);
      draws.push(await text("dice"));
    }
    assert.notEqual(draws[0], draws[1]);
  });
});
