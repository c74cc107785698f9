// The operator takes grants away, and decides which tools run.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, world } from "../support/bot.js";
import { fails, isProblem, works } from "../support/expect.js";
import { until } from "../support/host.js";
import { results, toolNames } from "../support/requests.js";
import { WORLD, firstVersion, incident, upgrade } from "../support/versions.js";

const NOTE = { op: "note", text: "it ran" };
const ran = async (bot) => (await bot.notes("probe")).filter((line) => line === NOTE.text).length;
const question = async (bot) =>
  (await bot.statusWhen("a question", ({ approvals }) => approvals.length > 0)).approvals[0];

test("a revoked grant is denied and recorded, over a restart and an upgrade, until it is given back", async (t) => {
  const bot = await Bot.start(t, firstVersion());
  await bot.turn("a private word");
  const read = { op: "range", source: "terminal" };
  const assertDenied = async () => assert.match(await bot.refusal("probe", read), /^Denied.*history/);
  assert.equal((await bot.act("probe", read))[0].text, "a private word");

  await works(bot, ["world", "revoke", "probe", "history"]);
  await assertDenied();
  await assertDenied();
  assert.equal((await incident(bot, "probe", "denial", /history/)).count, 2);
  assert.match(await works(bot, ["world", "inspect", "probe"]), /needs the `history` grant/);

  await bot.restart();
  await assertDenied();
  assert.deepEqual((await upgrade(bot, "probe", WORLD.second)).revoked, ["history"]);
  await assertDenied();

  await works(bot, ["world", "revoke", "probe", "history", "--undo"]);
  assert.equal((await bot.act("probe", read))[0].text, "a private word");
  await fails(bot, ["world", "revoke", "probe", "operator"], /no grant "operator"/);
});

test("revoking `inbound` closes a World's hook, and giving it back opens it", async (t) => {
  const bot = await Bot.start(t);
  await bot.mountWebhook();
  const statusWith = async (revoked) => {
    await bot.post("worlds/webhook/grants", { id: "inbound:token", revoked });
    return (await bot.hook({ text: `revoked: ${revoked}` })).status;
  };

  assert.deepEqual([await statusWith(true), await statusWith(false)], [404, 202]);
  assert.deepEqual(
    (await bot.events({ source: "webhook" })).map(({ text }) => text),
    ["revoked: false"],
  );
});

test("a policy set through the API or the command line applies at once, and is saved", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("plain") } });
  const route = (tool) => `/bots/main/worlds/probe/tools/${tool}/policy`;

  await bot.api("PUT", route("act"), { policy: "deny" });
  await works(bot, ["world", "policy", "probe", "*", "off"]);
  for (const when of ["at once", "after a restart"]) {
    const request = await bot.turn(when, calling("act", NOTE));
    assert.match(results(request, "act").at(-1), /forbidden/, when);
    assert.deepEqual(
      toolNames(request).filter((name) => name.startsWith("act")),
      ["act"],
      when,
    );
    await bot.restart();
  }

  await works(bot, ["world", "policy", "probe", "act", "allow"]);
  await bot.turn("now", calling("act", NOTE));
  assert.equal(await ran(bot), 1);
  await works(bot, ["world", "policy", "probe", "act", "default"]);
  assert.deepEqual(
    toolNames(await bot.turn("and now")).filter((name) => name.startsWith("act")),
    [],
  );
  isProblem(await bot.request("PUT", route("imagined"), { policy: "deny" }), 404, /no tool/);
});

test("a policy in bot.toml names a tool without its prefix, and follows an edit", async (t) => {
  const worlds = (act) => ({ probe: world("plain", {}, { tool_prefix: "my_", tools: { act } }) });
  const bot = await Bot.start(t, { worlds: worlds("off") });
  assert.ok(!toolNames(await bot.turn("one")).includes("my_act"));

  bot.configure({ worlds: worlds("deny") });
  await until("the edit", async () => (await bot.world("probe")).tools.some(({ policy }) => policy === "deny"));

  const request = await bot.turn("two", calling("my_act", NOTE));
  assert.ok(toolNames(request).includes("my_act"));
  assert.match(results(request, "my_act")[0], /forbidden/);
});

test("`ask` shows the real arguments, and each answer covers one call", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("plain", {}, { tools: { act: "ask" } }) } });
  const step = { ...NOTE, padding: "x".repeat(3000), last: "the small print" };
  bot.answer(calling("act", step), calling("act", step));
  const cursor = await bot.tell("begin");

  const first = await question(bot);
  assert.deepEqual([first.mount, first.name, JSON.parse(first.arguments)], ["probe", "act", step]);
  assert.match(await works(bot, ["approval", "list"]), /the small print/);
  assert.equal(await ran(bot), 0);
  await works(bot, ["approval", "allow", first.id]);

  const second = await question(bot);
  await fails(bot, ["approval", "allow", first.id], /no approval/);
  await works(bot, ["approval", "deny", second.id]);
  await bot.turnWith(cursor);

  assert.equal(await ran(bot), 1);
  assert.match(results(bot.requests.at(-1), "act")[1], /operator refused/);
});

test("stopping the turn withdraws its question", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("plain", {}, { tools: { act: "ask" } }) } });
  bot.answer(calling("act", NOTE));
  await bot.tell("begin");
  const { id } = await question(bot);

  await bot.post("stop");
  await bot.rest();

  isProblem(await bot.request("POST", `/bots/main/approvals/${id}`, { allow: true }), 404);
  assert.equal(await ran(bot), 0);
});

test("a restricted tool that comes back under another name has to ask", async (t) => {
  const bot = await Bot.start(t, firstVersion({ tools: { act: "deny" } }));
  await upgrade(bot, "probe", WORLD.otherTools);

  const turn = bot.turn("Roll.", calling("roll"));
  const { id } = await question(bot);
  await bot.post(`approvals/${id}`, { allow: false });
  assert.doesNotMatch(results(await turn, "roll").at(-1), /Rolled/);
});
