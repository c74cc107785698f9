import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { Host } from "../support/host.js";

test("only the token signs a browser in, and signing out lasts", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, complaints } = tab;
  const host = await Host.start(t);
  const signIn = async (token) => {
    await page.getByLabel("Token").fill(token);
    await role("button", "Sign in").click();
  };

  await page.goto(host.url);
  await signIn("not-the-token");
  await page.getByRole("alert").getByText("does not match").waitFor();
  await signIn(host.read("token"));
  await role("textbox", "Message").waitFor();

  await page.reload();
  await role("textbox", "Message").waitFor();
  const readable = await page.evaluate(() => JSON.stringify([document.cookie, localStorage, sessionStorage]));
  assert.ok(!readable.includes(host.token), "a script can read the token");

  await role("button", "Sign out").click();
  await role("button", "Sign in").waitFor();
  await page.reload();
  await role("button", "Sign in").waitFor();
  assert.equal(await page.evaluate(async () => (await fetch("/api/v1/bots")).status), 401);
  await signIn(` ${host.consoleUrl.trim()} `);
  await role("textbox", "Message").waitFor();
  // The browser logs each refusal itself.
  assert.deepEqual(
    complaints.filter((text) => !text.includes("status of 401")),
    [],
  );
});
