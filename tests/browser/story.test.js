import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { Host } from "../support/host.js";
import { plugin } from "../support/plugins.js";

test("a newcomer chats, mounts dice, sees it used, unmounts it, and finds the conversation after a restart", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, say, complaints } = tab;
  const host = await Host.start(t);
  const { pid } = host;
  const replies = role("article", "main", role("log", "Conversation"));
  const mounted = role("article", "dice", role("region", "Mounted Worlds"));

  await page.goto(host.consoleUrl);
  await page.getByRole("note").getByText("not a language model").waitFor();
  assert.ok(!page.url().includes(host.token), "the token stays in the address bar");
  await say("Good morning");
  await replies.first().waitFor();

  await role("link", "Worlds").click();
  await role("button", "Mount webhook").waitFor();
  assert.equal(await role("button", "Mount dice").count(), 0);
  const [, directory] = /Plugins +(.+)\n/.exec(host.output);
  fs.writeFileSync(path.join(directory, "dice.wasm"), plugin("dice"));
  await role("button", "Mount dice").click();
  const dialog = role("dialog", "Mount dice");
  await dialog.getByText("Adds about").waitFor();
  await dialog.getByText("roll", { exact: true }).waitFor();
  await role("button", "Mount", dialog).click();
  await mounted.getByText("Running").waitFor();

  await role("link", "Chat").click();
  await say('/tool roll {"count": 2, "sides": 20}');
  await role("group", "Tool call roll")
    .getByText(/Rolled 2d20/)
    .waitFor();
  await replies.getByText(/Rolled 2d20: \[\d+, \d+\], total \d+/).waitFor();

  await role("link", "Worlds").click();
  await role("button", "Unmount", mounted).click();
  await role("button", "Unmount", role("dialog", "Unmount dice?")).click();
  await mounted.waitFor({ state: "detached" });
  await role("link", "Chat").click();
  await say('/tool roll {"count": 3}');
  await replies.nth(2).waitFor();
  assert.doesNotMatch(await replies.nth(2).innerText(), /Rolled/);

  // The same process has served all along: it is still alive, and has started once.
  assert.ok(process.kill(pid, 0));
  assert.equal(host.output.match(/Insula is running/g).length, 1);
  assert.deepEqual(complaints, []);

  const messages = role("log", "Conversation").getByRole("article");
  const before = await messages.allInnerTexts();
  assert.equal(before.length, 6);
  await page.goto("about:blank");
  assert.equal(await host.stop(), 0);
  await host.start();
  assert.notEqual(host.pid, pid);
  await page.goto(host.consoleUrl);
  await messages.nth(5).waitFor();
  assert.deepEqual(await messages.allInnerTexts(), before);
  await role("group", "Tool call roll")
    .getByText(/Rolled 2d20/)
    .waitFor();
  assert.deepEqual(complaints, []);
});
