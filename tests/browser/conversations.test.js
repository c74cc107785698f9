// Guests' conversations, and what sleeps, in the console.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { Bot, calling, SILENCE, world } from "../support/bot.js";
import { browse, MARKUP } from "../support/browser.js";
import { becomes } from "../support/expect.js";
import { until } from "../support/host.js";
import { FakeTelegram } from "../worlds/support/fake-telegram.js";

const [ANN, BEN] = ["telegram:person.4101", "telegram:person.4202"];
const FORMULA = '=1+1,"x"';
const usage = { prompt_tokens: 700, completion_tokens: 30 };

test("conversations in the console", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, say, open, check, quiet } = tab;
  const fake = await FakeTelegram.start(t);
  const bot = await Bot.prepare(t, {
    batching: { burst_gap_ms: 0 },
    conversations: { sleep_after_seconds: 0 },
    worlds: { desk: world("plain") },
    files: {
      "bots/main/memory/KEEP.md": "The rules of the house.",
      "bots/main/memory/shared/hours.md": "Open until six.",
      "bots/main/memory/diary.md": "The owner's alone.",
      "bots/other/bot.toml": 'provider = "mock"\n[conversations]\nsleep_after_seconds = 0\n',
    },
  });
  bot.usualAnswer = SILENCE;
  await bot.start();

  const dialog = page.getByRole("dialog");
  const log = role("log", "Conversation");
  const table = role("table", "Conversations");
  const rowOf = (id) => table.getByRole("row").filter({ has: page.getByText(id, { exact: true }) });
  const part = (name) => role("link", name, role("navigation", "Parts of this conversation")).click();
  const shown = (words, within = page) => within.getByText(words).first().waitFor();
  const stored = (id) => bot.get(`conversations/${id}`);
  const confirm = async (name) => {
    await role("button", name, dialog).click();
    await dialog.waitFor({ state: "detached" });
  };
  const download = async (control) => {
    const [file] = await Promise.all([page.waitForEvent("download"), control.click()]);
    return text(await file.createReadStream());
  };
  const asked = [];
  page.on("request", (request) => asked.push(decodeURIComponent(request.url().replace(`${bot.url}/api/v1`, ""))));

  await t.test("an empty list says how conversations come about, and a chat World asks for the owner", async () => {
    await open(bot, "/bots/main/conversations");
    await shown("Each person who writes to the bot");
    const { config, secrets } = fake.mount;
    await bot.mount("telegram", { config: { api: config.api, people: fake.people }, secrets });
    await shown("Which of the listed people is the owner?", page.getByRole("alert"));
    await check("conversations-empty");
    await bot.post("worlds/telegram/actions/no-owner", {});
  });

  await t.test("a guest's timeline streams both sides, and opens its requests", async () => {
    bot.answer({ text: "Hello, Ben.", usage });
    fake.post({ person: "4202", name: FORMULA, text: "Ben's secret" });
    await until("the answer to Ben", () => fake.sent.length === 1);
    await bot.turn("The owner's secret", { ...SILENCE, usage });

    let isSeen = false;
    bot.answer({ text: "Hello, Ann.", usage }, async (_, stream) => {
      await until("the page to see it", async () => {
        stream.text("Thinking aloud. ");
        return (await role("region", "Response under way").count()) > 0;
      });
      await until("the test to go on", () => isSeen);
    });
    fake.post({ name: MARKUP, text: `Ann's secret ${MARKUP}` });
    await rowOf(ANN).getByRole("link").first().click();
    await shown("Ann's secret", role("article", "Guest", log));
    await shown("Hello, Ann.", role("article", "main", log));

    await say("Be brief with her");
    await shown("Thinking aloud.", role("region", "Response under way"));
    await shown("Be brief with her", role("article", "You", log));
    isSeen = true;
    assert.doesNotMatch(await log.innerText(), /Ben|owner's secret/);
    await log
      .getByRole("button", { name: /^Round/ })
      .first()
      .click();
    await shown("Ann's secret", dialog);
    await page.keyboard.press("Escape");
  });

  await t.test("it falls asleep while it is looked at, and is not woken to be shown", async () => {
    await shown("Asleep", role("status", "Phase"));
    await check("conversation-timeline");
    asked.length = 0;
    await page.reload();
    await shown("Hello, Ann.", log);
    await part("Details");
    await shown("Stored requests");
    assert.ok(!asked.includes(`/bots/main?conversation=${ANN}`), "its status was asked for");
    assert.equal((await stored(ANN)).awake, false);
  });

  await t.test("its Memory is its own, with the owner's shared files read-only", async () => {
    await part("Memory");
    await page.getByTitle("shared/hours.md").click();
    await shown("Open until six.");
    assert.equal(await role("textbox", "Content").count(), 0);
    const listed = role("navigation", "Files").getByRole("link");
    assert.deepEqual(await listed.evaluateAll((links) => links.map(({ title }) => title)), [
      "KEEP.md",
      "shared/hours.md",
    ]);

    await role("button", "New file").click();
    await role("textbox", "Path").fill("ann.md");
    await confirm("Create");
    await role("textbox", "Content").fill("Likes peas.");
    await role("button", "Save").click();
    await page.getByText("Unsaved").first().waitFor({ state: "detached" });
    await page.getByTitle("shared/hours.md").click();
    await check("conversation-memory");
    await part("Memory's history");
    await shown("ann.md", page.locator(".versions"));
    const paths = async (id) => (await bot.get(`memory?conversation=${id}`)).files.map(({ path }) => path);
    assert.deepEqual([await paths(ANN), (await paths("main")).includes("ann.md")], [["ann.md"], false]);

    await open(bot, "/bots/main/memory");
    await shown("Guests' conversations can read the constitution");
  });

  await t.test("the operator's chat shows only main, and an approval says whose it is", async () => {
    await open(bot, "/bots/main/worlds/desk/tools");
    await role("combobox", "Offer its tools to guests").selectOption("All guests");
    await becomes(async () => (await bot.world("desk")).guests, true);
    await bot.api("PUT", "/bots/main/worlds/desk/tools/act/policy", { policy: "ask" });
    await role("link", "Chat").click();
    await shown("The owner's secret", log);

    bot.answer(calling("act", { op: "echo", value: 1 }), {});
    fake.post({ person: "4202", name: FORMULA, text: "Use the desk" });
    const card = role("article", "act", role("region", "Approvals"));
    await role("link", `${FORMULA} ${BEN}`, card).waitFor();
    assert.doesNotMatch(await log.innerText(), /Ann|Ben|desk/);
    assert.equal(await log.getByRole("button", { name: /^Round/ }).count(), 1);
    await role("button", "Refuse", card).click();
    await page.getByText("Left unanswered or undone").click();
    await page.locator(".lapses").getByRole("link", { name: BEN }).click();
    await shown("Use the desk", log);
  });

  await t.test("a guest's question and fork say whose they are", async () => {
    await bot.api("PUT", "/bots/main/worlds/desk/tools/act/policy", { policy: "allow" });
    const calls = [
      ["act", { op: "post-question", text: "May Ben?" }],
      ["mind", { op: "fork", text: "Ponder" }],
    ];
    bot.answer({ calls }, (_, stream) => stream.closed, { text: "Done." });
    fake.post({ person: "4202", name: FORMULA, text: "Ask and ponder" });
    const question = role("article", "desk asks");
    await role("link", `${FORMULA} ${BEN}`, question).waitFor();
    await role("link", "Conversations").click();
    const forks = role("region", "Forks that run for guests");
    await role("link", `${FORMULA} ${BEN}`, forks).click();
    await role("button", "End fork").click();
    await confirm("End fork");
    await role("button", "Skip", question).click();
    await shown("Done.", role("article", "main", log));
  });

  await t.test("offering a World with secrets to all guests is warned of, and waits for a yes", async () => {
    await open(bot, "/bots/main/worlds/telegram/tools");
    const choice = role("combobox", "Offer its tools to guests");
    await choice.selectOption("All guests");
    await shown("act with its secrets", dialog);
    await check("guests-warning");
    await confirm("Cancel");
    assert.deepEqual([await choice.inputValue(), (await bot.world("telegram")).guests], ["", null]);

    await open(bot, "/bots/main/worlds");
    await role("button", "Mount trusted").click();
    await role("textbox", "Tool prefix").fill("t_");
    await role("combobox", "Offer its tools to guests", dialog).selectOption("All guests");
    await shown("act with its secrets", dialog);
    await dialog.getByLabel("token").fill("a-token-for-hooks");
    await confirm("Approve and mount");
    assert.equal((await bot.world("trusted")).guests, true);
  });

  await t.test("events are filtered by conversation, and usage is summed by it", async () => {
    await open(bot, "/bots/main/events");
    const events = role("list", "Events, newest first");
    await shown(ANN, events);
    await role("button", "Any conversation").click();
    await dialog.getByRole("radio", { name: BEN }).check();
    await confirm("Show");
    await shown("Ben's secret", events);
    await events.getByText("Ann's secret").first().waitFor({ state: "detached" });

    await open(bot, "/bots/main/usage");
    const sums = role("region", "By conversation");
    await shown(MARKUP, sums);
    const csv = await download(role("button", "Download as CSV", sums));
    assert.match(csv, /^"telegram:person.4202","'=1\+1,""x""",\d+,700,30,/m);
  });

  await t.test("the list is paged and searched, and pauses one guest alone", async () => {
    const route = (n) => ({ "insula:conversation": { key: `g${n}`, name: `Guest ${n}` } });
    const guest = (n) => ({ op: "push", text: "hi", storeOnly: true, meta: route(n) });
    await bot.act(
      "desk",
      Array.from({ length: 50 }, (_, n) => guest(n)),
    );
    await open(bot, "/bots/main/conversations");
    await rowOf("desk:g49").waitFor();
    assert.equal(await rowOf(ANN).count(), 0);
    await role("button", "Older").click();
    await role("button", `Pause: ${ANN}`).click();
    await shown("Paused", rowOf(ANN));
    assert.deepEqual([(await stored(ANN)).paused, (await bot.status()).paused], [true, false]);
    await check("conversations");
    await role("searchbox", "Search by name or id").fill("guest 17");
    await becomes(() => table.locator(".conversation-name").allInnerTexts(), ["Guest 17 desk:g17"]);
  });

  await t.test("linking into main says that it makes the owner, and can be undone", async () => {
    await open(bot, `/bots/main/conversations/${ANN}/details`);
    await role("button", "Link to another conversation").click();
    await role("radio", "You, the owner main").check();
    await shown("This makes that person the owner", dialog);
    await role("searchbox", "Search by name or id").press("Enter");
    await check("conversation-link");
    assert.equal((await stored(ANN)).linkedTo, undefined);
    await confirm("Make them the owner");
    assert.equal((await stored(ANN)).linkedTo, "main");
    await role("button", `Unlink ${ANN}`).click();
    await confirm("Unlink");

    await role("button", "Link to another conversation").click();
    await role("searchbox", "Search by name or id").fill("g17");
    await role("radio", "Guest 17 desk:g17").check();
    await confirm("Link");
    assert.equal((await stored(ANN)).linkedTo, "desk:g17");
  });

  await t.test("exports a person, and erases them after naming all that goes", async () => {
    const exported = await download(role("link", "Export"));
    assert.ok(exported.includes("Ann's secret") && !exported.includes("Ben's secret"));
    await role("button", "Erase").click();
    await shown("Guest 17", dialog.getByRole("alert"));
    await role("region", "What stays", dialog).waitFor();
    await check("conversation-erase");
    await confirm("Erase");
    await table.waitFor();
    const statuses = [ANN, "desk:g17", BEN].map((id) => bot.request("GET", `/bots/main/conversations/${id}`));
    assert.deepEqual(
      (await Promise.all(statuses)).map(({ status }) => status),
      [404, 404, 200],
    );
    await page.goBack();
    await shown("There is no such conversation");
  });

  await t.test("the bots' list shows who sleeps and wakes nobody, and sets the guests' limits", async () => {
    await open(bot, "/bots/other/conversations");
    await shown("No guests yet");
    await page.goto("about:blank");
    await until(
      "it to sleep",
      async () => (await bot.api("GET", "/bots")).bots.find(({ name }) => name === "other").asleep,
    );
    asked.length = 0;
    await page.goto(`${bot.url}/#/bots`);
    await shown("Asleep", role("article", "other"));

    await role("button", "Settings", role("article", "main")).click();
    await dialog.getByLabel("One guest's share (%)").fill("25");
    await dialog.getByLabel("Idle guests").fill("90");
    await confirm("Save and delete older data");
    const { conversations, retention } = await bot.get("settings");
    assert.deepEqual(
      [conversations.guestSharePercent, conversations.sleepAfterSeconds, retention.conversationsDays],
      [25, 0, 90],
    );
    assert.deepEqual(
      asked.filter((address) => address.startsWith("/bots/other")),
      [],
    );
    quiet(404);
  });
});
