import assert from "node:assert/strict";
import { test } from "node:test";
import {
  conversations,
  definePersona,
  defineWorld,
  events,
  history,
  inConversation,
  inMain,
  sleep,
  tool,
} from "insula";
import { FakeHost } from "insula/testing";
import * as z from "zod";
import { start } from "./support.js";

const event = { kind: "chat", text: "Hi", meta: { id: 1 } };
const mind = { id: "mind", sessions: [], prefix: () => [{ title: "whose", text: String(conversations.isMain()) }] };
const send = tool({
  description: "Speaks in a room.",
  input: z.object({ room: z.string(), ms: z.int() }),
  async run({ room, ms }) {
    await sleep(ms);
    return JSON.stringify([conversations.ofCall(), conversations.mayUse(room)]);
  },
});

test("a route goes with the event and is not stored, and a bad key stores nothing", async () => {
  const host = await start();

  await host.run(async () => {
    await events.push([event, inMain(event), inConversation(event, "u1", "Ann")]);
    for (const key of ["", "界".repeat(86)])
      await assert.rejects(events.push([event, inConversation(event, key)]), /1 to 256 bytes/);
    assert.deepEqual(
      (await history.range({}, 9)).map(({ meta }) => meta),
      [{ id: 1 }, { id: 1 }, { id: 1 }],
    );
  });
  assert.deepEqual(host.routes, [undefined, "main", { key: "u1", name: "Ann" }]);
});

test("calls that overlap each know their audience, and other code is not taken for the owner's", async () => {
  const host = await start({ tools: { send } });

  const calls = [
    host.callAsGuest(["a"], "send", { room: "a", ms: 30 }),
    host.call("send", { room: "b", ms: 20 }),
    host.callAsGuest(["a"], "send", { room: "b", ms: 10 }),
  ];
  await host.advance(30);

  assert.deepEqual(
    (await Promise.all(calls)).map(({ text }) => JSON.parse(text) as unknown),
    [
      [{ type: "guest", value: ["a"] }, true],
      [{ type: "owner" }, true],
      [{ type: "guest", value: ["a"] }, false],
    ],
  );
  assert.throws(() => host.run(() => conversations.mayUse("a")), /part of no call/);
});

test("a World names its owner's chats, up to the limit", async () => {
  const chat = { tool: "send", arguments: { room: "a" } };
  const host = await start({ start: () => conversations.setOwnerChats([chat, { tool: "shout" }]) });

  assert.throws(() => host.run(() => conversations.setOwnerChats(Array.from({ length: 17 }, () => chat))), /16 chats/);
  assert.deepEqual(host.ownerChats, [chat, { tool: "shout", arguments: {} }]);
});

test("a Persona knows whom it serves, and cannot route", async () => {
  for (const asGuest of [false, true]) {
    const host = await FakeHost.start(definePersona(mind), { asGuest });

    assert.equal((await host.exports.persona.prefix([]))[0]?.text, String(!asGuest));
    await assert.rejects(
      host.run(() => events.push(inMain(event))),
      /cannot route/,
    );
  }
});

test("the manifest and the prompts say what guests get", async () => {
  const prompts = { prompt: "Rooms: {{all}}.", guestPrompt: "One room.", variables: { all: "a, b" } };
  const world = defineWorld({ id: "rooms", guests: "own", sleeps: true, ...prompts });
  const host = await FakeHost.start(world);

  assert.deepEqual(world.manifest, { api: 1, kind: "world", id: "rooms", guests: "own", sleeps: true });
  assert.deepEqual([await host.prompt(), await host.prompt("guest")], ["Rooms: a, b.", "One room."]);
  assert.throws(() => defineWorld({ id: "any", guests: true as never }), /can only be "own"/);
  assert.throws(() => definePersona({ ...mind, sleeps: true }), /for Worlds/);
});
