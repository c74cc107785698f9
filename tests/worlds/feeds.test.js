import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { isProblem } from "../support/expect.js";
import { until } from "../support/host.js";
import { CHANGES, FORMATS, channel, item, rss, xml } from "./support/feed-documents.js";
import { ToolBot, site, typed } from "./support/tool-bot.js";

test("the feeds World", async (t) => {
  const server = await site(t);
  const bot = await ToolBot.start(t, { name: "feeds", config: { hosts: [server.address] } });
  const requestsFor = (path) => server.requests.filter((request) => request.path === path);
  const urls = (...paths) => paths.map((path) => server.url + path);
  let read = 0;
  /** The texts of the events since the last call. */
  const news = async () => {
    const events = await bot.events({ source: "feeds", fromCursor: read + 1 });
    read = events.at(-1)?.cursor ?? read;
    return events.map(({ text }) => text.replace(server.url, "SITE").replace(server.address, "ADDRESS"));
  };
  /** A feed's checks come one after another, so once a second has begun, the first is over. */
  const check = async (...paths) => {
    for (let round = 0; round < 2; round++) {
      const before = paths.map((path) => requestsFor(path).length);
      await bot.press("check");
      await until(`a check of ${paths}`, () => paths.every((path, index) => requestsFor(path).length > before[index]));
    }
  };
  const follow = async (pages, config = {}) => {
    Object.assign(server.pages, pages);
    await bot.remount({ feeds: urls(...Object.keys(pages)), ...config });
    await until("the first checks", () => Object.keys(pages).every((path) => requestsFor(path).length > 0));
  };

  await t.test("is offline with no feed", () => bot.lamp("offline", /Add a feed/));

  await t.test("tells nothing of the first fetch, then each new entry once", async () => {
    await follow({ "/news": rss("News", ["b", "a"]) });
    await bot.lamp("online");
    assert.deepEqual(await news(), []);

    server.pages["/news"] = rss("News", ["d", "c", "b"]);
    await check("/news");
    assert.deepEqual(await news(), ['"News": "c"', '"News": "d"']);
    server.pages["/news"] = xml(channel("News", item("a") + item("d").replace(">d</title", ">edited</title")));
    await check("/news");
    assert.deepEqual(await news(), []);
  });

  await t.test("asks only for what has changed", async () => {
    const validators = { etag: 'W/"7"', "last-modified": "Mon, 02 Mar 2026 10:00:00 GMT" };
    server.pages["/news"] = ({ headers }) => (headers["if-none-match"] ? { status: 304 } : rss("News", [], validators));
    await check("/news");
    await check("/news");

    const { headers } = requestsFor("/news").at(-1);
    assert.deepEqual([headers["if-none-match"], headers["if-modified-since"]], Object.values(validators));
    await bot.lamp("online");
  });

  await t.test("caps what one check brings, and lets the bot read the rest", async () => {
    const names = Array.from({ length: 25 }, (_, index) => `n${index}`);
    server.pages["/news"] = rss("News", names);
    await check("/news");
    const told = await news();

    assert.deepEqual([told.length, told[0], told[9]], [11, '"News": "n9"', '"News": "n0"']);
    const [, id] = /has 15 more new entries.* (\w+)\.$/.exec(told[10]);
    assert.equal(await bot.works("feeds_list"), `${id} "News"`);
    assert.match(await bot.works("feeds_read", { feed: id, offset: 10 }), /^- "n10"\n[^]*offset=20/);
    assert.match(await bot.works("feeds_read", { feed: "news", offset: 20 }), /"n24"$/);
    await bot.fails("feeds_read", { feed: "other" }, /0 feeds go by that/);
  });

  await t.test("neither repeats nor drops an entry when the host is killed", async () => {
    await bot.kill();
    server.pages["/news"] = rss("News", ["while down", "n0", "n24"]);
    await bot.start();
    await check("/news");
    assert.deepEqual(await news(), ['"News": "while down"']);
  });

  for (const [index, [format, [page, ...expected]]] of Object.entries(FORMATS).entries()) {
    await t.test(`reads ${format}`, async () => {
      await follow({ [`/format/${index}`]: page }, { first_entries: 5 });
      await bot.lamp("online");
      assert.deepEqual(await news(), expected);
    });
  }

  await t.test("keeps the password and token of a feed's address out of its entries' links", async () => {
    const links = ["#two", "/one"].map((link) => `<item><title>${link}</title><link>${link}</link></item>`);
    server.pages["/private"] = xml(channel("P", links.join("")));
    await bot.remount({ feeds: [`http://ada:made-up@${server.address}/private?token=made-up`], first_entries: 5 });
    await until("the check", () => requestsFor("/private").length > 0);
    await bot.lamp("online");

    assert.equal(requestsFor("/private")[0].headers.authorization, `Basic ${btoa("ada:made-up")}`);
    assert.deepEqual(await news(), ['"P": "/one"\nSITE/one', '"P": "#two"\nSITE/private#two']);
  });

  await t.test("knows an entry though ids repeat or change", async () => {
    const pages = (stage) =>
      Object.entries(CHANGES).map(([name, items], index) => [
        `/ids/${index}`,
        xml(channel(name, items[stage].join(""))),
      ]);
    await follow(Object.fromEntries(pages(0)));
    await bot.lamp("online");
    for (const stage of [1, 0, 1]) {
      Object.assign(server.pages, Object.fromEntries(pages(stage)));
      await check(...pages(stage).map(([path]) => path));
    }

    const told = (await news()).map((text) => /^"(.*?)": "(.*?)"/.exec(text));
    for (const [name, [, , expected]] of Object.entries(CHANGES)) {
      const titles = told.filter(([, feed]) => feed === name).map(([, , title]) => title);
      assert.deepEqual(titles, expected, name);
    }
  });

  await t.test("stays with a feed that has moved for good, until the new address fails", async () => {
    const to = (status, location) => ({ status, headers: { location } });
    Object.assign(server.pages, { "/new": to(302, "/mirror"), "/mirror": rss("Moved", ["a"]) });
    await follow({ "/old": to(301, "/new") });
    await bot.badge(/Moved/, /moved to .*\/new$/);
    await bot.post("worlds/feeds/restart");
    server.pages["/mirror"] = rss("Moved", ["b", "a"]);
    await check("/new");
    assert.deepEqual([await news(), requestsFor("/old").length], [['"Moved": "b"'], 1]);

    Object.assign(server.pages, { "/new": { status: 404 }, "/old": rss("Moved", ["c", "b"]) });
    await bot.press("check");
    await bot.lamp("error");
    await check("/old");
    assert.deepEqual(await news(), ['"Moved": "c"']);
  });

  await t.test("names each broken feed on its page, while the others go on", async () => {
    const broken = {
      "/cut": [xml(channel("Cut", item("half")).slice(0, -20), { etag: "cut" }), /XML (is broken|breaks off)/],
      "/page": [typed("text/html", '<!DOCTYPE html><link type="application/rss+xml" href="/good">'), /page.*\/good/],
      "/json": [typed("application/json", '{"items": ['), /JSON is broken/],
      "/other": [xml("<svg></svg>"), /neither RSS nor Atom/],
      "/empty": [xml(""), /not XML/],
      "/gone": [{ status: 410 }, /410/],
      "/huge": [xml(gzipSync(Buffer.alloc(17 << 20, " ")), { "content-encoding": "gzip" }), /larger than 16 MiB/],
    };
    const pages = Object.fromEntries(Object.entries(broken).map(([path, [page]]) => [path, page]));
    await follow({ ...pages, "/silent": () => {}, "/good": rss("Good", ["fine"]) }, { first_entries: 1 });

    for (const [path, [, reason]] of Object.entries(broken))
      await bot.badge(/./, new RegExp(`${path}: .*${reason.source}`));
    await bot.lamp("error", /7 of 9/);
    await bot.badge(/Good/, /checked/);
    assert.deepEqual(await news(), ['"Good": "fine"']);

    server.pages["/cut"] = rss("Mended", ["whole"]);
    await check("/cut");
    assert.equal(requestsFor("/cut")[1].headers["if-none-match"], undefined);
    assert.deepEqual(await news(), ['"Mended": "whole"']);
    await bot.lamp("error", /6 of 9/);
    await bot.assertSound();
  });

  await t.test("reads a feed that is near its limits, and refuses one that is past them", async () => {
    const episode = (_, index) => item(`e${index}`).replace("</item>", `<description>${"&lt;b>&nbsp;".repeat(100)}$&`);
    const pages = {
      "/archive": xml(channel("Archive", Array.from({ length: 10_000 }, episode).join(""))),
      "/entries": xml(channel("Entries", "<item/>".repeat(10_001))),
      "/nodes": xml(channel("Nodes", "<a>".repeat(500_000))),
      "/values": typed("application/json", `{"items": [${"0,".repeat(7_000_000)}0]}`),
      "/links": xml(
        `<feed xml:base="https://a.test/${"a/".repeat(900)}"><title>Links</title><entry><title>e</title>
          ${"<link>%</link>".repeat(200_000)}</entry></feed>`,
      ),
    };
    await follow(pages, { first_entries: 1 });

    await bot.badge(/Archive/, /checked/);
    await bot.badge(/./, /entries: .*more than 10000 entries/);
    await bot.badge(/./, /nodes: .*more than 500000 nodes/);
    await bot.badge(/./, /values: .*more than 500000 keys and values/);
    await bot.badge(/Links/, /checked/);
    assert.deepEqual((await news()).sort(), ['"Archive": "e0"', `"Links": "e"\nhttps://a.test/${"a/".repeat(900)}%`]);
    await bot.assertSound();
  });

  await t.test("checks by itself, backs off from a failing feed, and heeds Retry-After and 410", async () => {
    const busy = { status: 429, headers: { "retry-after": "3600" } };
    const pages = { "/often": rss("Often", []), "/down": { status: 500 }, "/busy": busy, "/ended": { status: 410 } };
    await follow(pages, { interval_minutes: 0.01 });
    server.pages["/often"] = rss("Often", ["fresh"]);
    await until("three tries", () => requestsFor("/down").length >= 3);

    const [first, second, third] = requestsFor("/down").map(({ at }) => at);
    assert.ok(second - first >= 590 && third - second >= 1190, `tries at ${[first, second, third]}`);
    assert.equal(requestsFor("/busy").length, 1);
    assert.deepEqual(await news(), ['"Often": "fresh"']);

    assert.equal(requestsFor("/ended").length, 1);
    await bot.badge(/./, /ended: .*gone for good/);
    server.pages["/ended"] = rss("Back", []);
    await bot.press("check");
    await until("checks by itself again", () => requestsFor("/ended").length >= 3);
  });

  await t.test("imports OPML, keeps it through a restart, and removes it again", async () => {
    const opml = `<?xml version="1.0"?>\n<opml version="2.0"><body><outline text="Folder">
      <outline text="甲" xmlUrl="${server.url}/one?a=1&amp;b=2"/><outline xmlurl="${server.url}/two"/></outline>
      <outline xmlUrl="${server.url}/listed"/><outline xmlUrl="gopher://x"/></body></opml>`;
    Object.assign(server.pages, { "/one": rss("", ["old"]), "/two": rss("Two", ["old"]) });
    await follow({ "/listed": rss("Listed", []) });
    const action = async (key) => (await bot.page()).actions.find((each) => each.key === key);
    assert.ok((await action("import")).parameters.properties.opml.contentMediaType);

    const said = JSON.stringify(await bot.press("import", { opml }));
    assert.match(said, /Added: 2. Followed already: 1. With no web address: 1./);
    await bot.lamp("online", /3 followed/);
    assert.deepEqual([await news(), requestsFor("/one")[0].query], [[], { a: "1", b: "2" }]);
    await bot.post("worlds/feeds/restart");
    await bot.lamp("online", /3 followed/);
    await bot.assertChinese();

    const choices = (await action("remove")).parameters.properties.feed.oneOf;
    await bot.press("remove", { feed: choices.find(({ title }) => title === "甲").const });
    await bot.lamp("online", /2 followed/);
    await bot.press("remove-all");
    await bot.post("worlds/feeds/restart");
    assert.match(await bot.works("feeds_list"), /^\w+ "Listed"$/);
  });

  await t.test("refuses OPML that is broken or too long, and imports none of it", async () => {
    const outlines = Array.from({ length: 501 }, (_, index) => `<outline xmlUrl="${server.url}/${index}"/>`);
    const importing = (opml) => bot.request("POST", "/bots/main/worlds/feeds/actions/import", { opml });

    isProblem(await importing(`<opml>${outlines[0]}`), 400, /breaks off/);
    isProblem(await importing("<rss></rss>"), 400, /not OPML/);
    isProblem(await importing(`<opml>${outlines.join("")}</opml>`), 413, /limit is 500/);
    await bot.lamp("online", /1 followed/);
    await bot.assertSound();
  });

  await t.test("wakes the bot after a lull, unless told not to", async () => {
    await bot.post("discard-pending");
    bot.write("bots/main/bot.toml", bot.read("bots/main/bot.toml").replaceAll("600000", "1"));
    await bot.restart();
    await follow({ "/quiet": rss("Quiet", ["unhurried"]) }, { first_entries: 1, wake: false });
    await check("/quiet");
    assert.equal((await bot.events({ source: "feeds" })).at(-1).delivery, "pending");
    const before = bot.requests.length;
    await follow({ "/loud": rss("Loud", ["urgent"]) }, { first_entries: 1, about: "Tell me about tea." });

    const request = JSON.stringify(await bot.requestWith("urgent"));
    assert.equal(bot.requests.length, before + 1);
    assert.match(request, /Tell me about tea[^]*unhurried[^]*urgent/);
  });
});
