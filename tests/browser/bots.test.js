import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { plugin, withManifest } from "../support/plugins.js";

const MANIFEST = `api = 1\nkind = "persona"\nversion = "1.0.0"\nid = "plain"\ndescription = "${MARKUP}"\nsecrets.licence = { description = "${MARKUP}", required = true }`;

test("the Bots page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const model = await ScriptedModel.start(t);
  const host = await Host.start(t, {
    "insula.toml": model.settings(),
    "plugins/plain.wasm": withManifest(plugin("probe_persona"), MANIFEST),
  });
  const field = (label) => page.getByLabel(label, { exact: true });
  const card = (name) => role("article", name);
  const dialog = page.getByRole("dialog");
  const confirm = async (text) => {
    await role("button", text, dialog).click();
    await dialog.waitFor({ state: "detached" });
  };
  await open(host, "/bots");

  await t.test("adds a bot with a Persona, a provider and a folder, under a name that is free", async () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "insula-folder-"));
    t.after(() => fs.rmSync(folder, { recursive: true }));
    await role("button", "Add a bot").click();
    await field("Name").fill("main");
    await role("button", "Add", dialog).click();
    await dialog.getByText("already a bot named main").waitFor();
    await field("Name").fill("scout");
    await field("Persona").selectOption("plain");
    await field("Provider").selectOption("mock");
    await field("Folder to read").fill(path.join(folder, "absent"));
    await field("licence").fill("for-this-persona");
    assert.equal(await dialog.getByText(MARKUP).count(), 2);
    await role("region", "Requested grants").getByText("Be the bot").waitFor();
    await check("add-bot");
    await role("button", "Approve and add").click();
    await dialog.getByRole("alert").getByText("absent").waitFor();
    assert.deepEqual((await host.api("GET", "/secrets")).secrets, []);
    fs.writeFileSync(path.join(folder, "a-file"), "");
    await field("Folder to read").fill(path.join(folder, "a-file"));
    await role("button", "Approve and add").click();
    await dialog.getByText(/“Folder to read” names .*a-file, which is a file and not a folder/).waitFor();
    await field("Folder to read").fill(folder);
    await confirm("Approve and add");
    await card("scout").getByText("mock · scripted").waitFor();
    assert.equal((await host.status("scout")).persona, "plain");
    assert.equal((await host.world("workspace", "scout")).config.folder, folder);
  });

  await t.test("refuses a stale save, and then saves only the settings that were edited", async () => {
    await role("button", "Settings", card("main")).click();
    await field("Quiet gap").fill("0.75");
    await host.api("PUT", "/bots/main/settings", { timezone: "Europe/Lisbon" });
    await role("button", "Save", dialog).click();
    await dialog.getByRole("alert").getByText("changed elsewhere").waitFor();
    assert.doesNotMatch(host.read("bots/main/bot.toml"), /quiet_gap_ms/);
    await until("the newer zone", async () => (await field("Time zone").inputValue()) === "Europe/Lisbon");
    await confirm("Save");
    assert.match(host.read("bots/main/bot.toml"), /quiet_gap_ms = 750/);
    assert.equal((await host.status()).timezone, "Europe/Lisbon");
  });

  await t.test("refuses a shortest wait above the longest", async () => {
    await role("button", "Settings", card("main")).click();
    await dialog.getByLabel("Shortest wait").fill("500");
    await role("button", "Save", dialog).click();
    await dialog.getByText("the shortest wait (500 s) is above the longest (15 s)").waitFor();
    await role("button", "Cancel", dialog).click();
  });

  await t.test("does not show an unsaved prompt of a removed bot in a new bot of that name", async () => {
    const editor = role("textbox", "Text of the prompt");
    await host.api("PUT", "/bots/twin", {});
    await open(host, "/bots/twin/persona/prompts");
    await editor.fill("For the first twin alone.");
    await role("link", "Bots").click();
    await host.api("DELETE", "/bots/twin");
    await host.api("PUT", "/bots/twin", {});
    await open(host, "/bots/twin/persona/prompts");
    await until("the plugin's prompt", async () => !(await editor.inputValue()).includes("first twin"));
    await open(host, "/bots/main/chat");
    await role("link", "Bots").click();
    await host.api("DELETE", "/bots/twin");
  });

  await t.test("refuses an unknown time zone, and warns before it keeps less", async () => {
    await role("button", "Settings", card("main")).click();
    await field("Time zone").fill("Mars/Olympus");
    await role("button", "Save", dialog).click();
    await dialog.getByRole("alert").getByText("Mars/Olympus").waitFor();
    await field("Time zone").fill("Asia/Tokyo");
    await field("Attachments").fill("30");
    await check("bot-settings");
    await confirm("Save and delete older data");
    const { timezone, batching, retention } = await host.api("GET", "/bots/main/settings");
    assert.deepEqual([timezone, batching.quietGapMs, retention.attachmentsDays], ["Asia/Tokyo", 750, 30]);

    await role("button", "Settings", card("main")).click();
    await field("Attachments").fill("");
    await field("Time zone").fill("");
    await confirm("Save");
    assert.doesNotMatch(host.read("bots/main/bot.toml"), /^timezone/m);
    assert.ok(!(await host.api("GET", "/bots/main/settings")).retention.attachmentsDays);
  });

  await t.test("shows at a glance which bots are paused, in trouble or unable to start", async () => {
    model.script = () => ({ status: 401, error: { message: MARKUP } });
    await host.api("POST", "/bots/scout/chat", { text: "Hello" });
    host.write("bots/broken/bot.toml", "provider = \n");
    await host.problem(/broken/);
    await role("button", "Pause", card("main")).click();
    await card("main").getByText("Paused").waitFor();
    await card("scout").getByText(MARKUP).waitFor();
    await card("broken").getByText("could not start").waitFor();
    await check("bots");
  });

  await t.test("switches bots and stays on the page, also from a phone's menu", async () => {
    await role("link", "Worlds").click();
    await page.setViewportSize({ width: 375, height: 740 });
    await role("button", "Menu").press("Enter");
    await check("menu");
    await role("navigation", "Bots").getByRole("link", { name: "scout" }).press("Enter");
    await page.waitForURL(/#\/bots\/scout\/worlds$/);
    await role("navigation", "Bots").waitFor({ state: "hidden" });
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  await t.test("follows a link that is taken the moment that the console appears", async () => {
    await page.addInitScript(() => {
      if (location.search !== "?hasty") return;
      new MutationObserver((_, observer) => {
        if (!document.querySelector(".shell")) return;
        observer.disconnect();
        location.hash = "#/bots/main/usage";
      }).observe(document, { childList: true, subtree: true });
    });
    await page.goto(`${host.url}/?hasty`);
    await role("heading", "Usage").waitFor();
    assert.match(page.url(), /#\/bots\/main\/usage$/);
  });

  await t.test("removes bots down to none, and says where their files went", async () => {
    await role("link", "Bots").click();
    for (const name of ["scout", "broken", "main"]) {
      await role("button", "Remove", card(name)).click();
      await confirm("Remove");
      await card(name).waitFor({ state: "detached" });
      const moved = await page.getByRole("note").locator("code").innerText();
      assert.ok(moved.includes(name) && fs.existsSync(`${moved}/bot.toml`), moved);
    }
    await page.getByText("No bots yet").waitFor();
    await open(host, "/bots/main/chat");
    await role("heading", "There is nothing at this address").waitFor();
  });

  await t.test("logs no errors", () => quiet(400, 404, 409, 422));
});
