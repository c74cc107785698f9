import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { Host, until } from "../support/host.js";
import { plugin, withManifest } from "../support/plugins.js";

const dice = (version, more = "") =>
  withManifest(plugin("dice"), `api = 1\nkind = "world"\nid = "dice"\nversion = "${version}"\n${more}`);

test("the Worlds page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const host = await Host.start(t, { "plugins/showcase.wasm": plugin("showcase") });
  const mounted = (id) => role("article", id, role("region", "Mounted Worlds"));
  const offered = (name) => role("article", name, role("region", "Available plugins"));
  const upload = async (name, buffer) => {
    const chooser = page.waitForEvent("filechooser");
    await role("button", "Upload a plugin").click();
    await (await chooser).setFiles({ name, buffer, mimeType: "application/wasm" });
  };
  const stored = () => fs.readFileSync(host.path("plugins/dice.wasm"));
  const [first, second] = [dice("1.0.0", `description = "${MARKUP}"`), dice("2.0.0")];
  await open(host, "/bots/main/worlds");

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

  await t.test("previews the prompt, the tools and their cost, and mounts with settings", async () => {
    await role("button", "Mount showcase").click();
    const dialog = role("dialog", "Mount showcase");
    await dialog.getByText("You read the morning papers. <img").waitFor();
    await dialog.getByText("Repeats its arguments and the settings. <img").waitFor();
    await dialog.getByText(/Adds about \d+ tokens/).waitFor();
    await check("mount");
    await role("checkbox", "Muted", dialog).check();
    await role("button", "Approve and mount", dialog).click();
    await mounted("showcase").getByText("Mirror <img").waitFor();
    assert.deepEqual((await host.world("showcase")).config, { muted: true });
  });

  await t.test("takes a file that is dropped on it", async () => {
    const dataTransfer = await page.evaluateHandle((base64) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (each) => each.charCodeAt(0))], "download.wasm"));
      return transfer;
    }, first.toString("base64"));
    await mounted("webhook").dispatchEvent("drop", { dataTransfer });
    await offered("dice").getByText(MARKUP).waitFor();
    assert.ok(stored().equals(first));
  });

  await t.test("says why it refuses an upload", async () => {
    await upload("page.wasm", Buffer.from("<html>Not found</html>"));
    await page.getByRole("alert").getByText("not a WebAssembly file").waitFor();
  });

  await t.test("warns before a file replaces another, and names the mounts that will run it", async () => {
    await host.mount("dice");
    await mounted("dice").waitFor();
    await upload("other.wasm", second);
    const dialog = role("dialog", "Replace dice.wasm?");
    await dialog.getByText("inherits the grants that you approved").waitFor();
    await dialog.getByText("main/dice").waitFor();
    await check("replace");
    await role("button", "Cancel", dialog).click();
    assert.ok(stored().equals(first));

    await upload("other.wasm", second);
    await role("button", "Replace", dialog).click();
    await mounted("dice").getByText("2.0.0").waitFor();
  });

  await t.test("rolls back", async () => {
    await role("button", "Roll back", mounted("dice")).click();
    await role("button", "Roll back", role("dialog", "Roll back dice?")).click();
    await mounted("dice").getByText("1.0.0").waitFor();
    await role("button", "Upgrade", mounted("dice")).waitFor();
  });

  await t.test("lists a corrupt file with the reason, and offers only to remove it", async () => {
    host.write("plugins/broken.wasm", "<html>Not found</html>");
    await offered("broken.wasm").getByText("not a WebAssembly file").waitFor();
    await check("worlds");
    assert.deepEqual(await offered("broken.wasm").getByRole("button").allInnerTexts(), ["Remove"]);
    await role("button", "Remove broken.wasm").click();
    await role("button", "Remove", role("dialog", "Remove broken.wasm?")).click();
    await offered("broken.wasm").waitFor({ state: "detached" });
    assert.equal(fs.existsSync(host.path("plugins/broken.wasm")), false);
  });

  await t.test("hides a World and shows it again", async () => {
    await role("button", "Hide", mounted("dice")).click();
    await mounted("dice").getByText("Hidden").waitFor();
    assert.equal((await host.world("dice")).visible, false);
    await role("button", "Show", mounted("dice")).click();
    await mounted("dice").getByText("Hidden").waitFor({ state: "detached" });
    assert.equal((await host.world("dice")).visible, true);
  });

  await t.test("restarts a World, which loses what it had not stored", async () => {
    const count = async () => parseInt((await host.api("GET", "/bots/main/worlds/showcase/page")).badges[0].value);
    await host.api("POST", "/bots/main/worlds/showcase/actions/refresh", {});
    assert.equal(await count(), 1);
    await role("button", "Restart", mounted("showcase")).click();
    await page.getByText("showcase has restarted").waitFor();
    assert.equal(await count(), 0);
  });

  await t.test("offers to remove a file only once it is unmounted", async () => {
    assert.equal(await role("button", "Remove dice.wasm").count(), 0);
    await role("button", "Unmount", mounted("dice")).click();
    await role("button", "Unmount", role("dialog", "Unmount dice?")).click();
    await role("button", "Remove dice.wasm").click();
    await role("button", "Remove", role("dialog", "Remove dice.wasm?")).click();
    await until("the file to go", () => !fs.existsSync(host.path("plugins/dice.wasm")));
  });

  await t.test("approves a mount that was written by hand", async () => {
    host.write(
      "bots/main/bot.toml",
      `${host.read("bots/main/bot.toml")}\n[worlds.second]\nplugin = "showcase"\ntool_prefix = "second_"\n`,
    );
    await role("link", "second", mounted("second")).click();
    await role("button", "Review and mount again").click();
    await role("button", "Approve and mount", role("dialog", "Mount showcase")).click();
    await page.getByText("Running", { exact: true }).waitFor();
    assert.equal((await host.world("second")).toolPrefix, "second_");
  });

  // A World's page is asked for while that World cannot answer.
  await t.test("logs no errors", () => quiet(400, 409, 503));
});
