import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";

test("with no host running", async (t) => {
  const model = await ScriptedModel.start(t);
  const host = new Host(t);

  await t.test("commands that need one say how to start it", async () => {
    for (const words of [["status"], ["chat"], ["send", "Hello"], ["world", "list"], ["bot", "handoff"]]) {
      await fails(host, words, /no host is running.*`insula run`/);
    }
  });

  await t.test("a home can be set up before its first run", async () => {
    await works(host, ["provider", "add", "mock", "--base-url", `${model.url}/v1`, "--model", "scripted"]);
    await works(host, ["provider", "use", "mock"]);
    await works(host, ["secret", "set", "KEY", "value"]);
    await works(host, ["bot", "add", "scout"]);
    assert.match(await works(host, ["plugin", "list"]), /webhook/);
    await host.start();
    assert.equal((await host.status()).provider.name, "mock");
    assert.deepEqual((await host.api("GET", "/secrets")).secrets, ["KEY"]);
    await works(host, ["bot", "remove", "scout"]);
  });

  await t.test("history and usage can be read, and no command wakes the bot", async () => {
    await host.say("Before the stop");
    await works(host, ["bot", "pause"]);
    await works(host, ["send", "Left waiting"]);
    await host.stop();
    const asked = model.requests.length;

    await works(host, ["bot", "resume"]);
    assert.match(await works(host, ["events"]), /Before the stop[^]*Left waiting/);
    assert.equal(JSON.parse(await works(host, ["usage", "--json"])).totals.calls, asked);
    assert.equal(model.requests.length, asked);

    await host.start();
    await until("the line to reach the model", () => JSON.stringify(model.requests).includes("Left waiting"));
  });

  await t.test("commands that run at the same time all work", async () => {
    await host.stop();
    const ends = await Promise.all(["A", "B", "C", "D"].map((name) => host.cli(["secret", "set", name, "value"])));
    for (const { code, stderr } of ends) assert.equal(code, 0, stderr);
    assert.equal(await works(host, ["secret", "list"]), "A\nB\nC\nD\nKEY\n");
  });
});
