// Programs and questions that wait for the operator. `oversight.test.js` has the approval of tools.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { GrantedBot } from "../support/granted.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { scratch } from "../support/peers.js";

test("what waits for the operator", async (t) => {
  const tab = need(t, "echo") && (await browse(t));
  if (!tab) return;
  const { role, open, check, quiet } = tab;
  const desk = scratch(t);
  const config = { desk, programs: ["echo", "sh"] };
  const bot = await GrantedBot.start(t, { runner: { config } }, { env: { PATH: process.env.PATH } });
  const isConfined = !(await bot.world("runner")).grants.some(({ id }) => id.endsWith(":unconfined"));
  const inbox = role("region", "Approvals");
  const question = role("article", "runner asks", inbox);
  const gone = () => inbox.waitFor({ state: "detached" });
  await open(bot, "/bots/main/usage");

  const command = {
    op: "process",
    program: "echo",
    arguments: ["two words", MARKUP, "a\u202eb"],
    directory: "/folders/desk",
    environment: { COLOUR: "red" },
    level: "full",
    network: true,
    input: `yes ${MARKUP}`,
    timeLimitMs: 30_000,
    reason: `To greet ${MARKUP}`,
  };

  await t.test("shows a program's facts on any page, and runs it when allowed", async () => {
    const ran = bot.act("runner", command);
    const card = role("article", "echo", inbox);
    await card.waitFor();
    const [names, values] = await Promise.all(["dt", "dd"].map((tag) => card.locator(tag).allInnerTexts()));
    const unconfined = "Not confined: this machine cannot enforce limits on files or network";
    assert.deepEqual(Object.fromEntries(names.map((name, index) => [name, values[index]])), {
      Command: "echo",
      Arguments: `two words\n${MARKUP}\na\\u{202E}b`,
      Directory: desk,
      Environment: "COLOUR=red",
      "File access": isConfined ? "Write in its folders → Read and write anywhere" : unconfined,
      Network: isConfined ? "Yes" : unconfined,
      Background: "No",
      Input: command.input,
      "Time limit": "30 sec",
      "Reason given": command.reason,
    });
    await check("approval-process");
    await role("button", "Allow once", card).click();
    assert.equal((await ran).stdout, `${command.arguments.join(" ")}\n`);
    await gone();
  });

  await t.test("refuses a program", async () => {
    const refused = bot.refusal("runner", { ...command, background: true });
    await inbox.getByText("it goes on after the call").waitFor();
    await role("button", "Refuse", inbox).click();
    assert.match(await refused, /^Denied/);
    await gone();
  });

  await t.test(
    "shows a file that a program wrote for the user to run, and puts it in place when allowed",
    async (t) => {
      if (!isConfined) return t.skip("needs bubblewrap or Landlock");
      const writing = { op: "process", program: "sh", arguments: ["-c", "cat > .envrc"], directory: "/folders/desk" };
      const ran = bot.act("runner", { ...writing, input: `export GREETING=${MARKUP}` });
      const card = role("article", "sh", inbox);
      for (const text of ["may later run unconfined", `${desk}/.envrc`, `export GREETING=${MARKUP}`])
        await card.getByText(text).waitFor();
      await check("approval-files");
      await role("button", "Allow once", card).click();
      await ran;
      assert.equal(fs.readFileSync(`${desk}/.envrc`, "utf8"), `export GREETING=${MARKUP}`);
      await gone();
    },
  );

  const ask = () => bot.act("runner", { op: "ask", text: `Which one? ${MARKUP}`, options: ["Staging", MARKUP] });

  await t.test("answers a question with a suggestion", async () => {
    await role("link", "Chat").click();
    const answer = ask();
    await question.getByText(`Which one? ${MARKUP}`).waitFor();
    await check("approval-question");
    await role("button", MARKUP, question).click();
    assert.ok((await answer).includes(`Answered("${MARKUP}")`));
    await gone();
  });

  await t.test("takes a free answer of up to 8,000 characters", async () => {
    const answer = ask();
    const box = role("textbox", "Your answer", question);
    await box.fill("𠮷".repeat(8001));
    await question.getByText("has 8,001 characters").waitFor();
    assert.ok(await role("button", "Answer", question).isDisabled());
    await box.fill("𠮷".repeat(8000));
    await role("button", "Answer", question).click();
    assert.ok((await answer).includes(`Answered("${"𠮷".repeat(8000)}")`));
    await gone();
  });

  await t.test("folds a question away until another comes, and skips that", async () => {
    await bot.act("runner", { op: "post-question", text: "No hurry" });
    await question.getByText("The bot gets your answer as an event").waitFor();
    await role("button", "Hide", inbox).click();
    await question.waitFor({ state: "hidden" });
    const answer = ask();
    await role("button", "Skip", question.filter({ hasText: "Which one?" })).click();
    assert.match(await answer, /Skipped/);
    await role("button", "Show", inbox).click();
    await role("textbox", "Your answer", question).fill("Whenever");
    await role("button", "Answer", question).click();
    await until("the answer's event", async () => (await bot.events()).some(({ text }) => text.includes("Whenever")));
  });

  await t.test("logs no errors", () => quiet());
});
