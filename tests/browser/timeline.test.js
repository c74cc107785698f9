// The Chat page while a bot works: what streams in, and what each round opens.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Bot, calling, probePersona, SILENCE, world } from "../support/bot.js";
import { browse, MARKUP } from "../support/browser.js";
import { becomes } from "../support/expect.js";
import { until } from "../support/host.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
const PRICES = [{ currency: "USD", cached_input: 1, uncached_input: 10, output: 100 }];
const USAGE = { prompt_tokens: 3000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 2000 } };

/** A point at which a script waits for the test. */
function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

test("the timeline", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, say, open, check, quiet } = tab;
  const bot = await Bot.start(t, {
    provider: { prices: PRICES, context_window: 100_000, multimodal: true },
    persona: probePersona({ line: { text: "It is noon.", internal: true } }),
    worlds: { ci: world("plain") },
  });
  bot.usualAnswer = SILENCE;
  const log = role("log", "Conversation");
  const live = role("region", "Response under way");
  const said = role("article", "main", log);
  await open(bot, "/bots/main/chat");
  await page.getByText("No messages yet").waitFor();

  await t.test("follows reasoning, thought, a call and speech as they are written", async () => {
    const [written, spoken] = [gate(), gate()];
    bot.answer(
      async (_, stream) => {
        stream.delta({ reasoning_content: `Lint again? ${MARKUP}` });
        stream.text(`I will read the log. ${MARKUP}`);
        stream.call("act", '{"steps": [{"op": "await", "text": "go"}, ');
        await written;
        const rest = `{"op": "echo", "value": "${MARKUP}${"😀".repeat(5000)}the end"}]}`;
        stream.delta({ tool_calls: [{ index: 0, function: { arguments: rest } }] });
        return { usage: USAGE };
      },
      async (_, stream) => {
        stream.call("terminal_send", '{"text": "The **lint** step\\nfail\\u00');
        await spoken;
        stream.delta({ tool_calls: [{ index: 0, function: { arguments: '65d."}' } }] });
        stream.call("act", { op: "fail", text: MARKUP });
        return { usage: USAGE };
      },
    );
    await bot.act("ci", { op: "push", kind: "ci.build", text: `Build 413 failed ${MARKUP}`, trigger: "flush" });

    await role("group", "2 events", log).getByText(`Build 413 failed ${MARKUP}`).waitFor();
    await role("group", "Reasoning", live).getByText(`Lint again? ${MARKUP}`).waitFor();
    await role("group", "Text", live).getByText(`I will read the log. ${MARKUP}`).waitFor();
    await role("group", "Tool call act", live).getByText('"op": "await"').waitFor();
    await role("status", "Phase").getByText("Thinking").waitFor();
    assert.equal(await live.getByText("did not reach the page").count(), 0);
    await check("timeline-live");

    // The transcript has a call only once it has run.
    written.open();
    await role("status", "Phase").getByText("Using tools").waitFor();
    await role("group", "Tool call act", live).getByText("No result yet").waitFor();
    await bot.act("ci", { op: "note", text: "go" });

    const writing = role("group", "Writing…", live);
    await writing.locator("strong").getByText("lint").waitFor();
    assert.match(await writing.innerText(), /The lint step\nfail$/);
    spoken.open();
    await role("button", "Round 3", log).waitFor();
    await live.waitFor({ state: "detached" });
  });

  await t.test("keeps each of them once, in the order in which they happened", async () => {
    await role("group", "Tool call act", log).getByText("Failed", { exact: true }).waitFor();
    await role("group", "Tool call mind_ends", log).waitFor();
    const names = await log
      .locator("> *")
      .evaluateAll((rows) => rows.map((row) => row.ariaLabel ?? row.querySelector("button").innerText));
    assert.deepEqual(names, [
      ...["2 events", "Round 1", "Reasoning", "Thought, not sent", "Tool call act"],
      ...["Round 2", "main", "Tool call act", "Round 3", "Tool call mind_ends"],
    ]);
  });

  await t.test("cuts a tool's output at 4,000 characters, and shows all of it when asked", async () => {
    const call = role("group", "Tool call act", log).first();
    await call.locator("summary").click();
    const result = call.locator("pre").last();
    await call.getByText("Result", { exact: true }).waitFor();
    const whole = (await bot.rows("transcript")).findLast(({ record }) => record.item.text?.includes("the end"));
    assert.equal(await result.innerText(), `${[...whole.record.item.text].slice(0, 4000).join("")}…`);
    await call.getByRole("button", { name: "Show all" }).last().click();
    await result.getByText("the end").waitFor();
    assert.equal(await result.innerText(), whole.record.item.text);
    await call.locator("summary").click();
  });

  await t.test("opens a round: its cost, why the bot woke, and the request that the model got", async () => {
    await role("button", "Round 2", log).click();
    const sheet = role("dialog", "Round 2");
    // 2,000 cached, 1,000 uncached and 50 of output.
    await sheet.getByText("$0.017", { exact: true }).waitFor();
    await sheet.getByText("3,000 tokens · 2,000 from the cache").waitFor();
    await role("region", "Why the bot woke", sheet).getByText(`Build 413 failed ${MARKUP}`).waitFor();
    const [download] = await Promise.all([page.waitForEvent("download"), role("button", "Download", sheet).click()]);
    assert.deepEqual(JSON.parse(fs.readFileSync(await download.path(), "utf8")), bot.requests[1]);
    assert.match(page.url(), /\?round=2$/);
    await check("timeline-round");
    await page.keyboard.press("Escape");
    await sheet.waitFor({ state: "detached" });
  });

  await t.test("says that a response has a gap when the page joined it late, and stops it", async () => {
    const more = gate();
    bot.answer(async (_, stream) => {
      stream.text("First half. ");
      await more;
      stream.text("Second half.");
      await stream.closed;
    });
    await say("Think it over");
    await live.getByText("First half.").waitFor();
    await Promise.all([page.waitForResponse(/\/stream$/), page.reload()]);
    await role("status", "Phase").getByText("Thinking").waitFor();
    more.open();
    await live.getByText("Second half.", { exact: true }).waitFor();
    await live.getByText("did not reach the page").waitFor();
    await role("button", "Stop").click();
    await log.getByText("First half. Second half.").waitFor();
    await live.waitFor({ state: "detached" });
    await bot.rest();
  });

  await t.test("shows the running call on a page that was opened during it", async () => {
    bot.answer(calling("act", { op: "await", text: "released" }));
    await say("Take your time");
    await role("status", "Phase").getByText("Using tools").waitFor();
    await page.reload();
    const call = role("group", "Tool call act", live);
    await call.getByText('"released"').waitFor();
    await call.getByText("No result yet").waitFor();
    await bot.act("ci", { op: "note", text: "released" });
    await live.waitFor({ state: "detached" });
    await role("group", "Tool call act", log).nth(2).waitFor();
    await bot.rest();
  });

  await t.test("follows a fork, ends it, and opens its request", async () => {
    const forking = gate();
    bot.answer(
      (_, stream) => (stream.text("Sorting notes."), calling("act", { op: "echo", value: 1 })),
      async (_, stream) => {
        await forking;
        stream.text(MARKUP);
        await stream.closed;
      },
    );
    const ended = bot.attempt("persona", { op: "fork", text: "Tidy the notes", tools: ["act"] });
    const fork = role("group", "Fork: Side");
    await fork.getByText("Round 2").waitFor();
    forking.open();
    await fork.getByText(MARKUP).waitFor();
    assert.ok((await fork.innerText()).includes(`Sorting notes.\n${MARKUP}`));
    await role("button", "Context", fork).click();
    await fork.getByText("Tidy the notes").waitFor();
    await check("timeline-fork");
    await role("button", "End fork", fork).click();
    await role("button", "End fork", role("dialog", "End this fork?")).click();
    assert.match((await ended).text, /cancelled/);

    await role("button", "Fork: Side · Round 1", log).click();
    const sheet = role("dialog", "Request");
    await sheet.getByText("This is a fork").waitFor();
    await role("group", "User", sheet).getByText("Tidy the notes").waitFor();
    await role("button", "Close", sheet).click();
  });

  await t.test("sends images that were picked, pasted and dropped, and refuses other files", async () => {
    const bytes = Buffer.from(PIXEL, "base64");
    const box = role("textbox", "Message");
    const transfer = (name, type, size = 0) =>
      page.evaluateHandle(
        ([name, type, size, bytes]) => {
          const data = new DataTransfer();
          data.items.add(new File([new Uint8Array(size || bytes)], name, { type }));
          return data;
        },
        [name, type, size, [...bytes]],
      );
    const drop = async (...file) => log.dispatchEvent("drop", { dataTransfer: await transfer(...file) });

    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), role("button", "Add images").click()]);
    await chooser.setFiles([MARKUP, "unwanted.png"].map((name) => ({ name, mimeType: "image/png", buffer: bytes })));
    await box.evaluate(
      (field, clipboardData) => field.dispatchEvent(new ClipboardEvent("paste", { clipboardData })),
      await transfer("pasted.png", "image/png"),
    );
    await drop("dropped.png", "image/png");
    await drop("notes.svg", "image/svg+xml");
    await page.getByRole("alert").getByText("notes.svg is not a PNG").waitFor();
    await drop("huge.png", "image/png", 32 << 20);
    await page.getByRole("alert").getByText("can have 32 MiB together").waitFor();
    await role("button", "Remove unwanted.png").click();
    await check("timeline-images");
    await say("What are these?");

    const line = role("article", "You", log).last();
    await role("img", "dropped.png", line).waitFor();
    const shown = () => line.getByRole("img").evaluateAll((all) => all.map((img) => img.naturalWidth && img.alt));
    await until("the images to load", async () => (await shown()).every(Boolean));
    assert.deepEqual(await shown(), [MARKUP, "pasted.png", "dropped.png"]);
    assert.equal(await line.locator(".bubble").innerText(), "What are these?");
    assert.ok(JSON.stringify(await bot.requestWith("What are these?")).includes(PIXEL));
    await bot.rest();
  });

  await t.test("shows the events that wait, and the context's size", async () => {
    await bot.act("ci", { op: "push", text: "Build 414 passed", trigger: "piggyback" });
    await role("group", "1 event waits").getByText("Build 414 passed").waitFor();
    await becomes(() => role("meter", "Context").getAttribute("value"), String((await bot.status()).estTokens));
  });

  await t.test("clears the context after asking, and keeps the timeline", async () => {
    await role("button", "Clear").click();
    await role("button", "Clear", role("dialog", "Clear the context?")).click();
    await log.getByText("Context cleared").waitFor();
    assert.ok(!JSON.stringify(await bot.turn("Anything new?")).includes("Build 413"));
    assert.equal(await said.count(), 1);
  });

  await t.test("shows text as speech under a Persona whose text is its reply", async () => {
    bot.configure({ persona: probePersona({ reply: true }) });
    await bot.statusWhen("the new Persona", ({ textIsReply }) => textIsReply);
    const finished = gate();
    bot.answer({ text: "One moment.", ...calling("act", { op: "echo" }) }, async (_, stream) => {
      stream.text("It is **42**.");
      await finished;
    });
    await say("What is the answer?");
    await role("group", "Writing…", live).locator("strong").getByText("42").waitFor();
    finished.open();
    await said.locator("strong").getByText("42").waitFor();
    await live.waitFor({ state: "detached" });
    const unsent = role("group", "Thought, not sent", log);
    await unsent.getByText("One moment.").waitFor();
    assert.equal(await unsent.getByText("It is").count(), 0);
    await check("timeline");

    await role("checkbox", "Show activity").uncheck();
    await unsent.first().waitFor({ state: "detached" });
    assert.equal(await said.count(), 2);
  });

  // The fork's context is asked for once more as the fork ends.
  await t.test("logs no errors", () => quiet(404));
});
