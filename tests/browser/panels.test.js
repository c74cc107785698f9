import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { Host, until } from "../support/host.js";
import { webServer } from "../support/peers.js";
import { plugin, withManifest } from "../support/plugins.js";

const OPEN_HOOK = 'api = 1\nkind = "world"\nid = "door"\nversion = "1.0.0"\ngrants.inbound = {}\n';

/** Runs in a frame, and says which ways of loading an address came to something. */
async function tryLoading(url) {
  const element = (tag, properties) =>
    new Promise((resolve, reject) => {
      const made = Object.assign(document.createElement(tag), { onload: resolve, onerror: reject }, properties);
      document.body.append(made);
    });
  const ways = {
    fetch: () => fetch(url, { credentials: "include" }),
    blindFetch: () => fetch(url, { method: "POST", mode: "no-cors", credentials: "include" }),
    image: () => element("img", { src: url }),
    script: () => element("script", { src: url }),
    style: () => element("link", { rel: "stylesheet", href: url }),
    socket: () =>
      new Promise((onopen, onerror) => Object.assign(new WebSocket(url.replace(/^http/, "ws")), { onopen, onerror })),
  };
  // An image or a socket also fails if the request went out and got the wrong answer, so count the policy's refusals.
  let refused = 0;
  const all = new Promise((resolve) =>
    addEventListener("securitypolicyviolation", () => ++refused === Object.keys(ways).length && resolve()),
  );
  const ends = await Promise.allSettled(Object.values(ways).map(async (way) => way()));
  const worked = Object.keys(ways).filter((_, index) => ends[index].status === "fulfilled");
  if (worked.length === 0) await all;
  return worked;
}

/** Each runs in a frame, and tries to take it to an address. */
const LEAVING = {
  form: (action) => {
    const form = document.body.appendChild(Object.assign(document.createElement("form"), { action, method: "post" }));
    setTimeout(() => form.submit());
  },
  navigation: (url) => void setTimeout(() => (location.href = url)),
};

test("a World's panel", { timeout: 600_000 }, async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check, complaints } = tab;
  const host = await Host.start(t, {
    "plugins/showcase.wasm": plugin("showcase"),
    "plugins/door.wasm": withManifest(plugin("showcase"), OPEN_HOOK),
  });
  await host.mount("showcase");
  await host.mount("door", { toolPrefix: "door_" });
  const outside = await webServer(t);
  const inside = page.frameLocator("iframe");
  const frame = async () => {
    await inside.getByLabel("Pushed").getByText(/\d/).waitFor();
    return (await page.locator("iframe").elementHandle()).contentFrame();
  };
  const reload = async () => {
    const old = await page.locator("iframe").elementHandle();
    await role("button", "Reload").click();
    await old.waitForElementState("hidden");
    return frame();
  };
  const otherPanel = host.url + (await host.api("POST", "/bots/main/worlds/door/panels/counter")).url;
  const targets = {
    "the API": `${host.url}/api/v1/bots/main/pause`,
    "another World's open hook": `${host.url}/hooks/main/door`,
    "another server": `${outside.url}/leak`,
  };
  await open(host, "/bots/main/worlds/showcase");
  await page.getByRole("link", { name: "Counter <img" }).click();

  await t.test("loads its own files, calls its World, and gets what that pushes", async () => {
    const panel = await frame();
    assert.equal(await page.locator("iframe").getAttribute("sandbox"), "allow-scripts allow-forms");
    assert.equal(await panel.evaluate(() => getComputedStyle(document.body).margin), "16px");
    await inside.getByLabel("Step").fill("5");
    await inside.getByRole("button", { name: "Add" }).click();
    await inside.getByLabel("Answered").getByText("showcase is at 5").waitFor();
    await host.api("POST", "/bots/main/worlds/showcase/actions/refresh", {});
    await inside.getByLabel("Pushed").getByText("6").waitFor();
    assert.equal(await panel.evaluate(async () => (await window.insula.invoke("export")).text()), "count\n6\n");
    await assert.rejects(
      panel.evaluate(() => window.insula.invoke("absent")),
      /has no method "absent"/,
    );
    assert.deepEqual(
      complaints.filter((text) => !/status of 404|directive 'webrtc'/.test(text)),
      [],
    );
    await check("panel");
  });

  await t.test("follows the console's theme and language", async () => {
    const told = async () => {
      const ask = async () => `${window.insula.theme} ${(await window.insula.invoke("add")).language}`;
      // The frame is replaced meanwhile.
      return (await frame()).evaluate(ask).catch(() => undefined);
    };
    await role("combobox", "Theme").selectOption("dark");
    await role("combobox", "Language").selectOption("zh");
    await until("the new frame", async () => (await told()) === "dark zh");
    await role("combobox", "语言").selectOption("en");
  });

  await t.test("has no hold on the console's page, its cookie or its storage", async () => {
    const errors = await (
      await reload()
    ).evaluate((url) => {
      const attempts = [
        () => parent.document.title,
        () => parent.location.href,
        () => (top.location = url),
        () => document.cookie,
        () => localStorage.length,
      ];
      const errorOf = (attempt) => {
        try {
          return attempt();
        } catch (error) {
          return error.name;
        }
      };
      return [...attempts.map(errorOf), errorOf(() => window.open(url))];
    }, `${outside.url}/top`);
    assert.deepEqual(errors, [...Array(5).fill("SecurityError"), null]);
  });

  for (const [name, url] of Object.entries(targets)) {
    await t.test(`cannot reach ${name}`, async (t) => {
      const answers = [];
      const note = (response) => response.url() === url && answers.push(response.status());
      page.on("response", note);
      t.after(() => page.off("response", note));
      assert.deepEqual(await (await reload()).evaluate(tryLoading, url), []);
      for (const leave of Object.values(LEAVING)) {
        const panel = await reload();
        const refused = page.waitForEvent("console", (message) => /form-action|frame-src/.test(message.text()));
        await panel.evaluate(leave, url);
        await refused;
      }
      assert.deepEqual(answers, []);
    });
  }

  await t.test("cannot call another World's panel, even with its address", async () => {
    const call = otherPanel.replace("index.html", "insula/invoke/add");
    assert.deepEqual(await (await reload()).evaluate(tryLoading, call), []);
    assert.deepEqual(await (await fetch(call, { method: "POST" })).json(), { mount: "door", count: 1, language: "en" });
  });

  await t.test("cannot connect to another server through WebRTC", async () => {
    const relay = await webServer(t);
    const panel = await reload();
    const peer = await panel.evaluateHandle(async (address) => {
      const iceServers = [{ urls: `turn:${address}?transport=tcp`, username: "panel", credential: "panel" }];
      const made = new RTCPeerConnection({ iceServers });
      made.createDataChannel("out");
      await made.setLocalDescription();
      return made;
    }, relay.address);
    const gaveUp = () => peer.evaluate(({ iceGatheringState }) => iceGatheringState === "complete");
    await until("the attempt to end", () => relay.connections > 0 || gaveUp());
    assert.equal(relay.connections, 0);
  });

  await t.test("has left no trace outside", async () => {
    assert.equal((await host.status()).paused, false);
    await fetch(`${outside.url}/control`);
    assert.deepEqual(
      outside.requests.map(({ url }) => url),
      ["/control"],
    );
  });

  await t.test("does not open outside the console, or once its World is gone", async () => {
    assert.equal((await page.goto(otherPanel)).status(), 403);
    assert.equal((await fetch(otherPanel)).status, 200);
    await host.api("DELETE", "/bots/main/worlds/door");
    assert.equal((await fetch(otherPanel)).status, 404);
  });
});
