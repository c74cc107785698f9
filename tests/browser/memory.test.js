import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { Host } from "../support/host.js";

const NOTES = "people/neighbours.md";
const ODD = "<img src=x onerror=alert(1)> & #?.md";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("the Memory page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const host = await Host.start(t);
  const route = (path) => `/bots/main/memory/file?${new URLSearchParams({ path })}`;
  const write = (path, text) => host.api("PUT", route(path), text);
  const read = (path) => host.api("GET", route(path));
  const paths = async () => (await host.api("GET", "/bots/main/memory")).files.map(({ path }) => path);
  const editor = role("textbox", "Content");
  const dialog = page.getByRole("dialog");
  const versions = page.locator("details");
  const confirm = async (name) => {
    await role("button", name, dialog).click();
    await dialog.waitFor({ state: "detached" });
  };
  const save = async (button = "Save") => {
    await role("button", button).click();
    await page.getByText("Unsaved").first().waitFor({ state: "detached" });
  };
  const choose = async (path) => {
    await page.getByTitle(path, { exact: true }).click();
    await role("heading", path).waitFor();
  };
  await write(ODD, `# Heard\n\n${MARKUP}\n\n![far](https://example.com/pixel.png)\n`);
  await write("windows.txt", "one\r\ntwo\r\n");
  await open(host, "/bots/main/memory");

  await t.test("shows names and content as text, and loads no remote image", async () => {
    await choose(ODD);
    assert.ok((await editor.inputValue()).includes(MARKUP));
    await role("button", "Read").click();
    await page.getByText("Heard", { exact: true }).waitFor();
    await check("memory-read");
  });

  await t.test("creates a file, but not over another, and edits it", async () => {
    await role("button", "New file").click();
    await role("textbox", "Path").fill("windows.txt");
    await role("button", "Create").click();
    await dialog.getByText("windows.txt is already there.").waitFor();
    await role("textbox", "Path").fill("notes/");
    await role("button", "Create").click();
    await dialog.getByText("it names a folder").waitFor();
    await role("textbox", "Path").fill(NOTES);
    await confirm("Create");
    await role("heading", NOTES).waitFor();
    await editor.fill("Upstairs: likes tea.\n");
    await save();
    await editor.fill("Upstairs: likes tea.\nNext door: has a cat.\n");
    await save();
    assert.equal(await read(NOTES), "Upstairs: likes tea.\nNext door: has a cat.\n");
    await check("memory");
  });

  await t.test("follows the bot's changes, until there is an edit that they would replace", async () => {
    await write(NOTES, "Upstairs: likes coffee.\n");
    await page.waitForFunction(() => document.querySelector("textarea").value.includes("coffee"));
    await editor.fill("Upstairs: likes cocoa.\n");
    await write(NOTES, `Upstairs: moved out. ${MARKUP}\n`);
    await role("button", "Save").click();
    await page.getByText("Nothing was saved").waitFor();
    await role("group", "Differences").locator("del", { hasText: MARKUP }).waitFor();
    assert.equal(await editor.inputValue(), "Upstairs: likes cocoa.\n");
    assert.match(await read(NOTES), /moved out/);
    await check("memory-stale");
    await save("Save mine anyway");
    assert.equal(await read(NOTES), "Upstairs: likes cocoa.\n");
  });

  await t.test("keeps a file's line ends", async () => {
    await choose("windows.txt");
    await editor.fill("one\ntwo\nthree\n");
    await save();
    assert.equal(await read("windows.txt"), "one\r\ntwo\r\nthree\r\n");
  });

  await t.test("takes an upload, shows a picture, and gives it back", async () => {
    const buffer = Buffer.from(PIXEL, "base64");
    await role("button", "New file").click();
    await dialog.locator("input[type=file]").setInputFiles({ name: "dot.png", mimeType: "image/png", buffer });
    await confirm("Create");
    await role("img", "dot.png").evaluate((image) => image.decode());
    assert.equal(await editor.count(), 0);
    const download = page.waitForEvent("download");
    await role("link", "Download").click();
    assert.ok(fs.readFileSync(await (await download).path()).equals(buffer));
  });

  await t.test("shows what each version of a file changed, and restores one", async () => {
    await choose(NOTES);
    await role("link", "Versions").click();
    await versions.nth(5).waitFor();
    await versions.nth(3).locator("summary").click();
    await versions.nth(3).locator("ins").waitFor();
    assert.deepEqual(await versions.nth(3).locator("ins, del").allInnerTexts(), ["Next door: has a cat."]);
    await role("button", "Restore this version").click();
    await dialog.locator("del", { hasText: "cocoa" }).waitFor();
    await confirm("Restore");
    assert.equal(await read(NOTES), "Upstairs: likes tea.\nNext door: has a cat.\n");
  });

  await t.test("deletes a file, and brings it back", async () => {
    await role("link", "Files").click();
    await choose(ODD);
    await role("button", "Delete").click();
    await confirm("Delete");
    assert.ok(!(await paths()).includes(ODD));
    await role("link", "History").click();
    await versions.first().locator("summary").click();
    await page.locator("del", { hasText: MARKUP }).waitFor();
    await check("memory-history");
    await role("button", "Bring back").click();
    await confirm("Restore");
    assert.match(await read(ODD), /^# Heard/);
  });

  await t.test("pages back through the history, and restores all of Memory", async () => {
    for (let day = 0; day < 30; day++) await write("diary.md", `Day ${day}\n`);
    await page.reload();
    await role("button", "Older").click();
    const version = versions.filter({ hasText: "windows.txt" }).last();
    await version.locator("summary").click();
    await role("button", "Restore all of Memory to this version", version).click();
    await confirm("Restore");
    assert.equal(await read("windows.txt"), "one\r\ntwo\r\n");
    assert.deepEqual(
      (await paths()).filter((path) => [NOTES, "diary.md", ODD].includes(path)),
      [ODD],
    );
  });

  await t.test("exports the history, and forgets a file that is there or deleted", async () => {
    const download = page.waitForEvent("download");
    await role("link", "Export as a git repository").click();
    assert.ok(fs.readFileSync(await (await download).path()).includes("memory.git/refs/heads/main"));

    const versionsOf = async (path) => (await host.api("GET", `/bots/main/memory/history?path=${path}`)).versions;
    await role("link", "Files").click();
    await choose("windows.txt");
    await role("button", "Forget").click();
    await check("memory-forget");
    await confirm("Forget");
    assert.ok(!(await paths()).includes("windows.txt"));
    await open(host, "/bots/main/memory/history?path=diary.md");
    await role("button", "Forget").click();
    await confirm("Forget");
    assert.deepEqual([await versionsOf("windows.txt"), await versionsOf("diary.md")], [[], []]);
  });

  await t.test("keeps the draft of a file that was deleted meanwhile, and says why another is not shown", async () => {
    await write("fleeting.txt", "Old.");
    const headers = { authorization: `Bearer ${host.token}` };
    const body = Buffer.from([0xff, 0xfe, 0xfd, 0xfc]);
    await fetch(`${host.url}/api/v1${route("four.bin")}`, { method: "PUT", headers, body });
    await open(host, "/bots/main/memory");
    await choose("fleeting.txt");
    await editor.fill("New.");
    await choose("four.bin");
    await page.getByText("not text in UTF-8").waitFor();
    await host.api("DELETE", route("fleeting.txt"));
    await host.api("DELETE", route("four.bin"));
    await page.getByTitle("four.bin").waitFor({ state: "detached" });
    await choose("fleeting.txt");
    assert.equal(await editor.inputValue(), "New.");
  });

  await t.test("logs no errors", () => quiet(400, 404, 409));
});
