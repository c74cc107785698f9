// What the console says of the things that outlast an unmounting or a swap.

import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { ChatBot } from "../worlds/support/chat-bot.js";
import { FakeTelegram } from "../worlds/support/fake-telegram.js";

test("what is kept", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const fake = await FakeTelegram.start(t);
  const bot = await ChatBot.start(t, fake.mount);
  const [dialog, stranger] = [page.getByRole("dialog"), fake.people[1]];
  fake.post({ person: stranger, text: "let me in" });
  await bot.badge(/Not listed/, new RegExp(stranger));
  await bot.api("PUT", "/bots/main/prompts/telegram/world", { text: "Be very brief." });

  await t.test("is a person who was the only one waiting, and was offered by name", async () => {
    await open(bot, "/bots/main/worlds/telegram");
    await role("button", "Listen to…").click();
    assert.match((await dialog.getByRole("option").allInnerTexts())[1], /^Person /);
    await role("combobox", "Who").selectOption({ index: 1 });
    await role("button", "Listen to…", dialog).click();
    await dialog.waitFor({ state: "detached" });
  });

  await t.test("is named before an unmounting, beside what goes", async () => {
    await open(bot, "/bots/main/worlds/telegram");
    await role("button", "Unmount").click();
    await role("region", "Deleted", dialog).getByText("Its secrets: token.").waitFor();
    await role("region", "Kept", dialog).getByText(stranger).waitFor();
    await check("unmount");
    await role("button", "Unmount", dialog).click();
  });

  await t.test("is in the review of the next mount, which can start afresh", async () => {
    await role("button", "Mount telegram").click();
    const kept = role("region", "Kept from before", dialog);
    await kept.getByText(stranger).waitFor();
    await dialog.getByText("Be very brief.").waitFor();
    await role("button", "Start afresh…").click();
    await check("remount");
    await role("button", "Delete it").click();
    await kept.waitFor({ state: "detached" });
    await dialog.getByText("Be very brief.").waitFor({ state: "detached" });
    assert.deepEqual((await bot.get("worlds/telegram/kept/telegram")).letIn, []);
    await role("button", "Cancel", dialog).click();
  });

  await t.test("comes back with a Persona that is swapped in again", async () => {
    await bot.mount("persona", { plugin: "companion", config: { context_budget: 9000 } });
    await bot.mount("persona", { plugin: "assistant" });
    await open(bot, "/bots/main/persona/swap");
    await role("button", "Swap in companion").click();
    await role("region", "Kept from before", dialog).getByText("context_budget").waitFor();
    await role("button", "Approve and swap").click();
    await bot.statusWhen("the swap", ({ persona }) => persona === "companion");
    assert.deepEqual((await bot.get("worlds/persona")).config, { context_budget: 9000 });
  });

  // A World's page may be asked for while it is being unmounted.
  await t.test("logs no errors", () => quiet(404, 503));
});
