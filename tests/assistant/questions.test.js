// The tool `ask`, and `insula question`.

import assert from "node:assert/strict";
import test from "node:test";
import { calling, companion } from "../support/bot.js";
import { fails, isProblem, works } from "../support/expect.js";
import { toolNames } from "../support/requests.js";
import { Assistant, assistant } from "./support/assistant.js";

const COLOUR = { question: "Which colour?", options: ["red", "blue"] };

test("`ask`", async (t) => {
  const bot = await Assistant.start(t);
  /** Gives what the model is told, once `respond` has had the open question. */
  const told = async (args, respond) => {
    bot.answer(calling("ask", args), { text: "Thanks." });
    const cursor = await bot.tell("Ask me");
    await respond?.(await bot.waiting("questions"));
    await bot.ended(cursor);
    return bot.lastResults[0];
  };

  await t.test("waits five minutes, and takes an option's number from the command line", async () => {
    const result = await told(COLOUR, async ({ id, asked, expires }) => {
      assert.equal(expires - asked, 300_000);
      assert.match(await works(bot, ["question", "list"]), /The bot asks: Which colour\?\n {2}1\. red\n {2}2\. blue/);
      await works(bot, ["question", "answer", id, "2"]);
      await fails(bot, ["question", "answer", id, "1"], /no question .* is open/);
    });

    assert.equal(result, "The operator answered: blue");
  });

  await t.test("takes a question, options and an answer up to their limits, in characters", async () => {
    const longest = { question: "😀".repeat(2000), options: Array(10).fill("😀".repeat(200)) };
    const text = "😀".repeat(8000);
    const result = await told(longest, async ({ id }) => {
      const tooLong = await bot.request("POST", `/bots/main/questions/${id}`, { text: `${text}!` });
      isProblem(tooLong, 413, /8000/);
      await bot.post(`questions/${id}`, { text });
    });

    assert.equal(result, `The operator answered: ${text}`);
    assert.match(await told({ question: "x".repeat(2001) }), /failed.*2000/);
    assert.match(await told({ ...COLOUR, options: Array(11).fill("x") }), /failed.*options.*10/);
    assert.match(await told({ ...COLOUR, options: ["x".repeat(201)] }), /failed.*200/);
    assert.match(await told({ question: " " }), /failed.*empty/);
  });

  await t.test("is withdrawn by Stop", async () => {
    bot.answer(calling("ask", COLOUR));
    const cursor = await bot.tell("Ask me");
    await bot.waiting("questions");
    await bot.post("stop");

    assert.equal((await bot.ended(cursor)).outcome, "stopped");
    assert.deepEqual((await bot.status()).questions, []);
  });

  await t.test("tells a skip from silence", async () => {
    assert.match(await told(COLOUR, ({ id }) => works(bot, ["question", "skip", id])), /^The operator skipped/);
    await bot.mount("persona", assistant({ ask_seconds: 1 }));

    assert.match(await told(COLOUR), /^Nobody answered in time/);
    assert.equal(await works(bot, ["question", "list"]), "Nothing waits for you.\n");
  });

  await t.test("does not hold up an always-on bot, which gets the answer as an event", async () => {
    await bot.mount("persona", companion());
    await bot.rest();
    await bot.task("Ask me", calling("ask", COLOUR));
    const { id, waiting } = await bot.waiting("questions");
    assert.equal(waiting, false);
    await works(bot, ["question", "answer", id, "sea", "green"]);

    await bot.requestWith("sea green");
    await bot.rest();
  });

  await t.test("gives way to a World's own", async () => {
    await bot.mount("persona", assistant());
    await bot.mount("survey", { plugin: "plain", config: { stem: "ask" } });

    assert.match(await told({ op: "echo", value: "from the World" }), /from the World/);
    assert.equal(toolNames(bot.requests.at(-1)).filter((name) => name === "ask").length, 1);
  });
});
