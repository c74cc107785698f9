import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { Host } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { probe } from "../support/plugins.js";

const SECRETS = { key: "sk-provider-0123456789", hook: "hook-token-0123456789", header: "header-value-0123456789" };

test("the Diagnostics page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, complaints } = tab;
  const model = await ScriptedModel.start(t);
  const settings = model.settings(`secret = "MOCK_KEY"\nheaders = { x-gateway-token = "${SECRETS.header}" }`);
  const host = await Host.start(t, {
    "insula.toml": settings,
    "secrets.env": `MOCK_KEY=${SECRETS.key}\n`,
    "plugins/probe.wasm": probe(),
  });
  await host.mount("probe");
  await host.mount("webhook", { secrets: { token: SECRETS.hook } });
  const log = (line) => host.call("probe", "act", { op: "log", text: line });
  const lines = role("list", "Lines, newest first").getByRole("listitem");
  const goTo = (name) => role("link", name, role("navigation", "Diagnostics")).click();
  const dialog = page.getByRole("dialog");
  await open(host, "/diagnostics");

  await t.test("shows the host's problems until they are mended", async () => {
    await page.getByText("All is well").waitFor();
    host.write("insula.toml", `"${MARKUP}" = 1\n${settings}`);
    await role("region", "The host's problems").getByText(MARKUP).waitFor();
    await check("health");
    host.write("insula.toml", settings);
    await page.getByText("All is well").waitFor();

    const own = host.read("bots/main/bot.toml");
    host.write("bots/main/bot.toml", own.replace('"offline"', '"gone"'));
    await role("link", "Go to Providers", role("region", "The host's problems")).waitFor();
    host.write("bots/main/bot.toml", own);
    await page.getByText("All is well").waitFor();
  });

  await t.test("follows the log, and filters it", async () => {
    await goTo("Log");
    await lines.first().waitFor();
    await log(`first ${MARKUP}`);
    await lines.getByText(`first ${MARKUP}`).waitFor();
    await check("logs");
    await log("a needle");
    await role("searchbox", "Search the log").fill("NEEDLE");
    await lines.nth(1).waitFor({ state: "detached" });
    await role("button", "probe", lines.filter({ hasText: "a needle" })).click();
    await page.reload();
    await role("button", "Drop the filter mount probe").waitFor();
    assert.match(await lines.innerText(), /a needle/);
    await role("combobox", "Level").selectOption("Errors");
    await page.getByText("No line matches").waitFor();
  });

  await t.test("lists tool calls, a page at a time", async () => {
    await Promise.all(
      Array.from({ length: 4 }, async () => {
        for (let count = 0; count < 25; count++) await host.call("probe", "act", { op: "environment" });
      }),
    );
    await goTo("Tool calls");
    const rows = role("table", "Tool calls").locator("tbody tr");
    await rows.nth(99).waitFor();
    await role("button", "Older").click();
    await rows.last().locator("summary").getByText(MARKUP).click();
    assert.equal(await rows.count(), 2);
    assert.ok(await role("button", "Older").isDisabled());
    await check("tool-log");
  });

  await t.test("offers older calls after a page that the host ended early", async () => {
    const route = /\/tool-log\?/;
    // As at 32 MiB, which would take the browser too long.
    await page.route(route, async (asked) => {
      const response = await asked.fetch();
      await asked.fulfill({ response, json: { calls: (await response.json()).calls.slice(-60) } });
    });
    await goTo("Health");
    await goTo("Tool calls");
    const rows = role("table", "Tool calls").locator("tbody tr");
    await rows.nth(59).waitFor();
    await role("button", "Older").click();
    await rows.last().locator("summary").getByText(MARKUP).waitFor();
    assert.equal(await rows.count(), 42);
    assert.ok(await role("button", "Older").isDisabled());
    await page.unrouteAll({ behavior: "wait" });
  });

  await t.test("leads from the operator's failed call to its own lines in the log", async () => {
    await host.call("probe", "act", { op: "no such thing" });
    await host.call("probe", "act", { op: "nor this" });
    await open(host, "/diagnostics/runs");
    await goTo("Tool calls");
    const row = role("table", "Tool calls").locator("tbody tr").filter({ hasText: "nor this" });
    await row.locator("summary").click();
    await row.getByRole("link").click();
    await lines.getByText("your call of").first().waitFor();
    assert.equal(await lines.getByText("your call of").count(), 1);
  });

  await t.test("exports a report that holds no secret, even one that a plugin logged", async () => {
    await log(`leaked ${SECRETS.key} ${SECRETS.hook} ${host.token}`);
    await goTo("Health");
    const [download] = await Promise.all([page.waitForEvent("download"), role("button", "Export diagnostics").click()]);
    const report = await text(await download.createReadStream());
    assert.ok(JSON.parse(report).log.some(({ message }) => message.startsWith("leaked")));
    assert.ok(report.includes("x-gateway-token"));
    for (const secret of [...Object.values(SECRETS), host.token]) assert.ok(!report.includes(secret), secret);
  });

  await t.test("clears stored data by age, and the log", async () => {
    const clear = async (what, outcome) => {
      await role("button", "Clear Tool calls").click();
      await role("combobox", "What to delete").selectOption(what);
      await role("button", "Clear", dialog).click();
      await page.getByText(outcome).waitFor();
    };
    await goTo("Storage");
    await role("button", "Clear the log").waitFor();
    await check("storage");
    await clear("Older than a day", "Deleted 0 rows");
    await clear("Everything", "Deleted 105 rows");
    assert.deepEqual((await host.api("GET", "/bots/main/tool-log")).calls, []);
    await role("button", "Clear the log").click();
    await role("button", "Clear", dialog).click();
    await dialog.waitFor({ state: "detached" });
    assert.deepEqual((await host.api("GET", "/logs?text=needle")).lines, []);
  });

  await t.test("clears Memory's history", async () => {
    for (const text of ["one", "two"]) await host.api("PUT", "/bots/main/memory/file?path=plan.md", text);
    await role("button", "Clear Memory's history").click();
    await role("combobox", "What to delete").selectOption("Everything");
    await role("button", "Clear", dialog).click();
    await page.getByText("Deleted 2 rows").waitFor();
    assert.equal(await host.api("GET", "/bots/main/memory/file?path=plan.md"), "two");
  });

  await t.test("logs no errors", () => assert.deepEqual(complaints, []));

  await t.test("says that the host is gone, and catches up by itself when it is back", async () => {
    await open(host, "/bots/main/chat");
    await role("textbox", "Message").fill("a draft");
    const banner = page.getByText("Connection lost");
    const address = new URL(host.url).host;
    await host.kill();
    await banner.waitFor();
    // Said where this browser cannot hear it.
    await host.start();
    await host.say("Said in between");
    await host.stop();
    await host.start(address);
    await role("log", "Conversation").getByRole("article").getByText("Said in between").waitFor();
    await banner.waitFor({ state: "detached" });
    assert.equal(await role("textbox", "Message").inputValue(), "a draft");
    await host.say("Said after");
    await role("log", "Conversation").getByRole("article").getByText("Said after").waitFor();
    assert.deepEqual(
      complaints.filter((each) => !each.includes("net::ERR_")),
      [],
    );
  });

  await t.test("lists those runs with how each ended, and links to their lines", async () => {
    await open(host, "/diagnostics/runs");
    const rows = role("table", "Runs").locator("tbody tr");
    await rows.first().waitFor();
    assert.deepEqual(await rows.locator(".light").allInnerTexts(), [
      "Running",
      "Stopped in good order",
      "Killed or crashed",
    ]);
    await check("runs");
    await rows.nth(1).getByRole("link").click();
    const { runs } = await host.api("GET", "/runs");
    await lines.first().waitFor();
    assert.equal(await lines.count(), (await host.api("GET", `/logs?run=${runs[1].id}`)).lines.length);
  });

  await t.test("never offers to clear another bot's data when the one that was meant has gone", async () => {
    await host.api("PUT", "/bots/other", {});
    await open(host, "/diagnostics/storage?bot=other");
    await role("button", "Clear Events").click();
    await dialog.waitFor();
    await host.api("DELETE", "/bots/other");
    await page.getByText("No bot named other is running").waitFor();
    assert.equal(await dialog.count(), 0);
  });
});
