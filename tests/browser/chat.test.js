import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { png } from "../support/pictures.js";

test("the Chat page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, say, complaints } = tab;
  const model = await ScriptedModel.start(t);
  const host = await Host.start(t, { "insula.toml": model.settings() });
  const log = role("log", "Conversation");
  await page.goto(host.consoleUrl);

  await t.test("keeps markup from the operator and from the bot as text", async () => {
    const markup = '<img src="/icon.svg" onload="alert(1)"> <script>alert(2)</script>';
    const text = `**Bold** ${markup} [link](javascript:alert(3)) ![picture](/icon.svg)`;
    await say(`/tool terminal_send ${JSON.stringify({ text })}`);
    const reply = role("article", "main", log).first();
    await reply.locator("strong").getByText("Bold").waitFor();
    await role("article", "main", log).nth(1).waitFor();
    assert.ok((await reply.innerText()).includes(markup));
    assert.match(await role("article", "You", log).innerText(), /\*\*Bold\*\* <img/);
    assert.equal(await log.locator("img, script, a[href^='javascript']").count(), 0);
  });

  await t.test("queues a line while paused, and discards it when asked", async () => {
    await role("button", "Pause").click();
    await role("button", "Resume").waitFor();
    await say("Never mind this");
    await log.getByText("Queued").waitFor();
    await role("button", "Discard").click();
    await role("button", "Discard", role("dialog", "Discard the queue?")).click();
    await log.getByText("Not delivered").waitFor();
    assert.equal((await host.events({ source: "terminal" })).at(-1).delivery, "discarded");
    await role("button", "Resume").click();
    await role("button", "Pause").waitFor();
  });

  await t.test("hands off, and marks the place", async () => {
    await role("button", "Hand off").click();
    await log.getByText("Context handed off").waitFor();
    await until("the bot to rest", async () => (await host.status()).phase === "idle");
  });

  await t.test("says why a model call failed while it is tried again, until one works", async () => {
    let mend;
    const mended = new Promise((resolve) => (mend = resolve));
    model.script = () => (model.requests.length === 1 ? { status: 503, error: { message: "warming up" } } : mended);
    await host.api("PUT", "/bots/main/provider", { name: "mock" });
    await page.getByRole("note").waitFor({ state: "detached" });
    await say("Are you there?");
    const alert = page.getByRole("alert").filter({ hasText: "warming up" });
    await alert.getByText("The last model call failed").waitFor();
    mend();
    await alert.waitFor({ state: "detached" });
  });

  await t.test("says a failure once when it is also an alarm", async () => {
    model.script = () => ({ status: 401, error: { message: "the key has expired" } });
    await say("And now?");
    const alerts = page.getByRole("alert").filter({ hasText: "the key has expired" });
    await alerts.getByText("Since").waitFor();
    assert.equal(await alerts.count(), 1);
  });

  await t.test("says before and after sending that the model will not see an image", async () => {
    await page.locator("input[type=file]").setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: png(8, 8) });
    const warning = page.getByRole("alert").filter({ hasText: "The model will not see these images" });
    await warning.getByRole("link", { name: "Providers" }).waitFor();
    await tab.check("chat-blind");
    await say("Look");
    await log.getByText("I could not see the picture that you sent.").waitFor();
    assert.equal(await warning.count(), 0);
  });

  await t.test("names a provider that does not exist", async () => {
    host.write("bots/stray/bot.toml", 'provider = "gone"\n');
    await role("navigation", "Bots").getByRole("link", { name: "stray" }).click();
    await page.getByText("stray · gone").waitFor();
    await page
      .getByRole("alert")
      .filter({ hasText: /no provider.*gone/ })
      .first()
      .waitFor();
  });

  await t.test("logs no errors", () => assert.deepEqual(complaints, []));
});
