import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { until } from "../support/host.js";
import { ToolBot, site, typed } from "./support/tool-bot.js";

const KEY = "key-for-the-search-api";
const html = (body, headers) => typed("text/html", body, headers);
const json = (value, status) => ({ ...typed("application/json", JSON.stringify(value)), status });

const PNG = Buffer.from("89504e470d0a1a0a00", "hex");

const ARTICLE = `<!DOCTYPE html><title>Tea &amp; 茶</title><style>p { color: red }</style>
<nav><a href="/">Home</a></nav>
<main><h1>On <em>tea</em></h1><script>document.write("<p>scripted")</script>
<p>First   line<br>second&nbsp;line, see <a href="../b c?x[]=1&amp;y=2">this</a><a href="/icon"><img src="i.png"></a>.
<p hidden>unseen<p style="display: none">unseen</p>
<ul><li>green<ol start=3><li><p>sencha<li>longjing</ol><li><a href="javascript:void(0)">black</a></ul>
<blockquote>Boil<br>wait</blockquote>
<pre><code>if a &lt; b:
    pour()</code></pre>
<table><tr><th>Kind<th>°C<tr><td>green<td>80</table>
<img alt="A pot" src="pot.png"> Use <code>steep</code>.</main><footer>Legal</footer>`;

const markdown = (url) => `URL: ${url}/blog/2026/tea
Title: Tea & 茶

# On *tea*

First line
second line, see [this](${url}/blog/b%20c?x[]=1&y=2).

- green

    3. sencha

    4. longjing
- black

> Boil
> wait

\`\`\`
if a < b:
    pour()
\`\`\`


| Kind | °C |
| ---- | --- |
| green | 80 |

![A pot](${url}/blog/2026/pot.png) Use \`steep\`.`;

test("the web World", async (t) => {
  const [web, engine, unlisted] = [await site(t), await site(t), await site(t)];
  const config = { sites: [web.address], brave_url: engine.url };
  const bot = await ToolBot.start(t, { name: "web", config });
  const fetched = (page, more = {}) => {
    web.pages["/page"] = page;
    return bot.works("web_fetch", { url: `${web.url}/page`, ...more });
  };
  const textOf = async (page, more) => (await fetched(page, more)).replace(/^URL: .*\n\n/, "");
  const refused = (page, reason) => {
    web.pages["/page"] = page;
    return bot.fails("web_fetch", { url: `${web.url}/page` }, reason);
  };

  await t.test("follows a redirect, and gives a page's main part as Markdown", async () => {
    web.pages["/blog/2026/tea"] = html(ARTICLE);
    assert.equal(await fetched({ status: 302, headers: { location: "/blog/2026/tea" } }), markdown(web.url));
    assert.match(await fetched(html(ARTICLE), { whole_page: true }), /\[Home\][^]*On \*tea[^]*Legal/);
  });

  await t.test("keeps all the articles of a page that has several, and heeds its base", async () => {
    const page = '<base href="/docs/"><article>One</article><aside>Ad</aside><article><a href="x">Two</a></article>';
    assert.equal(await textOf(html(page)), `One\n\n[Two](${web.url}/docs/x)`);
  });

  await t.test("finds the article among a page's other boxes, and keeps a table's columns", async () => {
    const words = "Water is boiled, left to cool, and poured over the leaves, which then open slowly. ".repeat(4);
    const links = Array.from({ length: 20 }, (_, index) => `<a href="/${index}">Section ${index}</a>`).join(" ");
    const page = html(`<div class="menu">${links}</div><div><div class="story">${`<p>${words}`.repeat(4)}</p>
      <p>See <a href="more">more</a>.</div><div class="sidebar">Buy a kettle</div></div><div>${links}</div>`);
    const text = await textOf(page);
    assert.deepEqual([text.split("Water").length, /Section|kettle/.test(text)], [17, false]);
    assert.ok(text.endsWith(`See [more](${web.url}/more).`), text);
    assert.match(await textOf(page, { whole_page: true }), /Section 0[^]*Water[^]*kettle/);

    const comments = `<div class="comments">${`<p>${words.replaceAll("Water", "Milk")}`.repeat(2)}</div>`;
    const discussed = await textOf(html(`<div>${`<p>${words}`.repeat(4)}</div>${comments}`));
    assert.deepEqual([/Milk/.test(discussed), /`whole_page` gives the rest/.test(discussed)], [false, true]);
    for (const [count, heading] of [
      [4, "<h4 class=code-header>fn pour</h4>"],
      [12, "<div class=extra><h4>fn pour</h4></div>"],
    ]) {
      const manual = await textOf(html(`${heading}<p>${words}</p>`.repeat(count)));
      assert.equal(manual.split("fn pour").length - 1, count);
    }

    const table = "<table><tr><th>a<th>b<th>c<tr><td colspan=2>1<td>10<sup>3</sup><tr><td><del>4</del></table>";
    assert.match(await textOf(html(table)), /\| 1 \| +\| 10\^3 \|\n\| \(struck out: 4\) \| +\| +\|$/);
  });

  await t.test("keeps cells in their columns, code in its lines, and the words of captions and headings", async () => {
    const prose = `<p>${"Water is boiled, left to cool, and poured over the leaves. ".repeat(12)}</p>`;
    for (const [page, expected] of [
      [
        "<table><tr><td rowspan=2>North<td>Oslo<td rowspan=3>cold<td>7<tr><td>Bergen<td>2<tr><td>South<td>Rome<td>9</table>",
        /\| +\| Bergen \| +\| 2 \|\n\| South \| Rome \| +\| 9 \|$/,
      ],
      ["<table><caption>In thousands</caption><tr><th>a<tr><td>1</table>", /^In thousands\s+\| a \|/],
      ["<pre><span>a<br></span><div>b</div><div>c<br></div>d</pre>", /^```\na\nb\nc\nd\n```$/],
      [`${prose}<pre><span class="token comment"># Not boiling</span>\npour()</pre>${prose}`, /# Not boiling\npour/],
      ["<h3><button aria-expanded=false>How hot?</button><button>Copy</button></h3>80", /^### How hot\?\n\n80$/],
      ["<a href=/x><h2>Tea</h2><p>On leaves</p></a>", /^\[Tea On leaves\]/],
    ])
      assert.match(await textOf(html(page)), expected);
  });

  await t.test("follows redirects as a browser does", async () => {
    const to = (location, more = {}, status = 302) => ({ status, headers: { location, ...more } });
    Object.assign(web.pages, {
      "/end": html("arrived"),
      "/%E8%8C%B6": html("arrived"),
      "/hop": ({ query }) => to(query.left > 1 ? `/hop?left=${query.left - 1}` : "/end"),
    });
    const cookies = { "set-cookie": ["seen=1; Path=/", "far=1; Domain=elsewhere.test", "safe=1; Secure"] };
    for (const page of [
      to(Buffer.from("/茶").toString("latin1")),
      to("/hop?left=19", {}, 303),
      ({ headers }) => (headers.cookie === "seen=1" ? html("arrived") : to("/page", cookies)),
      html(`<meta http-equiv="Refresh" content="0; URL='end'">Moved`),
      html("Moved", { refresh: "1;url=/end" }),
      html('<meta http-equiv=refresh content="600; url=/logout">arrived'),
      html('<noscript><meta http-equiv=refresh content="0; url=/plea"></noscript><p>arrived'),
    ])
      assert.equal(await textOf(page), "arrived");
    assert.equal(web.requests.at(-1).headers.cookie, undefined);
    await refused(to("/hop?left=20"), /more than 20 times/);
    await refused(to("mailto:desk@tea.test"), /not a web address/);
  });

  await t.test("reads encodings, gzip and plain types", async () => {
    const gbk = Buffer.from("d6d0cec4", "hex");
    assert.equal(await textOf(typed("text/html; charset=GBK", gbk)), "中文");
    assert.equal(await textOf(html(Buffer.concat([Buffer.from('<meta charset="gb2312">'), gbk]))), "中文");
    assert.equal(await textOf(html(Buffer.from("café crème", "latin1"))), "café crème");
    const weather = Buffer.from("bdf1ccecccecc6f8badcbac3", "hex");
    const late = `<script>${"run();".repeat(900)}</script><meta http-equiv=Content-Type content="text/html; charset=gbk">`;
    assert.equal(await textOf(html(Buffer.concat([Buffer.from(late), gbk]))), "中文");
    assert.equal(await textOf(html(Buffer.concat([Buffer.from("<p>"), weather]))), "今天天气很好");
    assert.equal(await textOf(typed("text/plain", Buffer.from("\uFEFF宽 text", "utf16le"))), "宽 text");
    const damaged = Buffer.concat([Buffer.from("<meta charset=utf-8>今天"), Buffer.from([0xff]), Buffer.from(" café")]);
    assert.equal(await textOf(html(damaged)), "今天\uFFFD café");
    assert.equal(await textOf(html(gzipSync("<p>packed"), { "content-encoding": "gzip" })), "packed");
    assert.equal(await textOf(json({ a: "<b>" })), '{"a":"<b>"}');
    assert.match(await textOf(html("<div id=app></div><script>run()</script>")), /no text.*JavaScript/);
  });

  await t.test("gives a long page in parts that fit together though the page changes", async () => {
    const first = await textOf(html("字".repeat(6000) + "end"));

    assert.equal(first, `${"字".repeat(6000)}\n[Cut at character 6000 of 6003. Go on with offset=6000.]`);
    assert.equal(await textOf(html("changed"), { offset: 6000 }), "end");
    assert.equal(await textOf(html("changed")), "changed");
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
    assert.equal(await textOf(typed("application/pdf", "<html><p>Sign in first")), "Sign in first");
    assert.equal(await textOf(typed("text/plain", "GIF and %PDF-1.7 are formats")), "GIF and %PDF-1.7 are formats");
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

  await t.test("says why a page could not be read, also on its own page", async () => {
    await refused(typed("application/zip", Buffer.from([80, 75, 0, 0, 1])), /"application\/zip", not text/);
    await refused(typed("image/png", Buffer.concat([PNG], 11 << 20)), /larger than 10 MiB/);
    await refused(html("not packed", { "content-encoding": "gzip" }), /not the gzip/);
    await bot.fails("web_fetch", { url: "example" }, /must start with http/);
    await refused({ status: 404 }, /404/);
    await bot.badge(/Last page failed/, /404/);
  });

  await t.test("hangs up on a slow server at its deadline, and when the operator stops the turn", async () => {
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
    await until("the connection to close", () => open === 0, 10_000);

    await bot.remount({ timeout_seconds: 0.2 });
    await refused(stall, /longer than 0.2 s/);
    await bot.remount();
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

  await t.test("keeps to Brave's limits on words and on searches a second", async () => {
    const limits = (left) => ({
      "x-ratelimit-limit": "1, 2000",
      "x-ratelimit-remaining": left,
      "x-ratelimit-reset": "1, 7200",
    });
    const answers = [
      [429, "0, 9"],
      [200, "0, 8"],
      [200, "1, 7"],
      [429, "1, 0"],
    ];
    engine.pages["/res/v1/web/search"] = () => {
      const [status, left] = answers.shift();
      return { ...json({ type: "search" }, status), headers: limits(left) };
    };
    const search = (query) => bot.works("web_search", { query });

    await bot.fails("web_search", { query: "a ".repeat(51) }, /up to 50 words/);
    assert.deepEqual(await Promise.all([search("a ".repeat(50)), search("b")]), ["No results.", "No results."]);
    const [first, second, third] = engine.requests.slice(-3).map(({ at }) => at);
    assert.ok(second - first >= 990 && third - second >= 990, `searches at ${[first, second, third]}`);
    await bot.fails("web_search", { query: "c" }, /used up for 2 h/);
  });

  await t.test("shows a revoked key on its page, and goes on reading", async () => {
    engine.pages["/res/v1/web/search"] = json({ error: { code: "SUBSCRIPTION_TOKEN_INVALID" } }, 422);
    await bot.fails("web_search", { query: "tea" }, /refuses the secret `brave_key`/);

    const [reading, search] = (await bot.page()).lamps;
    assert.deepEqual([reading.state, search.state], ["online", "error"]);
    assert.match(search.hint, /brave_key/);
    assert.equal(await textOf(html("still here")), "still here");
  });

  await t.test("searches through SearXNG, and explains its failures", async () => {
    await bot.remount({ searxng_url: `${engine.url}/searx/`, results: 2 });
    const urls = ["javascript:void(0)", "https://a.test/", "https://b.test/", "https://c.test/"];
    const results = urls.map((url) => ({ url, title: "Vec<T>\n9. forged", content: "", publishedDate: null }));
    const answering = (answer) => (engine.pages["/searx/search"] = answer);
    answering(json({ results }));

    const text = await bot.works("web_search", { query: "tea", within: "day" });
    assert.equal(text, "1. Vec<T> 9. forged\n   https://a.test/\n2. Vec<T> 9. forged\n   https://b.test/");
    const { query, headers } = engine.requests.at(-1);
    assert.deepEqual(query, { q: "tea", format: "json", pageno: "1", time_range: "day" });
    assert.equal(headers["x-subscription-token"], undefined);
    for (const [answer, reason] of [
      [{ status: 403 }, /add `json` to `search.formats`/],
      [{ status: 429 }, /too many searches/],
      [html("<p>Welcome"), /not SearXNG's JSON/],
      [json({ results: [], unresponsive_engines: [["one", "timeout"]] }), /engines failed: one \(timeout\)/],
    ]) {
      answering(answer);
      await bot.fails("web_search", { query: "tea" }, reason);
    }
    await bot.fails("web_search", { query: " " }, /1 to 400 characters/);
    await bot.fails("web_search", { query: "tea", page: 0 }, /1 to 10/);
  });

  await t.test("reaches only its sites, also by redirect, and `public` is no way to this machine", async () => {
    await bot.fails("web_fetch", { url: unlisted.url }, /grant/);
    await refused({ status: 302, headers: { location: unlisted.url } }, /grant/);
    await bot.remount({ sites: ["public"] });
    await bot.fails("web_fetch", { url: unlisted.url }, /at a private address/);
    assert.equal(unlisted.connections, 0);
  });
});
