// Long and untidy histories, through a mock that refuses what the vendors refuse.

import assert from "node:assert/strict";
import test from "node:test";
import { isDeepStrictEqual } from "node:util";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { bmp } from "../support/pictures.js";
import { PIXEL, attempts, handoffs, happen, replies, saying } from "./support/bots.js";
import { startBot, tell, transcript, use } from "./support/bots.js";
import { picturesIn } from "./support/input-rules.js";
import { StrictModel, VENDORS } from "./support/strict.js";

const NAMES = Object.keys(VENDORS);
// Without the fork that tidies Memory, every request is the main session's.
const BOT = { persona: { config: { tidy: false } } };

async function start(t, names) {
  const model = await StrictModel.start(t);
  const providers = Object.fromEntries(names.map((name) => [name, model.provider(name)]));
  const host = await startBot(t, providers, { bot: { ...BOT, provider: names[0] } });
  await host.mount("probe");
  return { model, host };
}

/** Five turns with most of what can be in a history. Every tag gives one reply. */
async function live(host, model, tag) {
  const thinking = (answer) => ({ reasoning: `Thought ${tag}.`, ...answer });
  model.queue.push(
    thinking({
      text: "Looking.",
      calls: [
        ["act", { image: `${bmp(2)}${tag}` }],
        ["act", '{"op": "echo", '],
        ["no such.tool", {}, "call:with/odd.characters"],
        ["memory_list", {}, "repeated"],
      ],
    }),
    thinking({ text: "Nothing to say." }),
  );
  await happen(host, `Outside ${tag}.`, { image: `${bmp(3)}${tag}` });
  model.queue.push(thinking({}));
  await happen(host, "After text that nobody answered.");
  model.queue.push({});
  await happen(host, "After reasoning alone.");
  model.queue.push(
    thinking({ text: "Half a", calls: [["terminal_send", { text: "never" }]], midCall: (stream) => stream.end() }),
    thinking(saying(tag)),
  );
  await host.turnWith(await tell(host, "After an empty answer.", [{ mime: "image/png", data: PIXEL }]));
  model.queue.push({ reasoning: "", calls: [["end_turn"]] });
  await happen(host, "After a result.");
  assert.deepEqual(model.refusals, []);
  assert.deepEqual(model.queue, []);
}

async function handOff(host) {
  const before = await handoffs(host);
  await host.api("POST", "/bots/main/handoff");
  await until("the handoff", async () => (await handoffs(host)) > before && (await host.status()).phase === "idle");
}

/** What a provider's cache is keyed on, piece by piece. Neighbours of one role may be merged into one message. */
function pieces({ vendor, body }) {
  const split = ({ content, ...rest }) => {
    if (rest.role !== "user") return [{ content, ...rest }];
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    return parts.flatMap((part) => (part.text ? part.text.split("\n\n") : [part]));
  };
  return [vendor, body.tools, body.system, body.instructions, ...(body.messages ?? body.input).flatMap(split)];
}

/** Fails if a request does not extend the last and the ledger gives no cause. Gives the causes, in order. */
async function causes(host, model) {
  const rows = await attempts(host);
  assert.equal(rows.length, model.requests.length);
  const sent = model.requests.map(pieces);
  for (let at = 1; at < rows.length; at++) {
    const start = sent[at].slice(0, sent[at - 1].length);
    if (!rows[at].cause) assert.deepEqual(start, sent[at - 1]);
    else assert.ok(!isDeepStrictEqual(start, sent[at - 1]), `${rows[at].cause} is blamed for nothing`);
  }
  return rows.slice(1).flatMap((row) => row.cause ?? []);
}

test("each vendor takes a long history, in which only a boundary breaks the cache", { concurrency: 4 }, async (t) => {
  const through = (name) => async (t) => {
    const { model, host } = await start(t, [name]);
    await live(host, model, "first");
    const { body } = model.requests.at(-1);
    const sent = JSON.stringify(body);
    assert.equal(sent.includes("Thought first."), Boolean(VENDORS[name].reasoning), "reasoning goes back");
    const sees = ["openai", "anthropic", "gemini"].includes(VENDORS[name].preset);
    assert.deepEqual([sent.includes(PIXEL), picturesIn(body).length], [sees, sees ? 3 : 0], "images go");

    await host.mount("webhook", { secrets: { token: "a-token-that-nobody-uses" } });
    await live(host, model, "mounted");
    await handOff(host);
    await live(host, model, "handed off");
    const notice = sees ? [] : ["I could not see the picture that you sent."];
    const expected = ["first", "mounted", "handed off"].flatMap((tag) => [...notice, tag]);
    assert.deepEqual(await replies(host), expected);
    assert.deepEqual(await causes(host, model), ["prefix", "handoff"]);
  };
  await Promise.all(NAMES.map((name) => t.test(name, through(name))));
});

test("one history goes from vendor to vendor, through a restart and a handoff", async (t) => {
  const { model, host } = await start(t, NAMES);
  for (const name of NAMES) {
    await use(host, name);
    const from = model.requests.length;
    await live(host, model, name);
    assert.doesNotMatch(JSON.stringify(model.requests[from].body), /Thought /, "another's reasoning is sent");
  }
  await host.kill();
  await host.start();
  for (const name of [...NAMES].reverse()) {
    await use(host, name);
    model.queue.push({ reasoning: "Again.", calls: [["act"]] }, saying(`${name} again`));
    assert.deepEqual(await host.say("Once more."), [`${name} again`]);
    assert.match(JSON.stringify(model.requests.at(-1).body), new RegExp(`Outside ${NAMES[0]}`));
  }
  await handOff(host);
  await live(host, model, "last");
  assert.deepEqual(await causes(host, model), [...Array(2 * NAMES.length - 2).fill("provider"), "handoff"]);
});

test("signed thinking survives a restart, and goes for good when what precedes it changes", async (t) => {
  const { model, host } = await start(t, ["anthropic"]);
  const think = async (thought) => {
    model.queue.push({ reasoning: thought, calls: [["act"]] }, {});
    await host.say("Think.");
    return JSON.stringify(model.requests.at(-1).body).match(/Thought \w+/g);
  };
  await think("Thought one");
  await host.stop();
  await host.start();
  assert.deepEqual(await think("Thought two"), ["Thought one", "Thought two"]);

  await host.mount("dice", { plugin: "probe", toolPrefix: "second_" });
  assert.deepEqual(await think("Thought three"), ["Thought three"]);

  model.queue.push({ reasoning: "Thought passing", calls: [["end_turn"]] });
  await happen(host, "Soon gone.", { ephemeral: true, internal: true });
  await think("Thought four");

  await works(host, ["bot", "clear"]);
  await until("the clear", async () => (await transcript(host)).some((entry) => entry.boundary === "clear"));
  assert.deepEqual(await think("Thought five"), ["Thought five"]);
  assert.deepEqual(model.refusals, []);
  assert.deepEqual(await causes(host, model), ["tools", "ephemeral", "clear"]);
  assert.match(await works(host, ["usage", "--attempts"]), /completed +ephemeral +main\n/);
});

test("reasoning that the provider no longer takes is dropped, and the turn goes on", async (t) => {
  const { model, host } = await start(t, ["openai-responses"]);
  model.queue.push(saying("one", { reasoning: "Stale." }));
  await host.say("First.");
  model.queue.push({ status: 400, code: "invalid_encrypted_content", message: "Cannot decrypt." }, saying("two"));
  assert.deepEqual(await host.say("Second."), ["two"]);
  const carried = model.requests.map(({ body }) => body.input.some((item) => item.type === "reasoning"));
  assert.deepEqual(carried, [false, true, false]);
  assert.deepEqual(await causes(host, model), ["reasoning"]);
});

test("DeepSeek takes frames, another provider's calls, and turns whose thinking is not kept", async (t) => {
  const { model, host } = await start(t, ["anthropic", "deepseek"]);
  await live(host, model, "before");
  await use(host, "deepseek");
  await host.api("PUT", "/bots/main/settings", { keepPastThinking: false });
  await live(host, model, "after");
  await works(host, ["provider", "test"]);
  assert.match(JSON.stringify(model.requests.at(-1).body.input), /external_event_frame/);
  assert.deepEqual(model.refusals, []);
});
