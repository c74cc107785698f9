// Feeds whose entries release 0.1.0 knew in each of its ways. `state.json` has the rows that it stored after reading
// them with nothing added, so neither may change.

import { typed } from "../../worlds/support/tool-bot.js";

const xml = (body) => typed("application/xml", body);
const rss = (items) => `<rss version="2.0"><channel><title>T</title>${items}</channel></rss>`;

/** An entry for each format that comes after the upgrade. */
export const ADDED = {
  item: "<item><title>added</title></item>",
  entry: "<entry><title>added</title></entry>",
  json: { title: "added" },
  chinese: "<item><title>新的一条</title></item>",
  dated: "<item><title>added</title><guid>&#26032;</guid><pubDate>1 Jan 2200 00:00:00 GMT</pubDate></item>",
};

/** Each takes `ADDED`, or nothing. */
export const DOCUMENTS = {
  ids: ({ item = "" } = {}) =>
    xml(
      rss(`${item}<item><guid> padded </guid><title>a</title></item>
        <item><guid isPermaLink="false"><![CDATA[x&y]]></guid></item>
        <item><guid>https://r.test/?a=1&b=2&nbsp;</guid><title>c</title></item>
        <item><guid>same</guid><title>d</title></item><item><guid>same</guid><title>e</title></item>`),
    ),
  "no-ids": ({ item = "" } = {}) =>
    xml(
      rss(`${item}<item><title>a &amp;amp; b</title><link>HTTP://R.test</link></item>
        <item><title>relative</title><link> ../a b </link></item>
        <item><guid/><title>two\r\nlines</title></item>
        <item><description>only &lt;b>this&lt;/b></description></item>
        <item><title>file</title><enclosure url="/a.mp3"/></item>
        <item><description>a<ul><li>list</li></ul>x<sup>2</sup><del>y</del></description></item>`),
    ),
  chinese: ({ chinese = "" } = {}) => xml(rss(`${chinese}<item><title>茶</title><link>/茶</link></item>`)),
  // 0.1.0 took this GBK for Windows-1252.
  unlabelled: ({ dated = "" } = {}) =>
    xml(
      Buffer.from(
        rss(`${dated}<item><title>\xbd\xf1\xcc\xec\xcc\xec\xc6\xf8\xba\xdc\xba\xc3</title></item>`),
        "latin1",
      ),
    ),
  rdf: ({ item = "" } = {}) =>
    xml(`<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/">
      <channel><title>T</title></channel>${item}
      <item rdf:about="urn:1"><title>a</title><link>https://r.test/1</link></item>
      <item r:about="urn:2"><title>b</title><link>https://r.test/2</link></item></r:RDF>`),
  atom: ({ entry = "" } = {}) =>
    xml(`<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://a.test/"><title>T</title>${entry}
      <entry><id>\n tag:a.test,2026:1\n</id><title>a</title></entry>
      <entry><title type="html">&lt;i>b&lt;/i></title><link rel="edit" href="edit"/><link href="two"/></entry>
      <entry><title type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">c <b>d</b></div></title></entry></feed>`),
  json: ({ json } = {}) =>
    typed(
      "application/feed+json",
      JSON.stringify({
        title: "T",
        items: [json, { id: 7 }, { id: " x " }, { url: "/a", title: " b " }, { id: "", content_html: "<p>c" }],
      }),
    ),
};
