import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { Host } from "../support/host.js";
import { plugin } from "../support/plugins.js";

test("the Worlds page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, complaints } = tab;
  const host = await Host.start(t, { "plugins/dice.wasm": plugin("dice") });
  const mounted = (id) => role("article", id, role("region", "Mounted Worlds"));
  await page.goto(host.consoleUrl);
  await role("link", "Worlds").click();

  await t.test("shows a plugin's grants, takes its secret, and gives a hook that works", async () => {
    await role("button", "Mount webhook").click();
    const dialog = role("dialog", "Mount webhook");
    await dialog.getByText("Answer HTTP requests under /hooks").waitFor();
    const secret = dialog.getByLabel("token", { exact: true });
    assert.equal(await secret.getAttribute("type"), "password");
    await secret.fill("for-senders-only");
    await role("button", "Approve and mount", dialog).click();

    const hook = await mounted("webhook").getByText(`${host.url}/hooks/`).innerText();
    const headers = { authorization: "Bearer for-senders-only" };
    assert.equal((await fetch(hook, { method: "POST", headers, body: "The build passed" })).status, 202);
    assert.match(host.read("bots/main/bot.toml"), /approved = .*"inbound:token"/);
    assert.doesNotMatch(await page.content(), /for-senders-only/);
  });

  await t.test("lists a corrupt file with the reason, and does not offer to mount it", async () => {
    host.write("plugins/broken.wasm", "<html>Not found</html>");
    const card = role("article", "broken.wasm");
    await card.getByText("not a WebAssembly file").waitFor();
    assert.equal(await card.getByRole("button").count(), 0);
  });

  await t.test("calls a tool from a form made of its schema", async () => {
    await host.mount("dice");
    await role("button", "Try roll").click();
    await role("spinbutton", "sides").fill("12");
    await role("button", "Run").click();
    await role("status", "Result").getByText("Rolled 1d12").waitFor();
  });

  await t.test("hides a World and shows it again", async () => {
    const isVisible = async () => (await host.status()).worlds.find(({ id }) => id === "dice").visible;
    await role("button", "Hide", mounted("dice")).click();
    await mounted("dice").getByText("Hidden").waitFor();
    assert.equal(await isVisible(), false);
    await role("button", "Show", mounted("dice")).click();
    await mounted("dice").getByText("Hidden").waitFor({ state: "detached" });
    assert.equal(await isVisible(), true);
  });

  await t.test("logs no errors", () => assert.deepEqual(complaints, []));
});
