import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Bot, world } from "../support/bot.js";
import { browse, MARKUP } from "../support/browser.js";
import { becomes } from "../support/expect.js";

test("the Events page", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const bot = await Bot.start(t, { timezone: "Asia/Tokyo", worlds: { ci: world("plain") } });
  const push = (text, more) => ({ op: "push", text, kind: "ci.build", storeOnly: true, ...more });
  const rows = page.locator(".event-list > li");
  const texts = () => rows.locator(".excerpt").allInnerTexts();
  const build = (number) => `Build ${number} ${number % 40 === 0 ? "FAILED (lint)" : "passed"}`;
  const builds = (from, to) => Array.from({ length: from - to + 1 }, (_, index) => build(from - index));

  const shows = (expected) => becomes(texts, expected);

  await t.test("starts empty, and shows events as they come", async () => {
    await open(bot, "/bots/main/events");
    await page.getByText("No events yet").waitFor();
    await bot.act(
      "ci",
      builds(120, 1)
        .reverse()
        .map((text) => push(text)),
    );
    await shows(builds(120, 71));
  });

  await t.test("pages through all of them", async () => {
    await role("button", "Older").click();
    await shows(builds(70, 21));
    await role("button", "Older").click();
    await shows(builds(20, 1));
    assert.ok(await role("button", "Older").isDisabled());
    await role("button", "Newer").click();
    await shows(builds(70, 21));
  });

  await t.test("returns from an event's context to the same page and place", async () => {
    const scrolled = () => page.locator(".page-scroll").evaluate(({ scrollTop }) => scrollTop);
    const context = rows.nth(45).getByRole("link", { name: "Context" });
    await context.scrollIntoViewIfNeeded();
    await context.hover();
    const place = await scrolled();
    await context.click();
    await role("link", "Back to the list").click();
    await shows(builds(70, 21));
    assert.ok(place > 0);
    await becomes(scrolled, place);

    await role("button", "Older").click();
    await shows(builds(20, 1));
    await rows.first().getByRole("link", { name: "Context" }).click();
    await role("link", "Back to the list").click();
    await role("button", "Newer").click();
    await shows(builds(70, 21));
  });

  await t.test("searches all history for literal text, newest first, and keeps that in the address", async () => {
    await role("searchbox", "Search all history").fill("failed (");
    await shows([120, 80, 40].map(build));
    await page.reload();
    await shows([120, 80, 40].map(build));
    assert.deepEqual(await rows.locator("mark").allInnerTexts(), Array(3).fill("FAILED ("));
  });

  await t.test("shows a hit among its neighbours, and more of them", async () => {
    await rows.last().getByRole("link", { name: "Context" }).click();
    await shows(builds(50, 30));
    assert.match(await page.locator(".event-list > [aria-current]").innerText(), /Build 40 FAILED/);
    await check("events-context");
    await role("button", "Show earlier events").click();
    await shows(builds(50, 1));
    await role("link", "Back to the list").click();
    await shows([120, 80, 40].map(build));
  });

  await t.test("pages through hits, and shows the part of a long text that matched", async () => {
    await role("searchbox", "Search all history").fill("build 1");
    const hits = builds(120, 1).filter((text) => text.startsWith("Build 1"));
    await shows(hits);
    await role("searchbox", "Search all history").fill("build");
    await shows(builds(120, 71));
    await role("button", "Older").click();
    await shows(builds(70, 21));
    await bot.act("ci", push(`${"前文".repeat(2000)}部署失败${"后文".repeat(2000)}`));
    await role("searchbox", "Search all history").fill("部署");
    await rows.getByText(/^…[前文]+部署失败[后文]+…$/).waitFor();
  });

  await t.test("filters by source, state, sender and day", async () => {
    const hostile = { kind: MARKUP, sender: MARKUP, meta: { [MARKUP]: MARKUP }, image: "no picture" };
    await bot.act("ci", [push(MARKUP, hostile)]);
    await bot.act("ci", push("Still waiting", { storeOnly: false, trigger: "piggyback" }));
    await bot.post("pause");
    await bot.tell("A line of mine");
    await role("button", "Reset").click();
    await role("combobox", "Source").selectOption("terminal");
    await shows(["A line of mine"]);
    await role("combobox", "Source").selectOption("ci");
    await role("button", "More filters").click();
    await role("combobox", "State").selectOption("Waiting");
    await shows(["Still waiting"]);
    await role("button", "Reset").click();
    await page.getByLabel("To", { exact: true }).fill("2020-01-01");
    await page.getByText("No event matches").waitFor();
    await page.getByLabel("To", { exact: true }).fill((await bot.events()).at(-1).ts.slice(0, 10));
    await rows.nth(49).waitFor();
    await check("events");
    await role("searchbox", "Sender").fill(`${MARKUP} `);
    await shows([MARKUP]);
  });

  await t.test("opens an event, with its facts as text and its attachment", async () => {
    await rows.locator("summary").click();
    await rows.getByText(`"${MARKUP}": "${MARKUP}"`).waitFor();
    assert.equal(await role("link", MARKUP, rows).count(), 2);
    // The bytes are no PNG, so the picture gives way to a link.
    const [download] = await Promise.all([page.waitForEvent("download"), rows.locator("a[download]").click()]);
    assert.equal(fs.readFileSync(await download.path(), "utf8"), "no picture");
    await check("events-open");
  });

  await t.test("says what is wrong with a filter in the address", async () => {
    await open(bot, "/bots/main/events?from=yesterday");
    await page.getByRole("alert").getByText('"yesterday" is not a time').waitFor();
    quiet(400);
  });
});
