import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, isProblem, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";

test("talking to a bot and steering it", async (t) => {
  const model = await ScriptedModel.start(t);
  const host = await Host.start(t, { "insula.toml": model.settings() });
  const send = async (...words) => JSON.parse(await works(host, ["send", ...words, "--json"])).cursor;
  const event = async (cursor) => (await host.events({ fromCursor: cursor, toCursor: cursor }))[0];
  const boundary = (kind) =>
    until(`a ${kind} in the transcript`, async () => {
      const { entries } = await host.api("GET", "/bots/main/transcript");
      return entries.some((entry) => entry.boundary === kind) && (await host.status()).phase === "idle";
    });

  await t.test("`send` stores its words as one line", async () => {
    const cursor = await send("two", "words");
    await host.turnWith(cursor);
    assert.equal((await event(cursor)).text, "two words");
  });

  await t.test("`chat` answers each piped line before it ends, and shows no old replies", async () => {
    const printed = await works(host, ["chat"], "Hello\r\n\n/tool alarm_list\n");
    assert.equal(printed.match(/^main: /gm).length, 2);
    assert.match(printed, /This is the offline provider[^]*`alarm_list` returned/);
  });

  await t.test("`bot pause` holds a line, and `bot resume` delivers it", async () => {
    await works(host, ["bot", "pause"]);
    assert.match((await host.cli(["chat"], "Held back\n")).stderr, /paused.*insula bot resume/);
    const { cursor, delivery } = (await host.events()).at(-1);
    assert.equal(delivery, "pending");
    await works(host, ["bot", "resume"]);
    await host.turnWith(cursor);
  });

  await t.test("`bot discard-pending` keeps a waiting line from the model for good", async () => {
    await works(host, ["provider", "use", "mock"]);
    await works(host, ["bot", "pause"]);
    const cursor = await send("Never mind");
    assert.deepEqual(JSON.parse(await works(host, ["bot", "discard-pending", "--json"])), { discarded: 1 });
    await works(host, ["bot", "resume"]);
    await host.say("Mind this");
    assert.equal((await event(cursor)).delivery, "discarded");
    assert.doesNotMatch(JSON.stringify(model.requests), /Never mind/);
  });

  await t.test("the stream carries the model's text as it comes, and `bot stop` ends the turn", async () => {
    model.script = async (_, stream) => {
      stream.text("Let me think");
      await stream.closed;
    };
    const headers = { authorization: `Bearer ${host.token}` };
    const { body } = await fetch(`${host.url}/api/v1/bots/main/stream`, {
      headers,
      signal: AbortSignal.timeout(30_000),
    });
    const cursor = await send("Think hard");
    let streamed = "";
    for await (const piece of body.pipeThrough(new TextDecoderStream())) {
      if ((streamed += piece).includes('{"type":"text","text":"Let me think"}')) break;
    }
    assert.equal((await host.status()).phase, "model");
    model.script = () => {};
    await works(host, ["bot", "stop"]);
    assert.equal((await host.turnWith(cursor)).lastTurn.outcome, "stopped");
  });

  await t.test("`bot handoff` and `bot clear` shorten the session and keep the events", async () => {
    await works(host, ["bot", "handoff"]);
    await boundary("handoff");
    await works(host, ["bot", "clear"]);
    await boundary("clear");
    await host.say("A fresh start");
    assert.doesNotMatch(JSON.stringify(model.requests.at(-1)), /Think hard/);
    assert.match(await works(host, ["events"]), /Think hard/);
  });

  await t.test("the Persona's page offers an action, which wakes a sleeping bot", async () => {
    const persona = "/bots/main/worlds/persona";
    assert.equal((await host.call("persona", "sleep", { minutes: 60 })).failed, false);
    assert.ok((await host.api("GET", "/bots/main/timers")).timers.some(({ id }) => id.startsWith("sleep")));
    const { actions } = (await host.request("GET", `${persona}/page`, undefined, { "accept-language": "zh-CN" })).body;
    assert.deepEqual(
      actions.map(({ key, label }) => [key, label]),
      [["wake", "唤醒"]],
    );
    assert.match((await host.api("POST", `${persona}/actions/wake`, {})).text, /awake/);
    assert.ok(!(await host.status()).gate);
    isProblem(await host.request("DELETE", `${persona}/storage/nothing`), 404);
  });

  await t.test("chat says what it lacks when `terminal` is unmounted", async () => {
    await works(host, ["world", "unmount", "terminal"]);
    await fails(host, ["send", "Hello"], /needs the World `terminal`/);
  });
});
