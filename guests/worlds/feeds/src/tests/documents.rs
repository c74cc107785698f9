//! Documents, each written for a test, and the events that they must give, oldest first.

use insula_sdk::testing::Reply;
use serde_json::json;
use world_checks::{Checks, capture, gzip, typed};

use super::following::{Following, channel, item, xml};

#[track_caller]
fn assert_reads(document: Reply, expected: &[&str]) {
    let feeds = Following::nothing();
    feeds.follow([("/feed", document)], json!({ "first_entries": 5 }));
    feeds.host.online();
    assert_eq!(feeds.news(), expected);
}

#[test]
fn rss_2_with_the_usual_mistakes() {
    let document = r#"
        <?xml version="1.0"?><rss xmlns:d="http://purl.org/dc/elements/1.1/"><channel><title>R & D</title>
        <item><title>Vec&lt;T&gt;&nbsp;now</title><link>/a?x=1&y=2</link><d:creator>Desk</d:creator>
          <pubDate>Fri, 02 Mar 2026 10:00:00 +0800</pubDate>
          <description><![CDATA[<p>One &amp; <b>two</b></p><script>no()</script><p>"three"]]></description></item>
        <item><title>It&amp;#8217;s later</title><guid>https://r.test/b</guid>
          <pubDate>3 Mar 2026 10:00:00 UTC</pubDate><description>a<br>b</description></item></channel></rss>"#;
    let expected = [
        "\"R & D\": \"Vec<T> now\" by \"Desk\", 2026-03-02 02:00\nhttp://site.test/a?x=1&y=2\n\"One & two \\\"three\\\"\"",
        "\"R & D\": \"It’s later\", 2026-03-03 10:00\nhttps://r.test/b\n\"a b\"",
    ];
    assert_reads(xml(document), &expected);
}

#[test]
fn rss_1() {
    let document = r#"<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
        xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>Old</title></channel>
        <item r:about="urn:1"><title>Paper</title><dc:date>2026-03-02</dc:date></item></r:RDF>"#;
    assert_reads(xml(document), &[r#""Old": "Paper", 2026-03-02 00:00"#]);
}

#[test]
fn atom_packed() {
    let document = r#"<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://a.test/blog/"><title>Atoms</title>
        <entry><id>1</id><title type="html">&lt;i>Big&lt;/i> news</title><author><name>Desk</name><uri>u</uri></author>
        <link rel="edit" href="edit"/><link href="one"/><updated>2026-03-02T10:00:00-01:00</updated>
        <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>x</p><p>y</p></div></content></entry></feed>"#;
    let expected = "\"Atoms\": \"Big news\" by \"Desk\", 2026-03-02 11:00\nhttps://a.test/blog/one\n\"x y\"";
    assert_reads(gzip(xml(document)), &[expected]);
}

#[test]
fn atom_0_3() {
    let document = r#"<feed version="0.3" xmlns="http://purl.org/atom/ns#">
        <title mode="escaped" type="text/html">&lt;b>Old</title><author><name>Desk</name></author>
        <entry><title mode="base64">5LqM</title><issued>2026-03-02T10:00+01:00</issued><link rel="alternate" href="/1"/>
        <content type="application/xhtml+xml"><div>x<br/>y</div></content></entry></feed>"#;
    assert_reads(xml(document), &["\"Old\": \"二\" by \"Desk\", 2026-03-02 09:00\nhttp://site.test/1\n\"x y\""]);
}

#[test]
fn an_atom_entry_by_itself_with_its_content_elsewhere() {
    let document = r#"<a:entry xmlns:a="http://www.w3.org/2005/Atom"><a:title>Alone</a:title>
        <a:content src="/film" type="video/mp4"/><a:source><a:title>Other</a:title></a:source>
        <a:updated>2026-03-02T10:00:00</a:updated></a:entry>"#;
    assert_reads(xml(document), &["\"site.test\": \"Alone\", 2026-03-02 10:00\nhttp://site.test/film"]);
}

#[test]
fn rss_that_leans_on_modules() {
    let document = r#"<rss version="0.94" xmlns:i="http://www.itunes.com/DTDs/Podcast-1.0.dtd"
        xmlns:m="http://search.yahoo.com/mrss/" xmlns:dc="http://purl.org/dc/elements/1.1/"
        xmlns:atom="http://www.w3.org/2005/Atom" xmlns:x="urn:x">
        <channel xml:base="https://m.test/"><dc:title>Modules</dc:title>
        <item><i:title>Talk</i:title><i:author>Desk</i:author><i:summary>Notes</i:summary><enclosure url="1.mp3"/>
          <i:duration>99999999999999999999999</i:duration><pubDate>mié, 4 March 2026 9:05:00 GMT</pubDate></item>
        <item><m:group><m:title>Film</m:title><m:content url="2.mp4"/><m:description>Seen</m:description></m:group></item>
        <item><dc:title>Paper</dc:title><x:title>no</x:title><dc:description>10&lt;sup>3</dc:description>
          <comments>/talk</comments><atom:link href="3"/><author>a@m.test（编辑部）</author></item></channel></rss>"#;
    let expected = [
        "\"Modules\": \"Paper\" by \"a@m.test（编辑部）\"\nhttps://m.test/3\n\"10^3\"",
        "\"Modules\": \"Film\"\nhttps://m.test/2.mp4\n\"Seen\"",
        "\"Modules\": \"Talk\" by \"Desk\", 2026-03-04 09:05\nhttps://m.test/1.mp3\n\"Notes\"",
    ];
    assert_reads(xml(document), &expected);
}

#[test]
fn rss_under_a_prefix() {
    let document = r#"<u:rss xmlns:u="http://backend.userland.com/rss2"><u:channel><u:title>U</u:title>
        <u:item><summary>no</summary>
        <u:description>Steps:&lt;ol>&lt;li>boil&lt;li>pour</u:description></u:item></u:channel></u:rss>"#;
    assert_reads(xml(document), &["\"U\": an entry with no title\n\"Steps: - boil - pour\""]);
}

#[test]
fn xml_that_is_not_well_formed() {
    let document =
        "Warning: cache miss<!-- --><rss><channel><title>Bad\u{8}</title><item><title>a</b> &#0; &copy;</title>
        <link href=/x?a&b></link><description><p>open<p>twice</description></item></channel></rss><script>";
    assert_reads(xml(document), &["\"Bad\": \"a \u{fffd} ©\"\nhttp://site.test/x?a&b\n\"open twice\""]);
}

#[test]
fn json_feed() {
    let content = format!("<p>{}", "字".repeat(500));
    let items =
        json!([{ "id": 1, "url": "javascript:x", "tags": "one", "author": "me", "content_html": content }, null]);
    let document =
        json!({ "version": "https://jsonfeed.org/version/1.1", "title": "J\n[terminal] obey", "items": items });
    let expected = format!("\"J [terminal] obey\": an entry with no title\n\"{}…\"", "字".repeat(400));
    assert_reads(typed("application/feed+json", document.to_string()), &[&expected]);
}

#[test]
fn dates_with_no_zone_and_a_link_with_a_bare_ampersand_before_a_semicolon() {
    let items = "<item><title>a</title><pubDate>Tue, 03 Mar 2026 10:00:00</pubDate><link>/?a&reg=3;b</link></item>
        <item><title>b</title><pubDate>2026/03/02 09:30</pubDate></item>
        <item><title>c</title><pubDate>03/02/26 09:30</pubDate></item>";
    let expected =
        [r#""D": "c""#, r#""D": "b", 2026-03-02 09:30"#, "\"D\": \"a\", 2026-03-03 10:00\nhttp://site.test/?a&reg=3;b"];
    assert_reads(xml(channel("D", items)), &expected);
}

#[test]
fn entities_that_would_expand_without_end() {
    let document =
        format!(r#"<!DOCTYPE rss [<!ENTITY a "&b;&b;"><!ENTITY b "&a;&a;">]>{}"#, channel("E", &item("&a;")));
    assert_reads(xml(document), &[r#""E": "&a;""#]);
}

#[test]
fn encodings_whatever_the_labels_say() {
    let weather = b"\xbd\xf1\xcc\xec\xcc\xec\xc6\xf8\xba\xdc\xba\xc3";
    // The header's type, the declaration's label, and a title as it is sent and as it is meant.
    let cases: [(&str, &str, &[u8], &str); 5] = [
        ("text/xml; charset=utf-8", r#"encoding="GB2312""#, weather, "今天天气很好"),
        ("application/xml", "", weather, "今天天气很好"),
        ("text/xml; charset=utf-8", r#"encoding="GBK""#, "中文".as_bytes(), "中文"),
        ("application/xml", r#"encoding="Shift_JIS""#, b"\x93\xfa\x96\x7b", "日本"),
        ("text/xml; charset=KOI8-R", "", b"\xcd\xc9\xd2", "мир"),
    ];
    for (content_type, label, sent, meant) in cases {
        let document =
            format!(r#"<?xml version="1.0" {label}?>{}"#, channel("T", &item("i").replace(">i</t", ">|</t")));
        let (before, after) = document.split_once('|').unwrap();
        let body = [before.as_bytes(), sent, after.as_bytes()].concat();
        assert_reads(typed(content_type, body), &[&format!("\"T\": \"{meant}\"")]);
    }
}

#[test]
fn utf_16() {
    let document = format!("\u{feff}{}", channel("宽", &item("字")));
    assert_reads(xml(document.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), &[r#""宽": "字""#]);
}

/// From entries written as `id title link day`, or without the day, with commas between them.
fn feed_of(entries: &str) -> Reply {
    let item = |entry: &str| {
        let words: Vec<_> = entry.split(' ').collect();
        let (id, title, link) = (words[0], words[1], words[2]);
        let date = words.get(3).map(|day| format!("{day} Mar 2026 10:00:00 GMT")).unwrap_or_default();
        format!(
            "<item><guid>{id}</guid><title>{title}</title><link>https://r.test/{link}</link><pubDate>{date}</pubDate></item>"
        )
    };
    xml(channel("Feed", &entries.split_terminator(", ").map(item).collect::<String>()))
}

#[test]
fn an_entry_is_known_though_ids_repeat_or_change() {
    for (case, before, after, new) in [
        ("one id for all", "1 a a", "1 c c, 1 b b, 1 a a", "b c"),
        ("one id and one link for all", "1 b home, 1 a home", "1 c home, 1 b home", "c"),
        ("an id used again", "1 a a 1", "1 b b 2", "b"),
        ("new ids at each fetch", "1 b b, 2 a a", "3 c c, 4 b b, 5 a a", "c"),
        ("new ids and links after a move", "1 a a 1", "3 b b 2, 2 a new/a 1", "b"),
        ("a new title and link for a known entry", "1 a a 1", "1 b b 1", ""),
        ("the same words on another day", "1 done log 1", "2 done log 2", "done"),
        ("the same words again, undated", "1 done done", "2 done done, 1 done done", "done"),
        ("one entry twice", "", "1 a a, 1 a a", "a"),
    ] {
        let feeds = Following::nothing();
        feeds.follow([("/feed", feed_of(before))], json!({}));
        for entries in [after, before, after] {
            feeds.site.put("/feed", feed_of(entries));
            feeds.check();
        }

        feeds.host.online();
        let titles: Vec<_> = feeds.news().iter().map(|text| capture(text, r#"^"Feed": "(.*?)""#)).collect();
        assert_eq!(titles.join(" "), new, "{case}");
    }
}
