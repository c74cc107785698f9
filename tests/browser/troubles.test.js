// What the console says when a model or the way to the host fails, and that it stops saying so.

import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { becomes } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel, serve } from "../support/model.js";
import { NOON } from "../support/time.js";

const USAGE = { prompt_tokens: 1000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 0 } };
const PRICES = [{ currency: "USD", input: 10, output: 10 }];

test("troubles in the console", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, say, open, check, complaints } = tab;
  const answering = () => ({ text: `Answer ${model.requests.length}.`, usage: USAGE });
  const hanging = (_, stream) => stream.closed.then(() => undefined);
  const model = await ScriptedModel.start(t, answering);
  const host = await Host.start(t, { "insula.toml": model.settings("temperature = 0.25") }, { env: { TZ: NOON } });
  await host.api("PUT", "/bots/main/provider", { name: "mock" });
  const save = (name, more) =>
    host.api("PUT", `/providers/${name}`, {
      settings: { kind: "openai-chat", base_url: `${model.url}/v1`, model: "scripted", ...more },
    });
  const log = role("log", "Conversation");
  const composer = role("textbox", "Message");
  const alert = (text) => page.getByRole("alert").filter({ hasText: text });
  const asked = async (count) => until("the request", () => model.requests.length > count);
  const rest = () => until("the bot to rest", async () => (await host.status()).phase === "idle");
  const answered = async (count) => {
    await log.getByText(`Answer ${count + 1}.`).waitFor();
    await rest();
  };
  const stored = async (text) => (await host.events({ source: "terminal" })).filter((event) => event.text === text);
  await page.clock.install();
  await open(host, "/bots/main/chat");

  await t.test("shows a request as it was sent, after its provider has changed", async () => {
    await say("Hello");
    await answered(0);
    await save("mock", { model: "another", temperature: 1, extra_body: { seed: 7 } });
    await role("button", "Round 1", log).click();
    await role("heading", "Exact request").waitFor();
    assert.deepEqual((await host.api("GET", "/bots/main/rounds/1")).body, model.requests[0]);
    assert.equal(model.requests[0].temperature, 0.25);
    await page.keyboard.press("Escape");
    await save("mock", { prices: PRICES });
  });

  await t.test("sends a line once when the answer to it is lost, also through a reload", async () => {
    const before = model.requests.length;
    let lost = 0;
    await page.route("**/chat", async (route) => {
      await route.fetch();
      await (++lost % 2 ? route.abort() : route.fulfill({ status: 502, body: "Bad Gateway" }));
    });
    await say("Only once");
    await until("a second try", () => lost > 1);
    await alert("has not confirmed").getByText("Only once", { exact: true }).waitFor();
    await composer.fill("Half a thought");
    await check("unconfirmed");
    await page.goto("about:blank");
    await page.unrouteAll({ behavior: "ignoreErrors" });
    const [confirmed] = await Promise.all([page.waitForResponse("**/chat"), page.goto(host.url)]);
    await answered(before);

    assert.deepEqual(
      (await stored("Only once")).map(({ cursor }) => cursor),
      [(await confirmed.json()).cursor],
    );
    assert.equal(await composer.inputValue(), "Half a thought");
    await becomes(() => page.getByRole("alert").count(), 0);
  });

  await t.test("keeps what a stopped reply had said, and offers to send the line again", async () => {
    const before = model.requests.length;
    model.script = (body, stream) => {
      stream.call("terminal_send", `{"text": "Once upon a time ${MARKUP}`);
      return hanging(body, stream);
    };
    await role("checkbox", "Show activity").uncheck();
    await say("A story");
    await page.getByText("Once upon a time").waitFor();
    await role("button", "Hand off").click();
    await page.getByText("Hands off after this turn").waitFor();
    model.script = answering;
    await role("button", "Stop").click();
    await role("article", "main", log)
      .filter({ hasText: /Stopped before it was sent.*Once upon a time/ })
      .waitFor();
    await log.getByText("You stopped the turn").waitFor();
    await role("button", "Send it again").waitFor();
    await check("stopped");
    await role("checkbox", "Show activity").check();
    await log.getByText("Stopped", { exact: true }).waitFor();
    assert.equal(await log.getByText("Failed").count(), 0);

    model.script = () => ({ text: "The end.", usage: USAGE });
    await role("button", "Send it again").click();
    await role("article", "main", log).getByText("The end.").waitFor();
    await rest();
    assert.equal((await stored("A story")).length, 2);
    assert.ok(model.requests.length > before + 1);
  });

  await t.test("gives the reason why the gauge is above the cost", async () => {
    await open(host, "/bots/main/usage");
    const note = await page.getByText("of this is an estimate").innerText();
    const [{ used }] = (await host.status()).caps;
    const { cost } = (await host.api("GET", "/bots/main/usage")).totals;
    assert.ok(used > cost);
    assert.ok(Math.abs(Number(/[\d.]+/.exec(note)[0]) - (used - cost)) < 1e-4, note);
    await check("estimate");
  });

  await t.test("soon tells of a silent provider, and asks again once it is mended", async () => {
    const before = model.requests.length;
    model.script = hanging;
    await open(host, "/bots/main/chat");
    await say("Anybody?");
    await asked(before);
    await role("status", "Phase").getByText("Thinking").waitFor();
    await page.clock.runFor(10_000);
    await page.getByText("Nothing has come from mock").waitFor();
    await check("silence");
    model.script = answering;
    await save("mock", { prices: PRICES, temperature: 1 });
    await answered(before + 1);
  });

  await t.test("cancels a test that hangs", async () => {
    const before = model.requests.length;
    let closed = false;
    model.script = (body, stream) => hanging(body, stream).finally(() => (closed = true));
    await open(host, "/providers");
    await role("button", "Test").click();
    await asked(before);
    await role("button", "Cancel").click();
    await until("the host to end the call", () => closed);
    await role("button", "Test").waitFor();
    await becomes(() => page.getByRole("alert").count(), 0);
  });

  await t.test("drops a refusal once a test passes, and has one name for tests", async () => {
    model.script = () => ({ status: 401, error: { message: "the credit is spent" } });
    await open(host, "/bots/main/chat");
    await say("Still there?");
    await alert("the credit is spent").getByRole("link", { name: "Go to Providers" }).click();
    await host.api("POST", "/bots/main/stop");
    model.script = () => ({ calls: [["echo", { word: "hello" }]], usage: USAGE });
    await role("button", "Test").click();
    await page.getByText("It works").waitFor();
    await open(host, "/bots/main/chat");
    await log.getByText("the provider answered 401: the credit is spent").waitFor();
    await alert("the credit is spent").waitFor({ state: "detached" });

    await open(host, "/bots/main/usage");
    await role("table", "Sums").getByText("Provider test").waitFor();
  });

  await t.test("names the address of a 404, a field by its label, and the fallback while it answers", async () => {
    model.script = answering;
    await save("spare", { model: "understudy" });
    await save("mock", { base_url: `${model.url}/v1/chat/completions` });
    await host.api("PUT", "/bots/main/provider", { name: "spare", fallback: true });
    await open(host, "/bots/main/chat");
    await say("Who is there?");
    await alert(`${model.url}/v1/chat/completions/chat/completions`).waitFor();
    await page.getByText("main · understudy (fallback)").waitFor();
    await rest();
    await check("fallback");
    await host.api("PUT", "/bots/main/provider", { name: null, fallback: true });

    await save("mock", { base_url: await serve(t, (_, response) => response.writeHead(302).end()) });
    await say("And now?");
    await alert("redirects are not followed; check “Address”").waitFor();
    await host.api("POST", "/bots/main/stop");
  });

  await t.test("says in Health that calls fail, and that the bot waits to try again", async () => {
    const failing = await serve(t, (_, response) =>
      response.writeHead(500, { "retry-after": 600 }).end("out of order"),
    );
    await save("mock", { base_url: failing });
    await open(host, "/diagnostics");
    await page.getByText("All is well").waitFor();
    await host.api("POST", "/bots/main/chat", { text: "Knock knock" });
    await alert("out of order").getByText("Next try at").waitFor();
    await page.getByText("All is well").waitFor({ state: "detached" });
    await role("navigation", "Bots").getByText("Waiting to retry").waitFor();
    await check("failing");
    await save("mock");
    await page.getByText("All is well").waitFor();
    await rest();
  });

  await t.test("warns of a cap that will hold the bot as it is saved, and leads to the cure", async () => {
    const dialog = role("dialog", "Caps");
    await open(host, "/bots/main/usage");
    await role("button", "Edit caps").click();
    await role("spinbutton", "Cost a day", dialog).fill("1");
    await dialog.getByText("scripted has no price in USD").waitFor();
    await check("unpriced");
    await role("button", "Save", dialog).click();
    const banner = alert("there is a cap on cost");
    await banner.getByRole("link", { name: "Go to Providers" }).waitFor();
    assert.doesNotMatch(await banner.innerText(), /`/);

    await save("mock", { prices: [{ currency: "USD", input: 200, output: 200 }] });
    await banner.waitFor({ state: "detached" });
    await alert("the cap of 1 USD a day leaves no room for the next call").waitFor();
    await role("region", "Caps").getByText("No room for the next call").waitFor();
    await check("no-room");
  });

  await t.test("knows a line by its id after a crash", async () => {
    assert.deepEqual(
      complaints.filter((text) => !/status of 502|net::ERR_FAILED/.test(text)),
      [],
    );
    await page.goto("about:blank");
    const send = async (id) => (await host.api("POST", "/bots/main/chat", { text: "Twice", id })).cursor;
    const [first, same] = await Promise.all([send("a"), send("a")]);
    await host.kill();
    await host.start();
    assert.deepEqual([same, await send("a")], [first, first]);
    assert.ok((await send("b")) > first);
    assert.equal((await stored("Twice")).length, 2);
  });
});
