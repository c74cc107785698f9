import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { Host, until } from "../support/host.js";
import { webServer } from "../support/peers.js";
import { plugin, withManifest } from "../support/plugins.js";

const persona = (version, more = "") =>
  withManifest(
    plugin("probe_persona"),
    `api = 1\nkind = "persona"\nid = "stand-in"\nversion = "${version}"\ndescription = "${MARKUP}"\n` +
      `settings = { type = "object" }\n${more}`,
  );

test("the Persona page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const host = await Host.start(t, {
    "plugins/stand-in.wasm": persona("1.0.0"),
    "plugins/showcase.wasm": plugin("showcase"),
  });
  await host.mount("showcase");
  const part = (name) => role("navigation", "Parts of this page").getByRole("link", { name }).click();
  const mounted = () => host.api("GET", "/bots/main/worlds/persona");
  const given = () => mounted().then(({ config, secretsSet }) => [config, secretsSet]);
  const saved = () => page.getByText("Unsaved", { exact: true }).waitFor({ state: "detached" });
  const editor = role("textbox", "Text of the prompt");
  const { prompt: key } = (await host.api("GET", "/bots/main/prefix")).segments.find(({ prompt }) => prompt);
  const stored = async () => (await host.api("GET", "/bots/main/prompts")).prompts.find((each) => each.key === key);
  await open(host, "/bots/main/persona");

  await t.test("changes a setting", async () => {
    await role("region", "About").getByText("file Memory").waitFor();
    await check("persona");
    await part("Settings");
    await role("spinbutton", "Soft rounds").fill("4");
    await check("persona-settings");
    await role("button", "Save").click();
    await saved();
    assert.deepEqual((await mounted()).config, { soft_rounds: 4 });
  });

  await t.test("previews the whole prefix before anything is saved", async () => {
    await part("Prompts");
    await role("combobox", "Prompt").selectOption(`persona/${key}`);
    await editor.fill(`Be brief. ${MARKUP}`);
    const prefix = role("group", "Prefix");
    await prefix.locator("mark").getByText(`Be brief. ${MARKUP}`).waitFor();
    await prefix.getByText("You read the morning papers.").waitFor();
    assert.doesNotMatch(await host.prefix(), /Be brief/);
    await check("prompts");
    await editor.press("Control+s");
    await until("the new prefix", async () => (await host.prefix()).includes("Be brief."));
    await saved();
  });

  await t.test("refuses a stale save, and keeps the text, also through a visit to another page", async () => {
    await editor.fill("Mine, {{nobody | friend}}.");
    await page.getByText("no such placeholder: nobody").waitFor();
    await host.api("PUT", `/bots/main/prompts/persona/${key}`, { text: "Theirs." });
    const answer = page.waitForResponse((response) => response.request().method() === "PUT");
    await role("button", "Save").click();
    assert.equal((await answer).status(), 409);
    await role("link", "Memory").click();
    await role("heading", "Memory").waitFor();
    await page.goBack();
    await role("group", "Differences").locator("del", { hasText: "Theirs." }).waitFor();
    assert.equal(await editor.inputValue(), "Mine, {{nobody | friend}}.");
    assert.equal((await stored()).overridden, "Theirs.");
    await check("prompt-stale");

    await role("button", "Save mine anyway").click();
    await saved();
    assert.equal((await stored()).overridden, "Mine, {{nobody | friend}}.");
  });

  await t.test("goes back to the plugin's prompt", async () => {
    await role("button", "Use the plugin's version").click();
    await role("button", "Use the plugin's version", page.getByRole("dialog")).click();
    await page.getByText("The plugin's version", { exact: true }).waitFor();
    const { overridden, template } = await stored();
    assert.deepEqual([overridden, await editor.inputValue()], [null, template]);
  });

  const FILE = "/bots/main/memory/file?path=CONSTITUTION.md";

  await t.test("an open preview follows the constitution, and has the end of a long one", async () => {
    await host.api("PUT", FILE, `${"Be kind. ".repeat(1000)}\nNever name the cat.`);
    await role("group", "Prefix").getByText("Never name the cat.").waitFor();
  });

  await t.test("a constitution that is cut says so in its editor and in Health, until it fits", async () => {
    const warning = page.getByText("Only the first 32000 of its 40000 characters reach the model");
    await open(host, "/bots/main/memory?path=CONSTITUTION.md");
    await role("textbox", "Content").fill("x".repeat(40_000));
    await role("button", "Save").click();
    await warning.waitFor();
    await check("constitution-cut");
    await open(host, "/diagnostics");
    await role("link", "persona · CONSTITUTION.md").waitFor();
    await check("constitution-health");
    assert.match((await host.cli(["doctor"])).stdout, /Persona of main.*Only the first 32000/);
    await host.api("PUT", FILE, "Be kind.");
    await warning.waitFor({ state: "detached" });
  });

  await t.test("a constitution is deleted with a warning, and is not replaced unasked", async () => {
    await open(host, "/bots/main/memory?path=CONSTITUTION.md");
    await role("button", "Delete").click();
    await page.getByText("The bot goes without it").waitFor();
    await check("constitution-delete");
    await role("button", "Delete", page.getByRole("dialog")).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await host.api("POST", "/bots/main/worlds/persona/restart");
    assert.equal((await host.request("GET", FILE)).status, 404);
    await open(host, "/bots/main/persona");
    await page.getByText("It is missing").waitFor();
    await role("button", "Use the factory text").click();
    await page.getByText("It is missing").waitFor({ state: "detached" });
    await until("the new prefix", async () =>
      (await host.prefix()).includes(host.read("bots/main/memory/CONSTITUTION.md").trim()),
    );
  });

  await t.test("lists timers, and cancels one", async () => {
    await part("Timers");
    await page.getByRole("cell").getByText("Send <img").waitFor();
    await check("timers");
    await role("button", "Cancel digest").click();
    await role("button", "Cancel the timer").click();
    await page.getByText("No timers are set").waitFor();
    assert.deepEqual((await host.api("GET", "/bots/main/timers")).timers, []);
  });

  await t.test("swaps in another Persona", async () => {
    await part("Swap");
    await page.getByText(MARKUP).waitFor();
    await check("swap");
    await role("button", "Swap in stand-in").click();
    await page.getByText("secrets and prompts of companion are set aside").waitFor();
    await role("button", "Approve and swap").click();
    await role("region", "About").getByText("stand-in 1.0.0").waitFor();
    assert.equal((await host.status()).persona, "stand-in");
  });

  await t.test("shows the Persona's denials", async () => {
    await host.call("persona", "mind", { op: "http", url: (await webServer(t)).url });
    await part("Access (1)");
    await role("list", "Denials and changes").getByText("Denied", { exact: true }).waitFor();
    assert.equal(await role("button", "Revoke persona").count(), 0);
    await check("access");
  });

  await t.test(
    "shows its waiting file, upgrades to it with new settings and secrets, and rolls all that back",
    async () => {
      host.write("plugins/stand-in.wasm", persona("2.0.0", "secrets.key = {}"));
      await part("Overview");
      const before = (await mounted()).config;
      await role("button", "Upgrade with other settings…").click();
      await page.getByLabel("key", { exact: true }).fill("for-the-second-version");
      await role("textbox", "JSON object").fill('{"word": "second"}');
      await role("button", "Approve and upgrade", page.getByRole("dialog")).click();
      await role("region", "About").getByText("stand-in 2.0.0").waitFor();
      assert.deepEqual(await given(), [{ word: "second" }, ["key"]]);
      await role("button", "Roll back").click();
      await role("button", "Roll back", page.getByRole("dialog")).click();
      await role("region", "About").getByText("stand-in 1.0.0").waitFor();
      assert.deepEqual(await given(), [before, []]);
    },
  );

  await t.test("does not take up the waiting file along with a setting", async () => {
    await part("Settings");
    await role("textbox", "JSON object").fill('{"word": "kept"}');
    await role("button", "Save").click();
    await saved();
    const { version, config } = await mounted();
    assert.deepEqual({ version, config }, { version: "1.0.0", config: { word: "kept" } });
  });

  await t.test("logs no errors", () => quiet(404, 409));
});
