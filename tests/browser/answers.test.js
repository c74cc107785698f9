import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { ChatBot } from "../worlds/support/chat-bot.js";
import { FakeTelegram } from "../worlds/support/fake-telegram.js";

test("replies and lapses in the console", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, say, open, check, quiet } = tab;
  const fake = await FakeTelegram.start(t);
  const bot = await ChatBot.start(t, fake.mount);
  const ask = (text, answer) => {
    bot.answer(answer);
    fake.post({ text });
    return bot.answered(text);
  };
  await open(bot, "/bots/main/chat");
  const log = role("log", "Conversation");

  await t.test("says where plain text went, and shows the operator's reply once", async () => {
    await ask("two and two", { text: `Four. ${MARKUP}` });
    await role("group", "Reply on telegram", log).getByText("Four.").first().waitFor();
    bot.answer({ text: "Six." });
    await say("three and three");
    await role("article", "main", log).getByText("Six.").waitFor();
    await role("button", "Round 2", log).waitFor();

    assert.equal(await log.getByText("Six.").count(), 1);
    assert.equal(await role("group", "Thought, not sent", log).count(), 0);
  });

  await t.test("gives the cause of a lapse as an alarm, and keeps it once that is over", async () => {
    const alarm = page.getByRole("alert").filter({ hasText: "got no answer: the model's response was empty" });
    await ask("say nothing", {});
    await alarm.waitFor();
    await check("lapse");
    await ask("say something", { text: "Something." });
    await alarm.waitFor({ state: "detached" });

    await page.getByText("Left unanswered or undone in the last day: 1").click();
    await page.getByText(/"person 4101" on .*telegram.* got no answer/).waitFor();
    quiet();
  });
});
