// Upgrades that need something, upgrades that fail, and the way back.

import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { relay, WORLD } from "../support/versions.js";

const NEEDY = relay(
  "2.0.0",
  `secrets.key = { required = true }
   [settings]
   type = "object"
   additionalProperties = false
   required = ["home_region"]
   properties.home_region = { type = "string", pattern = "^[a-z]{2}-[0-9]$" }`,
);
const [OLD, NEW] = ["the-first-token", "the-second-token"];

test("upgrades", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, quiet } = tab;
  page.setDefaultTimeout(120_000);
  const host = await Host.start(t, { "plugins/relay.wasm": relay("1.0.0") });
  await host.mount("relay", { secrets: { token: OLD } });
  const dialog = page.getByRole("dialog");
  const mounted = (id) => role("article", id, role("region", "Mounted Worlds"));
  const offered = (id) => role("article", id, role("region", "Available plugins"));
  const upload = async (buffer) => {
    const chooser = page.waitForEvent("filechooser");
    await role("button", "Upload a plugin").click();
    await (await chooser).setFiles({ name: "download.wasm", buffer, mimeType: "application/wasm" });
  };
  const replace = async (buffer) => {
    await upload(buffer);
    await role("button", "Replace", dialog).click();
  };
  const takes = async (token) => {
    const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: "Hello" };
    return (await fetch(`${host.url}/hooks/main/relay`, request)).ok;
  };
  const facts = async () => {
    const { version, config, secretsSet } = await host.world("relay");
    return { version, config, secretsSet, takes: [await takes(OLD), await takes(NEW)] };
  };
  const before = { version: "1.0.0", config: {}, secretsSet: ["token"], takes: [true, false] };
  const after = {
    version: "2.0.0",
    config: { home_region: "eu-1" },
    secretsSet: ["key", "token"],
    takes: [false, true],
  };
  await open(host, "/bots/main/worlds");

  await t.test("a version that needs a secret and a setting gets a form, whose errors speak words", async () => {
    await replace(NEEDY);
    await role("button", "Set up and upgrade…", mounted("relay")).click();
    await dialog.getByLabel("key", { exact: true }).fill("a-key-of-its-own");
    await dialog.getByLabel("token", { exact: true }).fill(NEW);
    await role("textbox", "Home region", dialog).fill("eu");
    await role("button", "Approve and upgrade", dialog).click();
    await dialog.getByText('the setting “Home region” is wrong: it lacks "-"').waitFor();
    await check("upgrade-form");
    assert.deepEqual(await facts(), before);

    await role("textbox", "Home region", dialog).fill("eu-1");
    await dialog.getByRole("alert").waitFor({ state: "detached" });
    await role("button", "Approve and upgrade", dialog).click();
    await page.getByText("relay now runs version 2.0.0").waitFor();
    assert.deepEqual(await facts(), after);
  });

  await t.test("a rollback says what it will do, and does so after a restart", async () => {
    await host.stop();
    await host.start(new URL(host.url).host);
    await role("button", "Roll back", mounted("relay")).click();
    await dialog.getByText("Version 1.0.0 runs again in place of 2.0.0.").waitFor();
    assert.deepEqual(await dialog.getByRole("definition").allInnerTexts(), ["Home region", "token", "key"]);
    await check("rollback");
    await role("button", "Roll back", dialog).click();
    await page.getByText("relay is back at version 1.0.0").waitFor();
    assert.deepEqual(await facts(), before);
    assert.equal(host.read("secrets.env"), `main.relay.token=${OLD}\n`);
    assert.doesNotMatch(host.read("bots/main/bot.toml"), /home_region/);
  });

  const upgrade = ["world", "mount", "relay", "--approve", "--config", '{"home_region": "eu-1"}'];
  const secrets = ["--secret", "key=a-key-of-its-own", "--secret", `token=${NEW}`];

  await t.test("the command line does both, also for a version that no longer starts", async () => {
    await fails(host, upgrade, /needs the secret `key`.*--secret/);
    await works(host, [...upgrade, ...secrets]);
    assert.deepEqual(await facts(), after);
    await works(host, ["secret", "remove", "main.relay.key"]);
    await host.stop();
    await host.start(new URL(host.url).host);
    assert.equal((await host.world("relay")).state, "failed");

    assert.match(
      await works(host, ["world", "rollback", "relay"]),
      /rolled back to 1\.0\.0[^]*secrets put back: token/,
    );
    assert.deepEqual(await facts(), before);
  });

  await t.test("a secret that is deleted leaves no copy for a rollback, and neither does an unmounting", async () => {
    await works(host, [...upgrade, ...secrets]);
    assert.match(host.read("secrets.env"), new RegExp(OLD));
    await works(host, ["secret", "remove", "main.relay.token"]);
    assert.doesNotMatch(host.read("secrets.env"), /token/);
    await works(host, [...upgrade, ...secrets]);
    await works(host, ["world", "rollback", "relay"]);
    await works(host, [...upgrade, ...secrets]);
    assert.match(host.read("secrets.env"), /__relay/);
    await works(host, ["world", "unmount", "relay"]);
    assert.equal(host.read("secrets.env"), "");
  });

  await t.test("an upload comes into view", async () => {
    await page.setViewportSize({ width: 1280, height: 330 });
    await upload(WORLD.first);
    const isInView = (card) => card.getBoundingClientRect().bottom <= innerHeight + 1;
    await page.waitForFunction(isInView, await offered("probe").elementHandle());
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  await t.test("a version that fails to start is not passed off as running", async () => {
    await host.mount("probe");
    await replace(WORLD.failing);
    await page.getByText("Saved as probe.wasm, but not every mount runs it").waitFor();
    await offered("probe").getByText("main/probe still runs version 1.0.0").waitFor();
    await offered("probe").getByText("no start today").waitFor();
    assert.equal(await offered("probe").getByText("Mounted", { exact: true }).count(), 0);
    await mounted("probe").getByText("Version 1.0.0 goes on serving.").waitFor();
    await check("failed-upgrade");
    assert.match(
      await works(host, ["plugin", "add", host.path("plugins/probe.wasm")]),
      /main\/probe still runs 1\.0\.0/,
    );

    await replace(WORLD.first);
    await offered("probe").getByText("Mounted", { exact: true }).waitFor();
    await page.getByText("no start today").first().waitFor({ state: "detached" });
  });

  await t.test("logs no errors", () => {
    tab.complaints.splice(0, Infinity, ...tab.complaints.filter((text) => !text.includes("net::ERR_")));
    quiet(400, 404, 409, 503);
  });
});
