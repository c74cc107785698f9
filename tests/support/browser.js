// The console in headless Chromium.

import { chromium } from "playwright-core";
import { need } from "./needs.js";

/**
 * Gives `{ page, role, say, complaints }`, or undefined if the test is skipped. `complaints` collects errors that the
 * page logs or throws, breaches of its security policy, and requests for other machines, which are not sent.
 */
export async function browse(test) {
  const executablePath = need(test, "chromium");
  if (!executablePath) return undefined;
  const browser = await chromium.launch({ executablePath });
  test.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, locale: "en-US" });
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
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
  return { page, role, say, complaints };
}
