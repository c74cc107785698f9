import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { until } from "../support/host.js";
import { ToolBot, site, typed } from "./support/tool-bot.js";

const KEY = "key-for-the-search-api";
const html = (body, headers) => typed("text/html", body, headers);
const json = (value, status) => ({ ...typed("application/json", JSON.stringify(value)), status });

const PNG = Buffer.from("89504e470d0a1a0a00", "hex");

test("the web World", async (t) => {
  const [web, engine, unlisted] = [await site(t), await site(t), await site(t)];
  const config = { sites: [web.address], brave_url: engine.url };
  const bot = await ToolBot.start(t, { name: "web", config });
  const fetched = (page) => {
    web.pages["/page"] = page;
    return bot.works("web_fetch", { url: `${web.url}/page` });
  };
  const textOf = async (page) => (await fetched(page)).replace(/^URL: .*\n\n/, "");
  const refused = (page, reason) => {
    web.pages["/page"] = page;
    return bot.fails("web_fetch", { url: `${web.url}/page` }, reason);
  };

  await t.test("follows a redirect that is written in UTF-8, and one that sets several cookies", async () => {
    const to = (location, more = {}) => ({ status: 302, headers: { location, ...more } });
    web.pages["/%E8%8C%B6"] = html("arrived");
    const cookies = { "set-cookie": ["seen=1; Path=/", "far=1; Domain=elsewhere.test", "safe=1; Secure"] };
    for (const page of [
      to(Buffer.from("/茶").toString("latin1")),
      ({ headers }) => (headers.cookie === "seen=1" ? html("arrived") : to("/page", cookies)),
    ])
      assert.equal(await textOf(page), "arrived");
  });

  await t.test("attaches a picture or a PDF by its content, whatever the server calls it", async () => {
    for (const [claimed, mime, bytes] of [
      ["image/png", "image/png", PNG],
      ["image/jpeg", "image/png", Buffer.concat([PNG, PNG])],
      ["application/octet-stream", "application/pdf", Buffer.from("%PDF-1.7\n1 0 obj")],
    ]) {
      web.pages["/file"] = typed(claimed, bytes);
      assert.deepEqual(await bot.filesFrom("web_fetch", { url: `${web.url}/file` }), [{ mime, bytes }]);
    }
    await refused(typed("image/png", Buffer.concat([PNG], 11 << 20)), /larger than 10 MiB/);
  });

  await t.test("survives pages that are huge, packed tight or nested deep", async () => {
    const bomb = html(gzipSync("word ".repeat(20 << 20)), { "content-encoding": "gzip" });
    assert.match(await fetched(bomb), /only its start was read.\]\n\nword word/);
    assert.match(await fetched(html('<p>Some <a href="/x">text</a>.'.repeat(200_000))), /only its start/);
    assert.match(await fetched(html(`${"<div><b>".repeat(20_000)}deep`)), /\n\n\**deep\**$/);
    assert.match(await fetched(html(`${"<blockquote>".repeat(60)}<pre>${"x\n".repeat(250_000)}`)), /^> x$/m);
    const costly = `<base href="https://a.test/${"a/".repeat(900)}">${"<a href=x></a>".repeat(190_000)}behind the links`;
    assert.match(await fetched(html(costly)), /behind the links$/);
    await bot.assertSound();
  });

  await t.test("hangs up on a slow server when the operator stops the turn", async () => {
    let open = 0;
    const stall = (_, response) => {
      open++;
      response.on("close", () => open--).write("start");
    };
    web.pages["/page"] = stall;
    bot.answer({ calls: [["web_fetch", { url: `${web.url}/page` }]] });
    await bot.tell("Read it.");
    await until("the request", () => open === 1);
    await bot.post("stop");
    await until("the connection to close", () => open === 0);

    await bot.assertSound();
  });

  await t.test("offers no search until one is set up", async () => {
    assert.deepEqual(Object.keys(await bot.tools()), ["web_fetch"]);
    assert.equal((await bot.page()).lamps[1].state, "offline");
    await bot.assertChinese();
  });

  await t.test("searches through Brave with a key that it never holds", async () => {
    await bot.remount({}, { brave_key: KEY });
    await until("the tool", async () => (await bot.tools()).web_search);
    const result = { title: "Tea", url: "https://tea.test/", description: "<strong>Tea</strong> &amp; cake" };
    const found = { type: "search", web: { results: [{ ...result, page_age: "2026-03-01T10:00:00" }] } };
    engine.pages["/res/v1/web/search"] = json(found);

    const text = await bot.works("web_search", { query: "茶 & cake", within: "week", page: 2 });
    assert.equal(text, "1. Tea (2026-03-01)\n   https://tea.test/\n   Tea & cake");
    const [{ query, headers }] = engine.requests;
    assert.deepEqual(query, { q: "茶 & cake", count: "8", offset: "1", freshness: "pw" });
    assert.equal(headers["x-subscription-token"], KEY);
    assert.equal((await bot.page()).lamps[1].state, "online");

    await bot.works("web_fetch", { url: `${engine.url}/res/v1/web/search` });
    assert.equal(engine.requests[1].headers["x-subscription-token"], undefined);
    assert.ok((await bot.get("worlds/web")).grants.every(({ id }) => !id.endsWith(":read")));
    engine.pages["/res/v1/web/search"] = json({ type: "search" });
    assert.equal(await bot.works("web_search", { query: "nothing" }), "No results.");
  });

  await t.test("shows a revoked key on its page, and goes on reading", async () => {
    engine.pages["/res/v1/web/search"] = json({ error: { code: "SUBSCRIPTION_TOKEN_INVALID" } }, 422);
    await bot.fails("web_search", { query: "tea" }, /refuses the secret `brave_key`/);

    const [reading, search] = (await bot.page()).lamps;
    assert.deepEqual([reading.state, search.state], ["online", "error"]);
    assert.match(search.hint, /brave_key/);
    assert.equal(await textOf(html("still here")), "still here");
  });

  await t.test("searches through SearXNG, which does not get Brave's key", async () => {
    await bot.remount({ searxng_url: `${engine.url}/searx/`, results: 2 });
    const urls = ["javascript:void(0)", "https://a.test/", "https://b.test/", "https://c.test/"];
    const results = urls.map((url) => ({ url, title: "Vec<T>\n9. forged", content: "", publishedDate: null }));
    engine.pages["/searx/search"] = json({ results });

    const text = await bot.works("web_search", { query: "tea", within: "day" });
    assert.equal(text, "1. Vec<T> 9. forged\n   https://a.test/\n2. Vec<T> 9. forged\n   https://b.test/");
    const { query, headers } = engine.requests.at(-1);
    assert.deepEqual(query, { q: "tea", format: "json", pageno: "1", time_range: "day" });
    assert.equal(headers["x-subscription-token"], undefined);
  });

  await t.test("reaches only its sites, also by redirect, and `public` is no way to this machine", async () => {
    await bot.fails("web_fetch", { url: unlisted.url }, /grant/);
    await refused({ status: 302, headers: { location: unlisted.url } }, /grant/);
    await bot.remount({ sites: ["public"] });
    await bot.fails("web_fetch", { url: unlisted.url }, /at a private address/);
    assert.equal(unlisted.connections, 0);
  });
});
