import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, isProblem, works } from "../support/expect.js";
import { Host } from "../support/host.js";

test("input that would have no effect is refused", async (t) => {
  const host = await Host.start(t);
  await host.say("Hello");
  const before = await host.events();

  // The router's own refusals are in host/console/src/tests. These need a bot that runs.
  await t.test("a misspelt filter or a body that is not taken, which changes nothing", async () => {
    isProblem(await host.request("DELETE", "/bots/main/events/current-run?befor=1"), 400, /"befor" is not known/);
    assert.deepEqual(await host.events(), before);
    isProblem(await host.request("POST", "/bots/main/pause", { minutes: 5 }), 400, /no body/);
    assert.equal((await host.status()).paused, false);
  });

  await t.test("a query for too much or for no time, as a bad request", async () => {
    isProblem(await host.request("GET", "/bots/main/events?limit=1001"), 400, /1000/);
    isProblem(await host.request("GET", "/bots/main/events/grep?keyword=a&context=51"), 400, /50/);
    isProblem(await host.request("GET", "/bots/main/events/around?cursor=1&before=5000"), 400, /999/);
    isProblem(await host.request("GET", "/bots/main/events?fromTs=yesterday"), 400, /yesterday/);
  });

  await t.test("a line that is empty or too long", async () => {
    isProblem(await host.request("POST", "/bots/main/chat", { text: " " }), 400, /empty/);
    isProblem(await host.request("POST", "/bots/main/chat", { text: "x".repeat(2 << 20) }), 413, /limit/);
  });

  await t.test("a flag that the command would not use", async () => {
    await fails(host, ["--bot", "other", "bot", "remove", "main"], /no --bot/);
    await fails(host, ["--json", "usage", "--csv"], /--csv/);
    assert.match(await works(host, ["bot", "list"]), /main/);
  });
});

test("with --json, a piped chat prints each reply on one line", async (t) => {
  const host = await Host.start(t);
  const lines = (await works(host, ["--json", "chat"], "Hello\nAgain\n")).trim().split("\n");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line).type),
    ["terminal.reply", "terminal.reply"],
  );
});
