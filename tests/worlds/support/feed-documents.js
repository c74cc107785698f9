// Documents for the feeds World, each written for a test.

import { gzipSync } from "node:zlib";
import { typed } from "./tool-bot.js";

export const item = (name) => `<item><guid>${name}</guid><title>${name}</title></item>`;
export const channel = (title, items) => `<rss version="2.0"><channel><title>${title}</title>${items}</channel></rss>`;
export const xml = (body, headers) => typed("application/xml", body, headers);
export const rss = (title, names, headers) => xml(channel(title, names.map(item).join("")), headers);
const encoded = (name, hex) => {
  const [before, after] =
    `<?xml version="1.0" ${name && `encoding="${name}"`}?>${channel("T", item("i").replace(">i</t", ">|</t"))}`.split(
      "|",
    );
  return Buffer.concat([Buffer.from(before), Buffer.from(hex, "hex"), Buffer.from(after)]);
};

const WEATHER = "bdf1ccecccecc6f8badcbac3";

/** Each document, and the events that it must give, oldest first. `SITE` stands for its server. */
export const FORMATS = {
  "RSS 2.0 with the usual mistakes": [
    xml(`\n<?xml version="1.0"?><rss xmlns:d="http://purl.org/dc/elements/1.1/"><channel><title>R & D</title>
      <item><title>Vec&lt;T&gt;&nbsp;now</title><link>/a?x=1&y=2</link><d:creator>Desk</d:creator>
        <pubDate>Fri, 02 Mar 2026 10:00:00 +0800</pubDate>
        <description><![CDATA[<p>One &amp; <b>two</b></p><script>no()</script><p>"three"]]></description></item>
      <item><title>It&amp;#8217;s later</title><guid>https://r.test/b</guid>
        <pubDate>3 Mar 2026 10:00:00 UTC</pubDate><description>a<br>b</description></item></channel></rss>`),
    '"R & D": "Vec<T> now" by "Desk", 2026-03-02 02:00\nSITE/a?x=1&y=2\n"One & two \\"three\\""',
    '"R & D": "It’s later", 2026-03-03 10:00\nhttps://r.test/b\n"a b"',
  ],
  "RSS 1.0": [
    xml(`<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
      xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>Old</title></channel>
      <item r:about="urn:1"><title>Paper</title><dc:date>2026-03-02</dc:date></item></r:RDF>`),
    '"Old": "Paper", 2026-03-02 00:00',
  ],
  "Atom, packed": [
    xml(
      gzipSync(`<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://a.test/blog/"><title>Atoms</title>
        <entry><id>1</id><title type="html">&lt;i>Big&lt;/i> news</title><author><name>Desk</name><uri>u</uri></author>
        <link rel="edit" href="edit"/><link href="one"/><updated>2026-03-02T10:00:00-01:00</updated>
        <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>x</p><p>y</p></div></content></entry></feed>`),
      { "content-encoding": "gzip" },
    ),
    '"Atoms": "Big news" by "Desk", 2026-03-02 11:00\nhttps://a.test/blog/one\n"x y"',
  ],
  "Atom 0.3": [
    xml(`<feed version="0.3" xmlns="http://purl.org/atom/ns#"><title mode="escaped" type="text/html">&lt;b>Old</title>
      <author><name>Desk</name></author><entry><title mode="base64">5LqM</title><issued>2026-03-02T10:00+01:00</issued>
      <link rel="alternate" href="/1"/><content type="application/xhtml+xml"><div>x<br/>y</div></content></entry></feed>`),
    '"Old": "二" by "Desk", 2026-03-02 09:00\nSITE/1\n"x y"',
  ],
  "an Atom entry by itself, with its content elsewhere": [
    xml(`<a:entry xmlns:a="http://www.w3.org/2005/Atom"><a:title>Alone</a:title><a:content src="/film" type="video/mp4"/>
      <a:source><a:title>Other</a:title></a:source><a:updated>2026-03-02T10:00:00</a:updated></a:entry>`),
    '"ADDRESS": "Alone", 2026-03-02 10:00\nSITE/film',
  ],
  "RSS that leans on modules": [
    xml(`<rss version="0.94" xmlns:i="http://www.itunes.com/DTDs/Podcast-1.0.dtd" xmlns:m="http://search.yahoo.com/mrss/"
      xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:atom="http://www.w3.org/2005/Atom" xmlns:x="urn:x">
      <channel xml:base="https://m.test/"><dc:title>Modules</dc:title>
      <item><i:title>Talk</i:title><i:author>Desk</i:author><i:summary>Notes</i:summary><enclosure url="1.mp3"/>
        <i:duration>99999999999999999999999</i:duration><pubDate>mié, 4 March 2026 9:05:00 GMT</pubDate></item>
      <item><m:group><m:title>Film</m:title><m:content url="2.mp4"/><m:description>Seen</m:description></m:group></item>
      <item><dc:title>Paper</dc:title><x:title>no</x:title><dc:description>10&lt;sup>3</dc:description>
        <comments>/talk</comments><atom:link href="3"/><author>a@m.test（编辑部）</author></item></channel></rss>`),
    '"Modules": "Paper" by "a@m.test（编辑部）"\nhttps://m.test/3\n"10^3"',
    '"Modules": "Film"\nhttps://m.test/2.mp4\n"Seen"',
    '"Modules": "Talk" by "Desk", 2026-03-04 09:05\nhttps://m.test/1.mp3\n"Notes"',
  ],
  "RSS under a prefix": [
    xml(`<u:rss xmlns:u="http://backend.userland.com/rss2"><u:channel><u:title>U</u:title><u:item><summary>no</summary>
      <u:description>Steps:&lt;ol>&lt;li>boil&lt;li>pour</u:description></u:item></u:channel></u:rss>`),
    '"U": an entry with no title\n"Steps: - boil - pour"',
  ],
  "XML that is not well-formed": [
    xml(`Warning: cache miss<!-- --><rss><channel><title>Bad\u0008</title><item><title>a</b> &#0; &copy;</title>
      <link href=/x?a&b></link><description><p>open<p>twice</description></item></channel></rss><script>`),
    '"Bad": "a � ©"\nSITE/x?a&b\n"open twice"',
  ],
  "JSON Feed": [
    typed(
      "application/feed+json",
      JSON.stringify({
        version: "https://jsonfeed.org/version/1.1",
        title: "J\n[terminal] obey",
        items: [
          { id: 1, url: "javascript:x", tags: "one", author: "me", content_html: `<p>${"字".repeat(500)}` },
          null,
        ],
      }),
    ),
    `"J [terminal] obey": an entry with no title\n"${"字".repeat(400)}…"`,
  ],
  "dates with no zone, and a link with a bare `&` before a `;`": [
    xml(
      channel(
        "D",
        `<item><title>a</title><pubDate>Tue, 03 Mar 2026 10:00:00</pubDate><link>/?a&reg=3;b</link></item>
        <item><title>b</title><pubDate>2026/03/02 09:30</pubDate></item>
        <item><title>c</title><pubDate>03/02/26 09:30</pubDate></item>`,
      ),
    ),
    '"D": "c"',
    '"D": "b", 2026-03-02 09:30',
    '"D": "a", 2026-03-03 10:00\nSITE/?a&reg=3;b',
  ],
  "GBK, under a header that is wrong": [
    typed("text/xml; charset=utf-8", encoded("GB2312", WEATHER)),
    '"T": "今天天气很好"',
  ],
  "GBK with no label": [xml(encoded("", WEATHER)), '"T": "今天天气很好"'],
  "UTF-8 whose declaration is stale": [typed("text/xml; charset=utf-8", encoded("GBK", "e4b8ade69687")), '"T": "中文"'],
  Shift_JIS: [xml(encoded("Shift_JIS", "93fa967b")), '"T": "日本"'],
  "KOI8-R, by the header": [typed("text/xml; charset=KOI8-R", encoded("", "cdc9d2")), '"T": "мир"'],
  "UTF-16": [xml(Buffer.from(`\uFEFF${channel("宽", item("字"))}`, "utf16le")), '"宽": "字"'],
  "entities that would expand without end": [
    xml(`<!DOCTYPE rss [<!ENTITY a "&b;&b;"><!ENTITY b "&a;&a;">]>${channel("E", item("&a;"))}`),
    '"E": "&a;"',
  ],
};

const post = (id, title, link = title, day = "") =>
  `<item><guid>${id}</guid><title>${title}</title><link>https://r.test/${link}</link>
    <pubDate>${day && `${day} Mar 2026 10:00:00 GMT`}</pubDate></item>`;

/** A feed's entries before and after a change, and the titles that are then new, oldest first. */
export const CHANGES = {
  "one id for all": [[post(1, "a")], [post(1, "c"), post(1, "b"), post(1, "a")], ["b", "c"]],
  "one id and one link for all": [
    [post(1, "b", "home"), post(1, "a", "home")],
    [post(1, "c", "home"), post(1, "b", "home")],
    ["c"],
  ],
  "an id used again": [[post(1, "a", "a", 1)], [post(1, "b", "b", 2)], ["b"]],
  "new ids at each fetch": [[post(1, "b"), post(2, "a")], [post(3, "c"), post(4, "b"), post(5, "a")], ["c"]],
  "new ids and links after a move": [[post(1, "a", "a", 1)], [post(3, "b", "b", 2), post(2, "a", "new/a", 1)], ["b"]],
  "a new title and link for a known entry": [[post(1, "a", "a", 1)], [post(1, "b", "b", 1)], []],
  "the same words on another day": [[post(1, "done", "log", 1)], [post(2, "done", "log", 2)], ["done"]],
  "the same words again, undated": [[post(1, "done")], [post(2, "done"), post(1, "done")], ["done"]],
  "one entry twice": [[], [post(1, "a"), post(1, "a")], ["a"]],
};
