import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { until } from "../support/host.js";
import { ToolBot, site, typed } from "./support/tool-bot.js";

const item = (name) => `<item><guid>${name}</guid><title>${name}</title></item>`;
const channel = (title, items) => `<rss version="2.0"><channel><title>${title}</title>${items}</channel></rss>`;
const xml = (body, headers) => typed("application/xml", body, headers);
const rss = (title, names) => xml(channel(title, names.map(item).join("")));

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
    return events.map(({ text }) => text.replace(server.url, "SITE"));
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

  await t.test("neither repeats nor drops an entry when the host is killed", async () => {
    await follow({ "/news": rss("News", ["told"]) }, { first_entries: 1 });
    await bot.lamp("online");
    assert.deepEqual(await news(), ['"News": "told"']);
    await bot.kill();
    server.pages["/news"] = rss("News", ["while down", "told"]);
    await bot.start();
    await check("/news");
    assert.deepEqual(await news(), ['"News": "while down"']);
  });

  await t.test("keeps the password and token of a feed's address out of its entries' links", async () => {
    const links = ["#two", "/one"].map((link) => `<item><title>${link}</title><link>${link}</link></item>`);
    server.pages["/private"] = xml(channel("P", links.join("")));
    await bot.remount({ feeds: [`http://ada:made-up@${server.address}/private?token=made-up`], first_entries: 5 });
    await until("the check", () => requestsFor("/private").length > 0);
    await bot.lamp("online");

    assert.equal(requestsFor("/private")[0].headers.authorization, `Basic ${btoa("ada:made-up")}`);
    assert.deepEqual(await news(), ['"P": "/one"\nSITE/one', '"P": "#two"\nSITE/private#two']);
  });

  await t.test("reads a feed that is near its limits, and refuses one that is past them", async () => {
    const episode = (_, index) => item(`e${index}`).replace("</item>", `<description>${"&lt;b>&nbsp;".repeat(100)}$&`);
    const pages = {
      "/archive": xml(channel("Archive", Array.from({ length: 10_000 }, episode).join(""))),
      "/huge": xml(gzipSync(Buffer.alloc(17 << 20, " ")), { "content-encoding": "gzip" }),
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
    await bot.badge(/./, /huge: .*larger than 16 MiB/);
    await bot.badge(/./, /entries: .*more than 10000 entries/);
    await bot.badge(/./, /nodes: .*more than 500000 nodes/);
    await bot.badge(/./, /values: .*more than 500000 keys and values/);
    await bot.badge(/Links/, /checked/);
    assert.deepEqual((await news()).sort(), ['"Archive": "e0"', `"Links": "e"\nhttps://a.test/${"a/".repeat(900)}%`]);
    await bot.assertSound();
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

  await t.test("lets the bot sleep between checks, and wakes it for the next entry", async () => {
    await follow({ "/nightly": rss("Nightly", ["dusk"]) }, { interval_minutes: 0.02 });
    await bot.lamp("online");
    // The settings of the mount are in the file, so it is added to. Asking the bot anything would wake it.
    bot.write("bots/main/bot.toml", `${bot.read("bots/main/bot.toml")}\n[conversations]\nsleep_after_seconds = 0\n`);
    await until("the bot to fall asleep", () => fs.existsSync(bot.path("bots/main/data/asleep.json")));
    // Only one answer has the entry, and it takes longer than one firing of the timer lasts.
    server.pages["/nightly"] = () => {
      server.pages["/nightly"] = { status: 304 };
      return delay(3200, rss("Nightly", ["dawn", "dusk"]));
    };

    await bot.requestWith("dawn");
    assert.deepEqual(
      (await news()).filter((text) => text.includes("Nightly")),
      ['"Nightly": "dawn"'],
    );
    await bot.assertSound();
  });
});
