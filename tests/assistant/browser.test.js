// A task in the console.

import assert from "node:assert/strict";
import test from "node:test";
import { browse } from "../support/browser.js";
import { Assistant } from "./support/assistant.js";
import { errand } from "./support/errand.js";

test("the console takes a task through an edit, a refusal, a question and an approval", async (t) => {
  const [bot, browser] = await Promise.all([Assistant.inWorkspace(t, { level: "workspace-write" }), browse(t)]);
  if (!bot || !browser) return;
  const { page, role, say, open, quiet } = browser;
  const { outside, check } = errand(t, bot);
  const card = (text) => page.getByRole("article").filter({ hasText: text, has: page.getByRole("button") });
  await open(bot, "/bots/main/chat");

  await say("Publish my notes");
  await role("button", "Refuse", card("To tidy up")).click();
  await role("button", "final", card("Under which name?")).click();
  const approval = card("To publish").filter({ has: role("button", "Allow once") });
  const facts = (await approval.innerText()).replace(/\s+/g, " ");
  await role("button", "Allow once", approval).click();
  await page.getByRole("listitem").filter({ hasText: "Published as final.txt" }).last().waitFor();

  for (const fact of [
    `Command sh Arguments -c cat notes.txt - > ${outside}/final.txt Directory ${bot.folder}`,
    "Write in its folders → Read and write anywhere Network Yes Background No Input signed Time limit 30",
    "Reason given To publish",
  ])
    assert.ok(facts.includes(fact), `${fact} in ${facts}`);
  check();
  quiet();
});
