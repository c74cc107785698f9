import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { fails, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel, serve } from "../support/model.js";
import { plugin } from "../support/plugins.js";

for (const signal of ["SIGTERM", "SIGINT"]) {
  test(`${signal} ends the host cleanly in mid-turn, and the line is answered after a restart`, async (t) => {
    const model = await ScriptedModel.start(t, async (_, stream) => void (await stream.closed));
    const host = await Host.start(t, { "insula.toml": model.settings(), "bots/main/bot.toml": 'provider = "mock"\n' });
    const headers = { authorization: `Bearer ${host.token}` };
    const openTab = (await fetch(`${host.url}/api/v1/bots/main/stream`, { headers })).text();
    await host.api("POST", "/bots/main/chat", { text: "Take your time" });
    await until("the model to be asked", () => model.requests.length);

    assert.equal(await host.stop(signal), 0);
    await openTab;
    assert.doesNotMatch(host.output, /ERROR|panicked/);

    model.script = () => {};
    await host.start();
    await until("the model to be asked again", () => model.requests[1]);
    assert.equal(JSON.stringify(model.requests[1]).match(/Take your time/g).length, 1);
  });
}

test("a port in use is named, whether it comes from --listen or from insula.toml", async (t) => {
  const taken = new URL(await serve(t, (_, response) => response.end())).host;
  const message = new RegExp(`${taken} is already in use.*--listen`);
  const host = new Host(t);
  await fails(host, ["run", "--listen", taken], message);
  host.write("insula.toml", `listen = "${taken}"\n`);
  await fails(host, [], message);
  assert.equal((await (await host.start()).say("Hello")).length, 1);
});

test("a second process on a home is refused and harms nothing, and a killed one leaves the home free", async (t) => {
  const host = await Host.start(t);
  await fails(host, ["run", "--listen", "127.0.0.1:0"], new RegExp(`already running.*${host.url}`));
  assert.match(await works(host, ["status"]), /companion/);
  await host.kill();
  await fails(host, ["status"], /no host is running.*insula run/);
  assert.equal((await (await host.start()).say("Hello")).length, 1);
});

test("a home that cannot be made is named", async (t) => {
  const host = new Host(t);
  host.write("a-file", "");
  host.home = host.path("a-file/home");
  await fails(host, ["run", "--listen", "127.0.0.1:0"], /the home cannot be made.*a-file/);
});

test("a copy of a stopped home has its bots, history, Memory, mounts and secrets", async (t) => {
  const old = await Host.start(t, { "plugins/dice.wasm": plugin("dice") });
  await old.mount("dice");
  await old.mount("webhook", { secrets: { token: "for-senders" } });
  await old.say('/tool memory_write {"path": "note.md", "text": "Moved house."}');
  const history = await old.events({ source: "terminal" });
  await old.stop();

  const copy = new Host(t);
  fs.cpSync(old.home, copy.home, { recursive: true, filter: (from) => from !== old.path("cache") });
  fs.rmSync(old.home, { recursive: true });
  await copy.start();
  assert.deepEqual(await copy.events({ source: "terminal" }), history);
  assert.equal(await copy.api("GET", "/bots/main/memory/file?path=note.md"), "Moved house.");
  assert.match(await works(copy, ["memory", "history"]), /note\.md/);
  assert.match((await copy.say("/tool roll"))[0], /Rolled/);
  const hook = { method: "POST", headers: { authorization: "Bearer for-senders" }, body: "Hello" };
  assert.equal((await fetch(`${copy.url}/hooks/main/webhook`, hook)).status, 202);
  assert.ok(!fs.existsSync(old.home));
});
