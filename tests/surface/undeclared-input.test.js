import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, isProblem, works } from "../support/expect.js";
import { Host } from "../support/host.js";

test("input that would have no effect is refused", async (t) => {
  const host = await Host.start(t);
  await host.say("Hello");
  const before = await host.events();

  await t.test("a query parameter that the route does not declare, on every route", async () => {
    const { paths } = await host.api("GET", "/openapi.json");
    for (const [route, operations] of Object.entries(paths)) {
      for (const method of Object.keys(operations)) {
        const answer = await host.request(method.toUpperCase(), `${route.replaceAll(/{\w+}/g, "main")}?befor=1`);
        isProblem(answer, 400, /"befor" is not known/);
      }
    }
    isProblem(await host.request("GET", "/bots/main/events?sender=x"), 400, /takes .*senderKey/);
    assert.deepEqual(await host.events(), before);
  });

  await t.test("a body where the route takes none, an array for an object, and an unknown member", async () => {
    isProblem(await host.request("POST", "/bots/main/pause", { minutes: 5 }), 400, /no body/);
    assert.equal((await host.status()).paused, false);
    await host.api("POST", "/bots/main/resume", "{ }");
    isProblem(await host.request("POST", "/bots/main/chat", ["Hello"]), 400, /JSON object/);
    isProblem(await host.request("PUT", "/secrets/KEY", { value: "a", bot: "main" }), 400, /unknown field `bot`/);
  });

  await t.test("a query for too much, as a bad request", async () => {
    isProblem(await host.request("GET", "/bots/main/events/grep?keyword=a&context=51"), 400, /50/);
    isProblem(await host.request("GET", "/bots/main/events/around?cursor=1&before=5000"), 400, /999/);
  });

  await t.test("a flag that the command would not use", async () => {
    await fails(host, ["--listen", "127.0.0.1:1", "bot", "list"], /--listen is for `insula run`/);
    await fails(host, ["--bot", "other", "bot", "remove", "main"], /no --bot/);
    await fails(host, ["--bot", "main", "backup", host.path("all.tar.gz")], /no --bot/);
    for (const command of ["bot list", "provider list", "plugin list", "doctor", "completions bash", "openapi"]) {
      await fails(host, ["--bot", "main", ...command.split(" ")], /no --bot/);
    }
    await fails(host, ["--json", "usage", "--csv"], /--csv/);
    assert.match(await works(host, ["bot", "list"]), /main/);
  });

  await t.test("a setting of a bot that could never apply", async () => {
    const cases = [
      ['[budget]\ncurrency = "dollars, please"', /line 3: .*currency/],
      ['[worlds.terminal]\ntool_prefix = "a b"', /line 3: .*"a b" must be/],
      ['[persona]\ntools = { "memory write" = "deny" }', /line 3: .*"memory write" must be/],
    ];
    for (const [text, message] of cases) {
      host.write("bots/main/bot.toml", `provider = "offline"\n${text}\n`);
      await host.problem(message);
    }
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
