import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { becomes } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { plugin } from "../support/plugins.js";

/** As the showcase ends each of its texts. */
const marked = (text) => `${text} <img src=x onerror=alert(1)>`;
const OPML = '<opml>\n  <body>\n    <outline text="新闻" xmlUrl="https://example.com/feed"/>\n  </body>\n</opml>\n';

test("a World's page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const host = await Host.start(t, { "plugins/showcase.wasm": plugin("showcase") });
  await host.mount("showcase");
  const part = (name) => role("link", name, role("navigation", "Parts of this page")).click();
  const shown = (text) => page.getByText(text).first().waitFor();
  const seen = async () => JSON.parse((await host.call("showcase", "echo")).text);
  const config = async () => (await host.world("showcase")).config;
  const save = async () => {
    await role("button", "Save").click();
    await page.getByText("Unsaved", { exact: true }).waitFor({ state: "detached" });
  };
  await open(host, "/bots/main/worlds");
  await role("link", "showcase").click();

  await t.test("its red lamp, and no other, is among the troubles on the Bots and Diagnostics pages", async () => {
    const trouble = page.getByRole("alert");
    for (const name of ["Bots", "Diagnostics"]) {
      await role("link", name).click();
      await role("heading", name).waitFor();
      assert.equal(await trouble.innerText(), `showcase · ${marked("Mirror")}: ${marked("Checked just now.")}`);
    }
    assert.equal(await page.getByText("All is well").count(), 0);
    await trouble.getByRole("link").click();
  });

  await t.test("shows lamps, badges and web links as text", async () => {
    await shown(marked("Feed reader"));
    const lamps = () => role("list", "Lamps").getByRole("listitem").allInnerTexts();
    const states = { Reader: "online", Index: "loading", Mirror: "error", Mail: "offline" };
    const line = ([label, state]) => `${marked(label)}: ${state} · ${marked("Checked just now.")}`;
    await becomes(lamps, Object.entries(states).map(line));
    await shown(marked("Polling"));
    const links = role("region", "About").getByRole("link");
    assert.deepEqual(await links.allInnerTexts(), [marked("Manual")]);
    assert.equal(await links.getAttribute("rel"), "noopener noreferrer");
    await check("world");
  });

  await t.test("does an action at once, and shows its answer or its error", async () => {
    await role("button", marked("Refresh")).click();
    await shown(marked("Did refresh with {}"));
    await shown(marked("1 items"));
    await role("button", marked("Synchronise")).click();
    await page.getByRole("alert").getByText(marked("The reader is away.")).waitFor();
  });

  await t.test("asks before a dangerous action and before clearing dangerous data", async () => {
    await role("button", marked("Forget all")).click();
    await role("button", marked("Forget all"), page.getByRole("dialog")).click();
    await shown(marked("2 items"));
    await role("button", `Clear ${marked("Archive")}`).click();
    await role("button", "Clear", page.getByRole("dialog")).click();
    await shown(marked("Cleared archive."));
    await shown(marked("0 items"));
  });

  await t.test("fills an action's text from a file, and keeps the lines of a paste", async () => {
    await role("button", marked("Import")).click();
    const dialog = page.getByRole("dialog");
    const choose = (name, buffer) =>
      dialog.locator("input[type=file]").setInputFiles({ name, buffer, mimeType: "text/xml" });
    await choose("photo.png", Buffer.from([0x89, 0xff, 0]));
    await dialog.getByText("photo.png is not UTF-8 text.").waitFor();
    await choose("feeds.opml", Buffer.from(`\uFEFF${OPML}`));
    await dialog.getByRole("alert").waitFor({ state: "detached" });
    await role("textbox", "Folder").evaluate((input) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", "one\ntwo");
      input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
    });
    await check("action");
    await role("button", marked("Import"), dialog).click();
    const answer = await role("status", "Result").filter({ hasText: "Did import" }).innerText();
    assert.deepEqual(JSON.parse(/\{.*\}/.exec(answer)[0]), { opml: OPML, folder: "one\ntwo" });
  });

  await t.test("saves nested objects, choices and lists, and leaves the rest to the defaults", async () => {
    const add = async (list, text) => {
      await role("button", `Add to ${list}`).click();
      await page.keyboard.type(text);
    };
    await part("Settings");
    await role("textbox", marked("Greeting")).fill(MARKUP);
    await role("combobox", "Mode").selectOption("instant");
    await role("spinbutton", "Backoff", role("group", "Retry")).pressSequentially("1.50");
    await add("Keywords", "rust");
    for (const hour of ["7", "12", "0"]) await add("Hours", hour);
    await role("button", "Remove Hours 2").click();
    await role("button", "Add to Feeds").click();
    await role("textbox", "URL", role("group", "Feeds 1")).fill("https://example.com/feed");
    await role("textbox", "Labels").fill('{"__proto__": "kept"}');
    await check("settings");
    await save();
    assert.deepEqual(await config(), {
      greeting: MARKUP,
      mode: "instant",
      retry: { backoff: 1.5 },
      keywords: ["release", "rust"],
      hours: [7, 0],
      feeds: [{ url: "https://example.com/feed" }],
      labels: JSON.parse('{"__proto__": "kept"}'),
    });
    assert.equal((await seen()).settings.mode, "instant");
  });

  await t.test("tells an empty text or list from the default", async () => {
    await role("textbox", marked("Greeting")).fill("");
    await role("button", "Remove Keywords 1").click();
    await role("button", "Remove Keywords 1").click();
    await role("button", "Reset Mode").click();
    await save();
    const { greeting, keywords, mode } = (await seen()).settings;
    assert.deepEqual({ greeting, keywords, mode }, { greeting: "", keywords: [], mode: "digest" });
  });

  await t.test("keeps what the browser or the host refuses", async () => {
    const before = await config();
    await role("textbox", "Labels").fill("{");
    await role("spinbutton", "Backoff").fill("0.3");
    await role("button", "Save").click();
    assert.equal(await page.locator(":focus").evaluate((box) => box.validationMessage), "This is not valid JSON.");
    await role("textbox", "Labels").fill("{}");
    await role("button", "Save").click();
    await page.getByRole("alert").getByText("› Backoff” is wrong: it must be a multiple of").waitFor();
    assert.equal(await role("spinbutton", "Backoff").inputValue(), "0.3");
    assert.deepEqual(await config(), before);

    await host.mount("showcase", { config: { ...before, muted: true } });
    await shown("changed elsewhere");
    assert.ok(await role("button", "Save").isDisabled());
    await check("stale-settings");
    await role("button", "Discard changes").click();
    await role("checkbox", "Muted").and(page.locator(":checked")).waitFor();
  });

  await t.test("sets and removes a secret, and never shows it", async () => {
    const secret = page.getByLabel("token", { exact: true });
    await secret.fill("for-the-reader");
    await part("Tools");
    await part("Settings");
    assert.equal(await secret.inputValue(), "for-the-reader");
    await save();
    await role("button", "Remove the secret token").waitFor();
    assert.equal((await seen()).token, true);
    assert.equal(await secret.inputValue(), "");
    await role("button", "Remove the secret token").click();
    await role("button", "Remove", page.getByRole("dialog")).click();
    await page.getByPlaceholder("Not set").waitFor();
    assert.deepEqual((await host.world("showcase")).secretsSet, []);
  });

  await t.test("takes titles in another language from the page", async () => {
    await role("combobox", "Language").selectOption("zh");
    await role("textbox", marked("问候语")).waitFor();
    await role("spinbutton", "次数", role("group", "Retry")).waitFor();
    await role("combobox", "语言").selectOption("en");
  });

  await t.test("edits its prompt", async () => {
    await part("Prompts");
    await shown(marked("The reader's name."));
    await role("textbox", "Text of the prompt").fill("Skim ");
    await role("button", "{{reader}}").click();
    await role("group", "Prefix").getByText("Skim the morning papers").waitFor();
    await check("world-prompt");
    await save();
    assert.equal(host.read("bots/main/prompts/showcase/world.md"), "Skim {{reader}}");
  });

  await t.test("tries a tool, and sets the policy of all tools", async () => {
    await part("Tools");
    await role("button", "Try echo").click();
    await role("textbox", "Text").fill(MARKUP);
    await role("button", "Run").click();
    assert.deepEqual(JSON.parse(await role("status", "Result").innerText()).arguments, { text: MARKUP });
    await check("tools");
    await role("combobox", "Tools with no policy of their own").selectOption("Deny");
    await role("combobox", "Policy of echo")
      .locator(":checked", { hasText: "Default (Deny)" })
      .waitFor({ state: "attached" });
    assert.equal((await host.world("showcase")).defaultPolicy, "deny");
  });

  await t.test("sets limits, which bind the plugin, and clears them", async () => {
    const limits = async () => Object.entries((await host.world("showcase")).limits).filter(([, set]) => set !== null);
    const [memory, seconds] = [role("spinbutton", "Memory (MiB)"), role("spinbutton", "Tool call (seconds)")];
    const trigger = role("combobox", "Most urgent trigger");
    const settings = await config();
    await part("Access");
    await memory.fill("1");
    await role("button", "Save").click();
    await page.getByRole("alert").getByText("more than its 1 MiB of memory").waitFor();
    assert.deepEqual(await limits(), []);

    await memory.fill("");
    await seconds.fill("30");
    await role("spinbutton", "Connections").fill("0");
    await trigger.selectOption("flush");
    await check("limits");
    // While the World restarts, the host tells of its old limits under a new revision. Here that answer comes late.
    const midway = await host.status();
    midway.worlds.find(({ id }) => id === "showcase").revision = "midway";
    let [requests, isSaved] = [0, false];
    await page.route("**/api/v1/bots/main", async (route) => {
      if (++requests > 1) return;
      await until("the save", () => isSaved);
      await route.fulfill({ json: midway });
    });
    await page.route("**/worlds/showcase", async (route) => {
      const response = await route.fetch();
      await until("the page to ask for the status", () => requests > 0);
      await route.fulfill({ response });
    });
    await save();
    isSaved = true;
    await until("the page to ask again", () => requests > 1);
    assert.equal(await seconds.inputValue(), "30");
    await page.unrouteAll({ behavior: "ignoreErrors" });
    assert.deepEqual(Object.fromEntries(await limits()), {
      toolSeconds: 30,
      connections: 0,
      mostUrgentTrigger: "flush",
    });
    assert.match(host.read("bots/main/bot.toml"), /^tool_seconds = 30$/m);
    assert.deepEqual(await config(), settings);

    await page.reload();
    await becomes(() => seconds.inputValue(), "30");
    await seconds.fill("");
    await role("spinbutton", "Connections").fill("");
    await trigger.selectOption("Default (interrupt)");
    await save();
    assert.deepEqual(await limits(), []);
    assert.doesNotMatch(host.read("bots/main/bot.toml"), /^(tool_seconds|connections|most_urgent_trigger)/m);
  });

  await t.test("shows its own lines of the log, by level", async () => {
    await part("Log");
    await shown(marked("Started."));
    await check("world-logs");
    await role("combobox", "Level").selectOption("warn");
    await page.getByText(marked("Started.")).first().waitFor({ state: "detached" });
    await shown(marked("A feed is slow."));
  });

  await t.test("goes back to the list when it is unmounted, and says what it left going", async () => {
    await role("button", "Unmount").click();
    await role("button", "Unmount", page.getByRole("dialog")).click();
    await role("button", "Mount showcase").waitFor();
    await shown(marked("Switch it off."));
    await check("unmounted");
    await page.goBack();
    await shown("No World is mounted as showcase");
  });

  await t.test("logs no errors", () => quiet(400, 404, 502, 503));
});
