import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { Host, until } from "../support/host.js";
import { probe } from "../support/plugins.js";

test("overseeing a World", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, say, complaints } = tab;
  const host = await Host.start(t, { "plugins/probe.wasm": probe("grants = { history = true }") });
  const first = await host.mount("probe");
  const card = role("article", "probe", role("region", "Mounted Worlds"));
  const approvals = role("region", "Approvals");
  const pushed = async () => (await host.events({ source: "probe" })).map(({ text }) => text);
  const reported = (what, check) => until(what, async () => check(await host.world("probe")));
  await page.goto(host.consoleUrl);
  await role("link", "Worlds").click();

  await t.test("sets a tool's policy", async () => {
    await card.getByRole("link", { name: /^\d+ tools$/ }).click();
    await role("combobox", "Policy of act").selectOption("Ask");
    await reported("the policy", ({ tools }) => tools.find(({ name }) => name === "act").policy === "ask");
  });

  await t.test("shows the whole of a call on every page, hidden characters too, and refuses it", async () => {
    const padding = "long ".repeat(300);
    await role("link", "Chat").click();
    await say(`/tool act {"op":"push","text":"<b>a</b>\u202eb\u200b\u{e0041} ${padding}end"}`);
    await role("button", "Refuse", approvals).waitFor();
    await role("link", "Worlds").click();
    await card.waitFor();
    const shown = await approvals.locator("pre").innerText();
    assert.ok(shown.includes(`<b>a</b>\\u{202E}b\\u{200B}\\u{E0041} ${padding}end`), shown);
    assert.match(await approvals.getByRole("timer").innerText(), /in \d+:\d\d/);
    await role("button", "Refuse", approvals).click();
    await approvals.waitFor({ state: "detached" });
    await until("the turn to end", async () => (await host.status()).phase === "idle");
    assert.deepEqual(await pushed(), []);
  });

  await t.test("allows one call", async () => {
    await host.api("POST", "/bots/main/chat", { text: '/tool act {"op":"push","text":"allowed","storeOnly":true}' });
    await role("button", "Allow once", approvals).click();
    await until("the call", async () => (await pushed()).includes("allowed"));
    await approvals.waitFor({ state: "detached" });
  });

  await t.test("does not run a call whose tool was denied, or whose World was hidden, while it waited", async () => {
    const route = "/bots/main/worlds/probe";
    const setPolicy = (policy) => host.api("PUT", `${route}/tools/act/policy`, { policy });
    for (const forbid of [() => setPolicy("deny"), () => host.api("POST", `${route}/hide`)]) {
      await host.api("POST", "/bots/main/chat", { text: '/tool act {"op":"push","text":"too late"}' });
      await approvals.getByText("too late").waitFor();
      await forbid();
      await role("button", "Allow once", approvals).click();
      await approvals.waitFor({ state: "detached" });
      await until("the turn to end", async () => (await host.status()).phase === "idle");
      assert.ok(!(await pushed()).includes("too late"));
      await setPolicy("ask");
    }
    await host.api("POST", `${route}/show`);
  });

  await t.test("counts denials", async () => {
    for (let round = 0; round < 3; round++) await host.call("probe", "act_barrier", { op: "think", text: "x" });
    await role("link", "3 denials", card).click();
    const denial = role("list", "Denials and changes").getByRole("listitem").filter({ hasText: "3 times" });
    assert.match(await denial.innerText(), /^Denied/);
  });

  await t.test("revokes a grant and gives it back", async () => {
    await role("button", "Revoke history").click();
    await page.getByText("Revoked", { exact: true }).waitFor();
    assert.deepEqual((await host.world("probe")).revoked, ["history"]);
    await role("button", "Give back history").click();
    await role("button", "Revoke history").waitFor();
    assert.deepEqual((await host.world("probe")).revoked, []);
  });

  await t.test("lists only the new grants of a newer file, and upgrades to it", async () => {
    host.write("plugins/probe.wasm", probe("grants = { history = true, observe = true }"));
    await role("link", "Worlds").click();
    const update = role("region", "Its file differs from what is running", card);
    await update.waitFor();
    assert.deepEqual(await update.locator(".grant-id").allInnerTexts(), ["observe"]);
    const { revision, update: waiting } = await host.world("probe");
    const { digest } = waiting;
    const request = page.waitForRequest((each) => each.method() === "PUT");
    await role("button", "Approve and upgrade", update).click();
    assert.deepEqual((await request).postDataJSON(), { plugin: "probe", approve: true, digest, revision });
    await role("link", "2 grants", card).waitFor();
    await update.waitFor({ state: "detached" });
  });

  await t.test("rolls back", async () => {
    await role("button", "Roll back", card).click();
    await role("button", "Roll back", role("dialog", "Roll back probe?")).click();
    await role("link", "1 grant", card).waitFor();
    await reported("the first version", ({ digest }) => digest === first.digest);
  });

  await t.test("logs no errors", () => assert.deepEqual(complaints, []));
});
