// Released components know nothing of conversations, and are kept to the one that they serve all the same.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Bot, world } from "../support/bot.js";
import { shareCode } from "../support/cache.js";
import { Guests } from "../support/guests.js";
import { CACHE, until } from "../support/host.js";
import { scratch } from "../support/peers.js";
import { patched, plugin, probe } from "../support/plugins.js";
import { textOf } from "../support/requests.js";
import { releases } from "./support/releases.js";

/** Each tells of an import that a guest's instance must serve as the owner's did. */
const OF_A_GUEST = /^(state|timers|events|history|attachments)\./;

for (const release of releases()) {
  test(`components built for ${release.version} work in a guest's conversation, and stay in it`, async (t) => {
    const bot = await Bot.prepare(t, {
      persona: { plugin: "witness-persona", approved: ["persona"] },
      worlds: { probe: world("plain") },
    });
    release.unpack("plugins.tar.br", bot.path("plugins"));
    await bot.start();
    await bot.mount("witness", { config: { shelf: scratch(t) }, secrets: { token: "made-up-token" }, guests: true });
    const guests = new Guests(bot, { text: "Completed." });
    const typesIn = async (conversation) => (await bot.events({ conversation })).map((event) => event.type);

    assert.match(await guests.call("ann", "inside"), /^Done/);
    const later = ["witness.full", "witness.timer", "witness.rendered", "witness.projected"];
    await until("what its call led to", async () => {
      const types = await typesIn("probe:ann");
      return later.every((type) => types.includes(type));
    });
    assert.deepEqual(
      (await typesIn("main")).filter((type) => later.includes(type)),
      [],
    );
    const seen = (await bot.call("witness", "report")).text.split("\n");
    const then = release.json("witness.json").filter((line) => OF_A_GUEST.test(line));
    assert.deepEqual(
      then.filter((line) => !seen.includes(line)),
      [],
    );

    const ofAnn = await guests.call("ann", "mind_report");
    assert.match(ofAnn, /on-delivery: .*灯塔/);
    assert.match(textOf(bot.requests.at(-1)), /You are a witness\./);
    assert.doesNotMatch(await guests.call("bob", "mind_report"), /灯塔/);
    assert.doesNotMatch((await bot.call("persona", "mind_report")).text, /灯塔/);
  });
}

/** The probe, with the exports by which the host knows a World from the first JavaScript SDK. */
function likeAnOldScript() {
  const firstModuleAsBell = Buffer.from("\x01\x00\x04bell\x00\x11\x00\x00", "latin1");
  const exportSection = Buffer.from([11, firstModuleAsBell.length, ...firstModuleAsBell]);
  const whole = Buffer.concat([patched(probe("grants.inbound = {}"), "@1.1.0", "@1.0.0"), exportSection]);
  shareCode(CACHE, plugin("probe_world"), whole);
  return whole;
}

test("a World whose tasks do not show its calls gets nothing of the owner's while it serves a guest", async (t) => {
  const bot = await Bot.start(t, {
    files: { "plugins/probe.wasm": likeAnOldScript() },
    worlds: { probe: { approved: ["inbound-open"], guests: true } },
  });
  const guests = new Guests(bot);
  const steps = ["range", "timers", "clear-timers"].map((op) => ({ op, try: true }));
  const onAnotherTask = async (step) => {
    const answer = await fetch(`${bot.url}/hooks/main/probe`, { method: "POST", body: JSON.stringify(step) });
    return (await answer.json()).done;
  };
  await bot.act("probe", { op: "timer", id: "the owner's", ms: 86_400_000 });
  const call = guests.act("ann", [
    { op: "note", text: "begun" },
    { op: "await", text: "end" },
  ]);
  await bot.noted("probe", /^begun$/);

  for (const result of await onAnotherTask(steps)) assert.match(result.error, /^Denied.*build it again/);
  assert.equal(typeof (await onAnotherTask({ op: "push", text: "news", storeOnly: true })), "number");

  await onAnotherTask({ op: "note", text: "end" });
  await call;
  assert.deepEqual(await onAnotherTask({ op: "timers" }), ["the owner's"]);
});
