import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { Bot, world } from "../support/bot.js";
import { browse, MARKUP } from "../support/browser.js";
import { need } from "../support/needs.js";
import { NOON } from "../support/time.js";

const DAY_MS = 86_400_000;
const PRICES = [{ currency: "USD", cached_input: 10, uncached_input: 100, output: 1000 }];
/** 0.03 + 0.1 + 0.1 USD. */
const USAGE = { prompt_tokens: 4000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 3000 } };

/** A row of the ledger with 1,000 tokens of input and none of output. */
function spent(daysAgo, role, cost, cachedInput, currency = "USD") {
  const ts = Date.now() - daysAgo * DAY_MS;
  const meters = { input: 1000, cachedInput, uncachedInput: 1000 - cachedInput, output: 0 };
  const amounts = { cachedInput: "0", uncachedInput: String(cost), output: "0", other: "0" };
  const charges = [{ currency, basis: "marginal", complete: true, ...amounts }];
  const row = { ts, role, session: role, provider: "mock", model: "older", meters, charges };
  return `INSERT INTO usage (ts, body) VALUES (${ts}, '${JSON.stringify(row)}');`;
}

test("the Usage page", async (t) => {
  const sqlite = need(t, "sqlite3");
  const tab = sqlite && (await browse(t));
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const bot = await Bot.start(t, {
    timezone: NOON,
    provider: { prices: PRICES },
    worlds: { ci: world("plain") },
  });
  await bot.stop();
  const past = [
    spent(20, "main", 9, 0, "XTS"),
    spent(3, "main", 2, 500),
    spent(3, "side", 1, 0),
    spent(2, "main", 0.5, 900),
  ];
  execFileSync(sqlite, ["-bail", bot.path("bots/main/data/bot.sqlite")], { input: past.join("\n") });
  await bot.start();

  const tile = (name) => page.locator(".tiles > div").filter({ has: page.getByRole("term").getByText(name) });
  const cells = (name) =>
    role("table", name)
      .getByRole("row")
      .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.innerText)));

  await t.test("is empty on a day without calls, and counts them as they are made", async () => {
    await open(bot, "/bots/main/usage?range=today");
    await page.getByText("No model calls on these days").waitFor();
    await bot.turn("Hello", { usage: USAGE });
    await tile("Cost").getByText("$0.23").waitFor();
    await tile("Cache hits").getByText("75%").waitFor();
    assert.equal(await role("slider", "Tokens").getAttribute("aria-valuemax"), "23");
  });

  await t.test("draws each day of a week to scale", async () => {
    await role("combobox", "Range").selectOption("Last 7 days");
    await tile("Cost").getByText("$3.73").waitFor();
    const bars = role("slider", "Cost").locator("[data-series] rect");
    const boxes = await bars.evaluateAll((all) =>
      all.map((bar) => bar.getBBox()).map(({ y, height }) => ({ y, height })),
    );
    assert.deepEqual(
      boxes.map(({ height }) => (height / boxes[3].height).toFixed(2)),
      ["2.00", "0.50", "0.23", "1.00"],
    );
    assert.ok(Math.abs(boxes[3].y + boxes[3].height - boxes[0].y) < 0.01, "the second role stands on the first");
  });

  await t.test("reads a chart by keyboard, and as a table", async () => {
    const chart = role("slider", "Cost");
    for (const key of ["End", "ArrowLeft", "ArrowLeft", "ArrowLeft"]) await chart.press(key);
    await chart.getByText("Total $3.00").waitFor();
    assert.match(await chart.getAttribute("aria-valuetext"), /, main \$2\.00, side \$1\.00, Total \$3\.00$/i);
    await check("usage");
    await role("button", "Show as table", role("region", "Cache hits")).click();
    await role("table", "Cache hits").waitFor();
    const rates = (await cells("Cache hits")).slice(1).map((row) => row.slice(1));
    assert.deepEqual(rates, [
      ["50%", "0%"],
      ["90%", "–"],
      ["75%", "–"],
    ]);
  });

  await t.test("groups by model and by World, and keeps a plugin's words as text", async () => {
    await bot.act("ci", { op: "report-usage", model: MARKUP, input: 70, output: 7, cost: "5" });
    await role("combobox", "Grouping").selectOption("By model");
    await role("table", "Sums").getByText(MARKUP).waitFor();
    assert.deepEqual((await cells("Sums")).slice(1), [
      [MARKUP, "1", "70", "7", "–", "$5.00"],
      ["older", "3", "3,000", "0", "47%", "$3.50"],
      ["scripted", "1", "4,000", "100", "75%", "$0.23"],
    ]);
    await role("combobox", "Grouping").selectOption("By World");
    await role("table", "Sums").getByText("No World").waitFor();
    assert.deepEqual((await cells("Sums"))[1], ["ci", "1", "70", "7", "–", "$5.00"]);
  });

  await t.test("keeps currencies apart, and its choices in the address", async () => {
    await role("combobox", "Range").selectOption("Last 30 days");
    await role("combobox", "Currency").selectOption("XTS");
    await page.reload();
    await tile("Cost")
      .getByText(/XTS\s9\.00/)
      .waitFor();
    await tile("Cost").getByText("5 calls not priced").waitFor();
    await role("region", "By World").waitFor();
  });

  await t.test("lists the attempts of the range, and opens one's request", async () => {
    await open(bot, "/bots/main/usage?range=today");
    await tile("Cost").getByText("$5.23").waitFor();
    const attempts = role("table", "Attempts").locator("tbody tr");
    await attempts.nth(1).getByRole("button").click();
    assert.equal(await attempts.count(), 2);
    const sheet = role("dialog", "Request");
    await role("region", "Why the bot woke", sheet).getByText("Hello").waitFor();
    await role("button", "Close", sheet).click();
  });

  await t.test("shows the default cap, lifts it, and refuses a stale save", async () => {
    const dialog = role("dialog", "Caps");
    const useDefault = role("checkbox", "Use the default cap while no daily cap is set", dialog);
    assert.equal(await role("meter", "Cost a day").getAttribute("aria-valuetext"), "$0.23 of $10.00");
    await role("meter", "Cost a day").scrollIntoViewIfNeeded();
    await check("usage-default-cap");
    await role("button", "Edit caps").click();
    await useDefault.uncheck();
    await bot.api("PUT", "/bots/main/settings", { budget: { monthlyTokens: 1e9 } });
    await role("button", "Save", dialog).click();
    await dialog.getByRole("alert").waitFor();
    await role("button", "Cancel", dialog).click();

    await role("button", "Edit caps").click();
    await useDefault.uncheck();
    await role("spinbutton", "Tokens a month", dialog).fill("");
    await role("button", "Save", dialog).click();
    await role("region", "Caps").getByText("None applies").waitFor();
    quiet(409);
  });

  await t.test("sets caps that hold the bot, shows their use, and lifts one", async () => {
    const dialog = role("dialog", "Caps");
    await role("button", "Edit caps").click();
    await role("spinbutton", "Tokens a day", dialog).fill("4200");
    await role("spinbutton", "Cost a day", dialog).fill("20.5");
    await check("usage-caps");
    await role("button", "Save", dialog).click();
    await role("meter", "Tokens a day").waitFor();
    assert.equal(await role("meter", "Tokens a day").getAttribute("aria-valuetext"), "4,100 of 4,200");
    assert.equal(await role("meter", "Cost a day").getAttribute("aria-valuetext"), "$0.23 of $20.50");
    const cursor = await bot.tell("Still there?");
    await bot.statusWhen("the alarm", ({ alarms }) => alarms.some(({ kind }) => kind === "budget"));
    await check("usage-capped");

    await role("button", "Edit caps").click();
    await role("spinbutton", "Tokens a day", dialog).fill("");
    await role("button", "Save", dialog).click();
    await bot.turnWith(cursor);
    assert.deepEqual(
      (await bot.status()).caps.map(({ key, limit }) => [key, limit]),
      [["daily_cost", 20.5]],
    );
  });

  await t.test("says what is wrong with a range", async () => {
    await open(bot, "/bots/main/usage?from=2026-02-01&to=2026-01-01");
    await page.getByRole("alert").getByText("is after").waitFor();
    quiet(400, 409);
  });
});
