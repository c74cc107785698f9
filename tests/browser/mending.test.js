// A World in trouble shows that, leads to the cure, and stops showing it once it is mended.

import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { Host, until } from "../support/host.js";

const TOKEN = "for-senders-only";

test("mending a World", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const host = await Host.start(t, { "insula.toml": 'hooks_listen = "127.0.0.1:0"\n' });
  await host.mount("webhook", { secrets: { token: TOKEN } });
  const card = role("article", "webhook", role("region", "Mounted Worlds"));
  const post = async (url) =>
    (await fetch(url, { method: "POST", headers: { authorization: `Bearer ${TOKEN}` }, body: "Hello" })).status;
  await open(host, "/bots/main/worlds");
  const hook = await card.getByText("/hooks/main/webhook").innerText();

  await t.test("its hook's address is that of `hooks_listen`", async () => {
    assert.notEqual(new URL(hook).origin, host.url);
    assert.equal(await post(hook), 202);
  });

  await t.test("its card shows that its hook was closed", async () => {
    await host.api("POST", "/bots/main/worlds/webhook/grants", { id: "inbound:token", revoked: true });
    await card.getByText("Its hook is closed").waitFor();
    assert.equal(await card.getByText("Running", { exact: true }).count(), 0);
    assert.equal(await post(hook), 404);
    await check("revoked");
    await role("link", "Give grants back", card).click();
    await role("button", "Give back inbound:token").click();
    await page.getByText("Running", { exact: true }).waitFor();
  });

  await t.test("a failed restart is not called a restart, and its error goes with its cause", async () => {
    await role("link", "Worlds").click();
    await host.api("DELETE", "/secrets/main.webhook.token");
    await role("button", "Restart", card).click();
    await card.getByRole("alert").getByText("needs the secret").waitFor();
    await host.api("PUT", "/secrets/main.webhook.token", { value: TOKEN });
    await card.getByRole("alert").waitFor({ state: "detached" });
  });

  /** The page's list of Worlds stays as it is until `meanwhile` has ended. */
  async function withStaleList(meanwhile) {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    const held = [];
    await page.route("**/api/v1/bots/main", (route) => held.push(released.then(() => route.continue())));
    try {
      await meanwhile();
      await until("the page to ask for its list", () => held.length > 0);
    } finally {
      release();
    }
  }
  async function failToRestart() {
    await host.api("DELETE", "/secrets/main.webhook.token");
    await role("button", "Restart", card).click();
    await card.getByRole("alert").getByText("needs the secret").waitFor();
  }

  await t.test("the error goes though the page never saw its cause", async () => {
    // Once the card shows this, it has the list as it is now.
    await host.api("POST", "/bots/main/worlds/webhook/hide");
    await role("button", "Show", card).waitFor();
    await withStaleList(async () => {
      await failToRestart();
      await host.api("PUT", "/secrets/main.webhook.token", { value: TOKEN });
    });
    await card.getByRole("alert").waitFor({ state: "detached" });
  });

  await t.test("the error stays when the page sees its cause only later", async () => {
    await withStaleList(async () => {
      await host.api("POST", "/bots/main/worlds/webhook/show");
      await failToRestart();
    });
    await role("button", "Hide", card).waitFor();
    // The effects of that render have run by the frame after the next.
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    assert.equal(await card.getByRole("alert").count(), 1);
    await host.api("PUT", "/secrets/main.webhook.token", { value: TOKEN });
    await card.getByRole("alert").waitFor({ state: "detached" });
  });

  await t.test("one that could not start lists its grants, and they can be revoked", async () => {
    await host.api("DELETE", "/secrets/main.webhook.token");
    await host.api("DELETE", "/bots/main/worlds/webhook");
    const table = '[worlds.webhook]\napproved = ["inbound:token", "secret:token"]\n';
    host.write("bots/main/bot.toml", `${host.read("bots/main/bot.toml")}\n${table}`);
    await card.getByText("Failed", { exact: true }).waitFor();
    await check("failed");
    await role("link", "2 grants", card).click();
    await role("button", "Revoke inbound:token").click();
    await role("button", "Give back inbound:token").waitFor();
    assert.match(host.read("bots/main/bot.toml"), /revoked = \["inbound:token"\]/);
    await check("failed-access");

    await role("link", "Overview").click();
    await role("link", "Go to its settings and secrets").click();
    await page.getByLabel("token", { exact: true }).fill(TOKEN);
    await role("button", "Save").click();
    await until("it to run", async () => (await host.world("webhook")).state === "running");
    await page.getByText("needs the secret").waitFor({ state: "detached" });
    assert.equal(await post(hook), 404);
  });

  await t.test("a tool's policy goes back to the default, and an unmounting names those that it ends", async () => {
    const policy = role("combobox", "Policy of terminal_send");
    const policies = async () => (await host.world("terminal")).policies;
    await open(host, "/bots/main/worlds/terminal/tools");
    await policy.selectOption("Ask");
    await until("the policy", async () => (await policies()).terminal_send === "ask");
    await role("button", "Unmount").click();
    await page.getByText("the bot may call every tool freely. Now: terminal_send: Ask.").waitFor();
    await check("unmount-policies");
    await role("button", "Cancel").click();
    await policy.selectOption("Default (Allow)");
    await until("the default", async () => Object.keys(await policies()).length === 0);
  });

  await t.test("logs no errors", () => quiet(400, 404, 503));
});
