use insula_sdk::testing::{FakeHost, Reply};
use serde_json::{Value, json};
use world_checks::{Checks, Site, assert_matches, capture, gzip, header, is_match, json_reply, merged, typed};

use crate::Web;

const ARTICLE: &str = r#"<!DOCTYPE html><title>Tea &amp; 茶</title><style>p { color: red }</style>
<nav><a href="/">Home</a></nav>
<main><h1>On <em>tea</em></h1><script>document.write("<p>scripted")</script>
<p>First   line<br>second&nbsp;line, see <a href="../b c?x[]=1&amp;y=2">this</a><a href="/icon"><img src="i.png"></a>.
<p hidden>unseen<p style="display: none">unseen</p>
<ul><li>green<ol start=3><li><p>sencha<li>longjing</ol><li><a href="javascript:void(0)">black</a></ul>
<blockquote>Boil<br>wait</blockquote>
<pre><code>if a &lt; b:
    pour()</code></pre>
<table><tr><th>Kind<th>°C<tr><td>green<td>80</table>
<img alt="A pot" src="pot.png"> Use <code>steep</code>.</main><footer>Legal</footer>"#;

const MARKDOWN: &str = "URL: http://site.test/blog/2026/tea
Title: Tea & 茶

# On *tea*

First line
second line, see [this](http://site.test/blog/b%20c?x[]=1&y=2).

- green

    3. sencha

    4. longjing
- black

> Boil
> wait

```
if a < b:
    pour()
```


| Kind | °C |
| ---- | --- |
| green | 80 |

![A pot](http://site.test/blog/2026/pot.png) Use `steep`.";

struct Reader {
    host: FakeHost<Web>,
    site: Site,
}

fn reader() -> Reader {
    let (host, site) = Site::serving(FakeHost::<Web>::new());
    Reader { host: host.start(), site }
}

impl Reader {
    fn fetched(&self, page: Reply, more: Value) -> String {
        self.site.put("/page", page);
        self.host.works("web_fetch", merged(&json!({ "url": Site::url("/page") }), more))
    }

    /// Without the line that has the address.
    fn text_with(&self, page: Reply, more: Value) -> String {
        capture(&self.fetched(page, more), r"^URL: .*\n\n((?s).*)")
    }

    fn text(&self, page: Reply) -> String {
        self.text_with(page, json!({}))
    }

    #[track_caller]
    fn assert_refused(&self, page: Reply, reason: &str) {
        self.site.put("/page", page);
        self.host.fails("web_fetch", json!({ "url": Site::url("/page") }), reason);
    }
}

fn html(body: impl Into<Vec<u8>>) -> Reply {
    typed("text/html", body)
}

fn to(status: u16, location: &str) -> Reply {
    Reply::new(status, "").header("location", location)
}

#[test]
fn follows_a_redirect_and_gives_a_pages_main_part_as_markdown() {
    let web = reader();
    web.site.put("/blog/2026/tea", html(ARTICLE));

    assert_eq!(web.fetched(to(302, "/blog/2026/tea"), json!({})), MARKDOWN);
    assert_matches(&web.fetched(html(ARTICLE), json!({ "whole_page": true })), r"(?s)\[Home\].*On \*tea.*Legal");
}

#[test]
fn keeps_all_the_articles_of_a_page_that_has_several_and_heeds_its_base() {
    let page = r#"<base href="/docs/"><article>One</article><aside>Ad</aside><article><a href="x">Two</a></article>"#;
    assert_eq!(reader().text(html(page)), "One\n\n[Two](http://site.test/docs/x)");
}

#[test]
fn finds_the_article_among_a_pages_other_boxes() {
    let web = reader();
    let words = "Water is boiled, left to cool, and poured over the leaves, which then open slowly. ".repeat(4);
    let story = format!("<p>{words}").repeat(4);
    let links = (0..20).map(|index| format!(r#"<a href="/{index}">Section {index}</a>"#)).collect::<Vec<_>>().join(" ");
    let page = format!(
        r#"<div class="menu">{links}</div><div><div class="story">{story}</p>
        <p>See <a href="more">more</a>.</div><div class="sidebar">Buy a kettle</div></div><div>{links}</div>"#
    );
    let text = web.text(html(page.as_str()));
    assert_eq!((text.matches("Water").count(), is_match(&text, "Section|kettle")), (16, false));
    assert!(text.ends_with("See [more](http://site.test/more)."), "{text}");
    assert_matches(&web.text_with(html(page), json!({ "whole_page": true })), "(?s)Section 0.*Water.*kettle");

    let comments = format!("<p>{}", words.replace("Water", "Milk")).repeat(2);
    let discussed = web.text(html(format!(r#"<div>{story}</div><div class="comments">{comments}</div>"#)));
    assert!(!discussed.contains("Milk") && discussed.contains("`whole_page` gives the rest"), "{discussed}");
    for (count, heading) in [(4, "<h4 class=code-header>fn pour</h4>"), (12, "<div class=extra><h4>fn pour</h4></div>")]
    {
        let manual = web.text(html(format!("{heading}<p>{words}</p>").repeat(count)));
        assert_eq!(manual.matches("fn pour").count(), count);
    }
}

#[test]
fn keeps_cells_in_their_columns_code_in_its_lines_and_the_words_of_captions_and_headings() {
    let web = reader();
    let prose = format!("<p>{}</p>", "Water is boiled, left to cool, and poured over the leaves. ".repeat(12));
    let commented = format!("{prose}<pre><span class=\"token comment\"># Not boiling</span>\npour()</pre>{prose}");
    for (page, expected) in [
        (
            "<table><tr><th>a<th>b<th>c<tr><td colspan=2>1<td>10<sup>3</sup><tr><td><del>4</del></table>",
            r"\| 1 \| +\| 10\^3 \|\n\| \(struck out: 4\) \| +\| +\|$",
        ),
        (
            "<table><tr><td rowspan=2>North<td>Oslo<td rowspan=3>cold<td>7<tr><td>Bergen<td>2<tr><td>South<td>Rome<td>9</table>",
            r"\| +\| Bergen \| +\| 2 \|\n\| South \| Rome \| +\| 9 \|$",
        ),
        ("<table><caption>In thousands</caption><tr><th>a<tr><td>1</table>", r"^In thousands\s+\| a \|"),
        ("<pre><span>a<br></span><div>b</div><div>c<br></div>d</pre>", r"^```\na\nb\nc\nd\n```$"),
        (commented.as_str(), r"# Not boiling\npour"),
        ("<h3><button aria-expanded=false>How hot?</button><button>Copy</button></h3>80", r"^### How hot\?\n\n80$"),
        ("<a href=/x><h2>Tea</h2><p>On leaves</p></a>", r"^\[Tea On leaves\]"),
    ] {
        assert_matches(&web.text(html(page)), expected);
    }
}

#[test]
fn follows_redirects_as_a_browser_does() {
    let web = reader();
    web.site.put("/end", html("arrived"));
    web.site.answer("/hop", |request| {
        let left: u32 = capture(&request.url, r"left=(\d+)").parse().unwrap();
        Some(to(302, &if left > 1 { format!("/hop?left={}", left - 1) } else { "/end".into() }))
    });
    web.site.answer("/gate", |request| {
        let cookies = ["seen=1; Path=/", "far=1; Domain=elsewhere.test", "safe=1; Secure"];
        let again = cookies.into_iter().fold(to(302, "/gate"), |reply, cookie| reply.header("set-cookie", cookie));
        Some(if header(request, "cookie") == Some("seen=1") { html("arrived") } else { again })
    });

    for page in [
        to(303, "/hop?left=19"),
        to(302, "/gate"),
        html(r#"<meta http-equiv="Refresh" content="0; URL='end'">Moved"#),
        html("Moved").header("refresh", "1;url=/end"),
        html(r#"<meta http-equiv=refresh content="600; url=/logout">arrived"#),
        html(r#"<noscript><meta http-equiv=refresh content="0; url=/plea"></noscript><p>arrived"#),
    ] {
        assert_eq!(web.text(page), "arrived");
    }
    assert_eq!(header(web.site.requests("/page").last().unwrap(), "cookie"), None);
    web.assert_refused(to(302, "/hop?left=20"), "more than 20 times");
    web.assert_refused(to(302, "mailto:desk@tea.test"), "not a web address");
}

#[test]
fn reads_encodings_gzip_and_plain_types() {
    let web = reader();
    let (gbk, weather) = (b"\xd6\xd0\xce\xc4", b"\xbd\xf1\xcc\xec\xcc\xec\xc6\xf8\xba\xdc\xba\xc3");
    let after = |start: &str, bytes: &[u8]| html([start.as_bytes(), bytes].concat());
    let script = "run();".repeat(900);
    let late = format!(r#"<script>{script}</script><meta http-equiv=Content-Type content="text/html; charset=gbk">"#);
    let wide: Vec<_> = "\u{feff}宽 text".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (page, expected) in [
        (typed("text/html; charset=GBK", gbk), "中文"),
        (after(r#"<meta charset="gb2312">"#, gbk), "中文"),
        (html(b"caf\xe9 cr\xe8me"), "café crème"),
        (after(&late, gbk), "中文"),
        (after("<p>", weather), "今天天气很好"),
        (typed("text/plain", wide), "宽 text"),
        (after("<meta charset=utf-8>今天", b"\xff caf\xc3\xa9"), "今天\u{fffd} café"),
        (gzip(html("<p>packed")), "packed"),
        (json_reply(200, &json!({ "a": "<b>" })), r#"{"a":"<b>"}"#),
        (typed("application/pdf", "<html><p>Sign in first"), "Sign in first"),
        (typed("text/plain", "GIF and %PDF-1.7 are formats"), "GIF and %PDF-1.7 are formats"),
    ] {
        assert_eq!(web.text(page), expected);
    }
    assert_matches(&web.text(html("<div id=app></div><script>run()</script>")), "no text.*JavaScript");
}

#[test]
fn gives_a_long_page_in_parts_that_fit_together_though_the_page_changes() {
    let (web, start) = (reader(), "字".repeat(6000));
    let first = web.text(html(format!("{start}end")));

    assert_eq!(first, format!("{start}\n[Cut at character 6000 of 6003. Go on with offset=6000.]"));
    assert_eq!(web.text_with(html("changed"), json!({ "offset": 6000 })), "end");
    assert_eq!(web.text(html("changed")), "changed");
}

#[test]
fn says_why_a_page_could_not_be_read_also_on_its_own_page() {
    let web = reader();
    web.host.fails("web_fetch", json!({ "url": "example" }), "must start with http");
    for (page, reason) in [
        (typed("application/zip", [80, 75, 0, 0, 1]), r#""application/zip", not text"#),
        (html("not packed").header("content-encoding", "gzip"), "not the gzip"),
        (Reply::new(404, ""), "404"),
    ] {
        web.assert_refused(page, reason);
        web.host.badge("Last page failed", reason);
    }
}

#[test]
fn hangs_up_on_a_slow_server_at_its_deadline() {
    let web = reader();
    let (reply, body) = html("start").keep_open();
    let began = insula_sdk::clock::now();

    web.assert_refused(reply, "longer than 30 s");
    web.site.put("/page", Reply::new(404, ""));
    assert_eq!((insula_sdk::clock::now() - began, body.is_open()), (30_000, false));
}
