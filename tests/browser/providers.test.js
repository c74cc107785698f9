import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { Host } from "../support/host.js";
import { ScriptedModel, serve } from "../support/model.js";

const KEY = "sk-first-0123456789";
const OTHER_KEY = "sk-second-0123456789";
const HAND_WRITTEN = `
temperature = 0.5
thinking = false
headers = { x-title = "Insula" }
extra_body = { seed = 7, provider = { order = ["a", "b"] } }
[[providers.mock.prices]]
currency = "EUR"
models = ["scripted", "other"]
cached_input = 0.125
uncached_input = 1.1
cache_write = 1.375
output = 5
bands = [{ from_input = 200_000, input = 2, output = 8 }]
tiers.flex = { input = 0.5, bands = [{ from_input = 1000, output = 0.00001 }] }`;

test("connecting a model", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const model = await ScriptedModel.start(t);
  const host = await Host.start(t, { "insula.toml": model.settings(HAND_WRITTEN) });
  const field = (label, within = page) => within.getByLabel(label, { exact: true });
  const card = (name) => role("article", name);
  const dialog = page.getByRole("dialog");
  const settings = async (name) =>
    (await host.api("GET", "/providers")).providers.find((each) => each.name === name)?.settings;
  const save = async () => {
    await role("button", "Save", dialog).click();
    await dialog.waitFor({ state: "detached" });
  };
  const working = ({ tools, messages }) => {
    if (tools[0]?.function.name === "echo") return { calls: [["echo", { word: "hello" }]] };
    return JSON.stringify(messages).includes("Glad to be here")
      ? {}
      : { calls: [["terminal_send", { text: "Glad to be here" }]] };
  };
  const answers = [];
  page.on("requestfinished", (request) =>
    answers.push(
      request
        .response()
        .then((response) => response.text())
        .catch(() => ""),
    ),
  );

  await t.test("leads from the banner to a provider, and shows why its test failed", async () => {
    await open(host, "/");
    await role("link", "Connect a model", page.getByRole("note")).click();
    await role("radio", "Another server").check();
    await field("Address").fill(`${model.url}/v1`);
    await field("API key").fill("a-wrong-one");
    await role("button", "List models").click();
    await page.getByRole("alert").getByText(`${model.url}/v1/models`).waitFor();
    await field("API key").fill(KEY);
    await page.getByRole("alert").waitFor({ state: "detached" });
    await field("Model").fill("scripted");
    model.script = () => ({ status: 401, error: { message: `bad key ${MARKUP}` } });
    await role("button", "Save and test").click();
    await page.getByRole("alert").getByText(`bad key ${MARKUP}`).waitFor();
    assert.equal(await field("First message").count(), 0);
    assert.equal((await host.status()).provider.name, "offline");
  });

  await t.test("warns of a model that calls no tool", async () => {
    model.script = () => ({ text: MARKUP });
    await role("button", "Save and test").click();
    await page.getByRole("alert").filter({ hasText: "called no tool" }).getByText(MARKUP).waitFor();
    await check("first-run");
  });

  await t.test("says hello through a provider that works, and the banner goes", async () => {
    model.script = working;
    await role("button", "Save and test").click();
    await page.getByText("It works").waitFor();
    const spending = role("group", "Price and caps");
    await spending.getByText("Tokens a day: 10,000,000").waitFor();
    await check("first-run-cap");
    await role("button", "Edit caps").click();
    await field("Tokens a day").fill("20000000");
    await save();
    await spending.getByText("Tokens a day: 20,000,000").waitFor();
    await role("button", "Use custom and send").click();
    await role("log", "Conversation").getByRole("article").getByText("Glad to be here").first().waitFor();
    await role("link", "Connect a model").waitFor({ state: "detached" });
    assert.match(host.read("secrets.env"), new RegExp(`CUSTOM_API_KEY=.?${KEY}`));
  });

  await t.test("saves hand-written settings as they were", async () => {
    const before = await settings("mock");
    await open(host, "/providers");
    await role("button", "Edit", card("mock")).click();
    await dialog.getByText("Prices", { exact: true }).click();
    await dialog.getByText("Advanced").click();
    await check("provider-dialog");
    await field("Temperature").fill("1");
    await save();
    assert.deepEqual(await settings("mock"), { ...before, temperature: 1 });
  });

  await t.test("refuses to save over a change made elsewhere", async () => {
    await role("button", "Edit", card("mock")).click();
    const changed = { ...(await settings("mock")), max_tokens: 9000 };
    await host.api("PUT", "/providers/mock", { settings: changed });
    await card("mock").getByText("9,000").waitFor();
    await role("button", "Save", dialog).click();
    await dialog.getByRole("alert").waitFor();
    await role("button", "Cancel", dialog).click();
    assert.deepEqual(await settings("mock"), changed);
  });

  await t.test("connects another server without touching the one in use", async () => {
    const before = await settings("custom");
    await open(host, "/welcome");
    await role("radio", "Another server").check();
    await field("Address").fill(`${model.url}/other/v1`);
    await field("API key").fill(OTHER_KEY);
    await field("Model").fill("scripted");
    model.script = () => ({ status: 401, error: { message: "wrong key" } });
    await role("button", "Save and test").click();
    await page.getByRole("alert").waitFor();
    assert.deepEqual(await settings("custom"), before);
    assert.ok(host.read("secrets.env").includes(KEY));
    await host.api("DELETE", "/providers/custom-2");
    await open(host, "/providers");
  });

  await t.test("says where a preset's figures come from", async () => {
    const listed = { kind: "openai-responses", preset: "openai", base_url: `${model.url}/v1` };
    await host.api("PUT", "/providers/listed", { settings: listed });
    await card("listed")
      .getByText(/out, per million \(catalogue of \d{4}-/)
      .waitFor();
  });

  await t.test("prices later calls, and keeps the key through an edit", async () => {
    await role("button", "Edit", card("custom")).click();
    assert.equal(await field("API key").inputValue(), "");
    await dialog.getByText("Prices", { exact: true }).click();
    await role("button", "Add a price").click();
    await field("Input").fill("2");
    await field("Output").fill("10");
    await save();
    await card("custom").getByText("$2.00 in, $10.00 out").waitFor();
    model.script = (body) => ({ ...working(body), usage: { prompt_tokens: 1_000_000, completion_tokens: 100_000 } });
    await role("button", "Test", card("custom")).click();
    await card("custom").getByText("It works").waitFor();
    const { attempts } = await host.api("GET", "/bots/main/usage/attempts");
    const [{ uncachedInput, output, other }] = attempts.at(-1).charges;
    assert.equal(Number(uncachedInput) + Number(output) + Number(other), 3);
    assert.ok(host.read("secrets.env").includes(KEY));
  });

  await t.test("lists a server's models before saving, and refuses what is wrong", async () => {
    const keys = [];
    const url = await serve(t, (request, response) => {
      keys.push(request.headers.authorization);
      response
        .setHeader("content-type", "application/json")
        .end(JSON.stringify({ data: [{ id: MARKUP }, { id: "small" }] }));
    });
    await role("button", "Add a provider").click();
    await field("Service").selectOption("Another server");
    assert.equal(await field("Name").inputValue(), "custom-2");
    await field("Address").fill(`${url}/v1`);
    await field("API key").fill(OTHER_KEY);
    await role("button", "List models").click();
    await dialog.getByText("2 offered").waitFor();
    assert.deepEqual(keys, [`Bearer ${OTHER_KEY}`]);
    await field("Model").fill(MARKUP);

    await field("Name").fill("mock");
    await role("button", "Save", dialog).click();
    await dialog.getByText("already a provider named mock").waitFor();
    await field("Name").fill("spare");
    await dialog.getByText("Advanced").click();
    await field("More headers").fill('{"authorization": "x"}');
    await role("button", "Save", dialog).click();
    await dialog.getByText("“More headers” must not hold authorization").waitFor();
    await field("More headers").fill("");
  });

  await t.test("does not let a new key replace that of another provider", async () => {
    await field("Name of the key").fill("CUSTOM_API_KEY");
    await save();
    assert.equal((await settings("spare")).secret, "SPARE_API_KEY");
    assert.ok(host.read("secrets.env").includes(KEY));
  });

  await t.test("activates a provider, and sets and drops a fallback", async () => {
    await role("button", "Use", card("mock")).click();
    await card("mock").getByText("In use").waitFor();
    await role("button", "Use as fallback", card("custom")).click();
    await card("custom").getByText("main (fallback)").waitFor();
    const { name, fallback } = (await host.status()).provider;
    assert.deepEqual([name, fallback], ["mock", "custom"]);
    await card("spare").getByText(MARKUP).waitFor();
    await check("providers");
    await role("button", "Drop fallback").click();
    await role("button", "Use as fallback", card("custom")).waitFor();
    assert.ok(!(await host.status()).provider.fallback);
  });

  await t.test("removes a key, and a provider unless it is in use", async () => {
    await role("button", "Remove SPARE_API_KEY").click();
    await role("button", "Remove", dialog).click();
    await card("spare").getByText("Key missing").waitFor();
    await role("button", "Remove", card("spare")).click();
    await role("button", "Remove", dialog).click();
    await card("spare").waitFor({ state: "detached" });
    await role("button", "Remove", card("mock")).click();
    await role("button", "Remove", dialog).click();
    await dialog.getByText("give it another provider first").waitFor();
  });

  await t.test("was never given a key back", async () => {
    const seen = [await page.content(), ...(await Promise.all(answers))].join("\n");
    assert.ok(seen.includes("SPARE_API_KEY"));
    for (const key of [KEY, OTHER_KEY]) assert.ok(!seen.includes(key));
  });

  await t.test("logs no errors", () => quiet(400, 409, 422, 503));
});
