// The console in headless Chromium.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";
import { PATIENCE_MS, START_MS } from "./host.js";
import { find, need } from "./needs.js";

/** For any field that a plugin, a model or a sender controls. It must show as it is. */
export const MARKUP = "<img src=x onerror=alert(1)><b data-injected>bold</b>";

const AXE = new URL(import.meta.resolve("axe-core/axe.min.js"));
const WIDE = { width: 1280, height: 800 };
const PHONE = { width: 375, height: 740 };

/**
 * Gives `{ page, role, say, open, check, quiet, complaints }`, or undefined if the test is skipped. `complaints` collects errors that the
 * page logs or throws, breaches of its security policy, and requests for other machines, which are not sent.
 */
export async function browse(test) {
  // The shell is the same engine without the rest of a browser, which costs much of the time.
  const executablePath = find("chromium-headless-shell") ?? need(test, "chromium");
  if (!executablePath) return undefined;
  const browser = await chromium.launch({ executablePath, timeout: START_MS });
  test.after(() => browser.close());
  const page = await browser.newPage({ viewport: WIDE, locale: "en-US", reducedMotion: "reduce" });
  page.setDefaultTimeout(PATIENCE_MS);
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => {
    const [text, { url }] = [message.text(), message.location()];
    // The console can ask for a plugin's page just as that is restarted or replaced.
    const isBetweenInstances = text.includes("status of 503") && /\/worlds\/[^/]+\/page$/.test(url);
    if (message.type() === "error" && !isBetweenInstances) complaints.push(`${text} (${url})`);
  });
  page.on("dialog", (dialog) => {
    complaints.push(`a script showed ${dialog.message()}`);
    return dialog.dismiss();
  });
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => {
      complaints.push(`a request for ${route.request().url()}`);
      return route.abort();
    },
  );
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) => console.error(`policy: ${event.violatedDirective}`)),
  );

  const role = (kind, name, within = page) => within.getByRole(kind, { name, exact: true });
  const say = async (text) => {
    await role("textbox", "Message").fill(text);
    await page.keyboard.press("Enter");
  };
  /** Goes to an address such as `/bots/main/chat`, and signs in first if need be. */
  const open = async (host, route) => {
    if (!page.url().startsWith(host.url)) {
      await page.goto(host.consoleUrl);
      await page.locator(".shell").waitFor();
    }
    await page.goto(`${host.url}/#${route}`);
  };
  /** Fails on any complaint but the browser's own note of a refusal with one of these statuses. */
  const quiet = (...statuses) =>
    assert.deepEqual(
      complaints.filter((text) => !statuses.some((status) => text.includes(`status of ${status}`))),
      [],
    );
  return { page, role, say, open, check: (name) => check(page, name), quiet, complaints };
}

/**
 * Fails if what is on screen breaks a rule of accessibility, holds `MARKUP` as elements, or is too wide for a phone.
 * With `INSULA_SHOTS` set to a directory, it also checks the dark theme, and saves pictures there under `name`.
 */
async function check(page, name) {
  assert.equal(await page.locator("[data-injected], img[src=x]").count(), 0, `${name}: text became markup`);
  assert.deepEqual(await faults(page), [], `${name}: not accessible`);
  const size = page.viewportSize();
  await page.setViewportSize(PHONE);
  const tooWide = await page.evaluate(() =>
    [...document.querySelectorAll("html, main, .page-scroll, .dialog-body")]
      .filter((box) => box.scrollWidth > box.clientWidth + 1)
      .map((box) => box.className || box.tagName),
  );
  if (process.env.INSULA_SHOTS) await photograph(page, name);
  await page.setViewportSize(size);
  assert.deepEqual(tooWide, [], `${name}: scrolls sideways on a phone`);
}

async function faults(page) {
  // Evaluated, because the security policy refuses a script tag.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(fs.readFileSync(AXE, "utf8"));
  return page.evaluate(async () => {
    const { violations } = await window.axe.run({ iframes: false, resultTypes: ["violations"] });
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  });
}

async function photograph(page, name) {
  const chooseLanguage = (id) =>
    page
      .locator(".preferences select")
      .first()
      .evaluate((select, value) => {
        select.value = value;
        select.dispatchEvent(new Event("change"));
      }, id);
  let inTheDark;
  for (const [colorScheme, language] of [
    ["dark", "zh"],
    ["light", "en"],
  ]) {
    await page.emulateMedia({ colorScheme });
    await chooseLanguage(language);
    for (const [width, size] of Object.entries({ phone: PHONE, wide: WIDE })) {
      await page.setViewportSize(size);
      await page.screenshot({ path: path.join(process.env.INSULA_SHOTS, `${name}-${width}-${colorScheme}.png`) });
    }
    if (colorScheme === "dark") inTheDark = await faults(page);
  }
  assert.deepEqual(inTheDark, [], `${name}: not accessible in Chinese and dark`);
}
