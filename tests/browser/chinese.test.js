// With the console in Chinese, none of our English is met.

import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, MARKUP } from "../support/browser.js";
import { becomes } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { probe } from "../support/plugins.js";
import { mountBundled } from "../translations/bundled.js";
import { allAreas, compare, ENGLISH, inWords, read } from "../translations/catalogues.js";

const CHINESE = /\p{sc=Han}/u;
/** Words that the catalogues know, so they would be translated if they were taken for ours. */
const VENDOR = "the call was cancelled; it is closed";

function withTranslations(wasm, texts) {
  const name = "insula-translations:zh";
  const body = Buffer.concat([Buffer.from([name.length]), Buffer.from(name + JSON.stringify(texts))]);
  return Buffer.concat([wasm, Buffer.from([0, (body.length & 127) | 128, body.length >>> 7]), body]);
}

test("the console in Chinese", async (t) => {
  const model = await ScriptedModel.start(t, () => ({ status: 401, error: { message: VENDOR } }));
  const host = await Host.start(t, { "insula.toml": model.settings() });
  const plugins = await mountBundled(t, host);

  await t.test("the catalogues have each message and label, and nothing stale", async () => {
    const report = inWords(compare(await allAreas(host, plugins), read(ENGLISH)));
    assert.ok(!report, report);
  });

  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  const fetched = [];
  page.on("request", (request) => fetched.push(new URL(request.url()).pathname));
  const chooseLanguage = (id) => page.locator(".preferences select").first().selectOption(id);
  /** Three English words in a row, outside code and what models read. */
  const english = (within = page.locator("main")) =>
    within.evaluate((root) => {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
      const found = [];
      while (walker.nextNode()) {
        const { data, parentElement } = walker.currentNode;
        if (!parentElement.closest("code, pre, textarea, .mono") && /[A-Za-z]+ [a-z]+ [a-z]+/.test(data))
          found.push(data);
      }
      return found;
    });
  const hasNoEnglish = (what, within) => becomes(() => english(within), [], what);

  await t.test("fetches its catalogues only when Chinese is chosen, and changes in place", async () => {
    await open(host, "/bots/main/worlds");
    const description = plugins.find(({ id }) => id === "terminal").description;
    await page.getByText(description).waitFor();
    const scripts = () => fetched.filter((path) => path.endsWith(".js") || path.includes("/translations/"));
    const before = scripts().length;
    assert.ok(!fetched.some((path) => path.includes("/translations/")));

    await chooseLanguage("zh");
    await page.getByText(description).waitFor({ state: "detached" });
    await until("the host's catalogue", () => scripts().length >= before + 2);
    await hasNoEnglish("the lamps");
    await check("chinese-worlds");
    await chooseLanguage("zh");
  });

  await t.test("each bundled plugin's page, settings, grants and prompts", async () => {
    for (const { id, bot, mount } of plugins) {
      const address = mount === "persona" ? `/bots/${bot}/persona` : `/bots/${bot}/worlds/${mount}`;
      for (const [part, title] of Object.entries({ "": "概览", "/settings": "设置", "/access": "权限" })) {
        await open(host, address + part);
        await page.locator(".page-title", { hasText: `${mount === "persona" ? "人格" : mount}${bot} · ` }).waitFor();
        await page.locator('main [aria-current="page"]', { hasText: title }).waitFor();
        await page.locator(".mount-page .card, .mount-page section").first().waitFor();
        await hasNoEnglish(id + part);
        if (part !== "/settings") continue;
        const labels = () => page.locator(".mount-page :is(label, legend)").allInnerTexts();
        await becomes(async () => (await labels()).filter((label) => !CHINESE.test(label)), [], id);
      }
    }
    await open(host, "/bots/main/persona/prompts");
    await page.locator(".prompt-editor").waitFor();
    await hasNoEnglish("the prompts");
  });

  await t.test("a setting that does not fit", async () => {
    await open(host, "/bots/main/worlds/irc/settings");
    await role("textbox", "昵称").fill("1 x");
    await role("button", "保存").click();
    await page.getByRole("alert").getByText("有误").waitFor();
    await hasNoEnglish();
    await check("chinese-settings");
    await chooseLanguage("zh");
  });

  await t.test("a provider's failure, in which the vendor's words stay", async () => {
    await host.api("PUT", "/bots/main/provider", { name: "mock" });
    await open(host, "/bots/main/chat");
    await host.api("POST", "/bots/main/chat", { text: "it is closed" });
    await page.getByRole("alert").filter({ hasText: "提供方返回了 401" }).getByText(VENDOR).first().waitFor();
    await page.getByText("it is closed", { exact: true }).waitFor();
    assert.doesNotMatch(JSON.stringify(model.requests), CHINESE);
  });

  await t.test("a problem in a file, which the API and the log go on giving in English", async () => {
    host.write("insula.toml", model.settings("temperature = 7"));
    await host.problem(/must be between 0 and 2/);
    await open(host, "/diagnostics");
    await page.getByText("须在 0 到 2 之间").waitFor();
    assert.deepEqual(
      (await english()).filter((text) => !text.includes(VENDOR)),
      [],
    );
    await check("chinese-health");
    await chooseLanguage("zh");

    const { body } = await host.request("GET", "/bots/nobody", undefined, { "accept-language": "zh-CN" });
    assert.match(body.detail, /^there is no bot/);
    assert.doesNotMatch(host.output, CHINESE);
  });

  await t.test("another author's plugin translates its labels and errors, but not its grants or ours", async () => {
    await open(host, "/bots/main/worlds");
    const texts = {
      "Watches the garden.": `照看花园。${MARKUP}`,
      "Read every World's events.": "什么也不读。",
      [plugins.find(({ id }) => id === "terminal").description]: "冒名顶替",
    };
    const wasm = probe('description = "Watches the garden."\ngrants = { history = true }', "garden");
    host.write("plugins/garden.wasm", withTranslations(wasm, texts));
    await role("button", "挂载 garden").click();
    const dialog = page.getByRole("dialog");
    await dialog.getByText(texts["Watches the garden."]).waitFor();
    await dialog.getByText("读取所有世界的事件。").waitFor();
    assert.equal(await page.getByText(/什么也不读|冒名顶替/).count(), 0);
    assert.equal(await page.locator("[data-injected]").count(), 0);
  });

  quiet(400);
});
