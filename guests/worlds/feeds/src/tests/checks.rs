//! When feeds are fetched, and what comes of each answer.

use std::time::Duration;

use insula_sdk::testing::Reply;
use insula_sdk::{Error, LampState};
use serde_json::json;
use world_checks::{Checks, Site, assert_matches, capture, header, typed};

use super::following::{Following, channel, item, rss, xml};

const MINUTE_MS: i64 = 60_000;

#[test]
fn is_offline_with_no_feed() {
    Following::nothing().host.lamp(LampState::Offline, "Add a feed");
}

#[test]
fn tells_nothing_of_the_first_fetch_and_then_each_new_entry_once() {
    let feeds = Following::nothing();
    feeds.follow([("/news", rss("News", &["b", "a"]))], json!({}));
    feeds.host.online();
    assert_eq!(feeds.news(), [""; 0]);

    feeds.site.put("/news", rss("News", &["d", "c", "b"]));
    feeds.check();
    assert_eq!(feeds.news(), [r#""News": "c""#, r#""News": "d""#]);
    feeds.site.put("/news", xml(channel("News", &(item("a") + &item("d").replace(">d</title", ">edited</title")))));
    feeds.check();
    assert_eq!((feeds.news().len(), feeds.site.requests("/news").len()), (0, 3));
}

#[test]
fn asks_only_for_what_has_changed() {
    let feeds = Following::nothing();
    let (etag, modified) = (r#"W/"7""#, "Mon, 02 Mar 2026 10:00:00 GMT");
    feeds.follow([("/news", rss("News", &[]).header("etag", etag).header("last-modified", modified))], json!({}));
    feeds.site.put("/news", Reply::new(304, ""));
    feeds.check();
    feeds.check();

    let last = &feeds.site.requests("/news")[2];
    assert_eq!([header(last, "if-none-match"), header(last, "if-modified-since")], [Some(etag), Some(modified)]);
    feeds.host.online();
}

#[test]
fn caps_what_one_check_brings_and_lets_the_bot_read_the_rest() {
    let feeds = Following::nothing();
    feeds.follow([("/news", rss("News", &["old"]))], json!({}));
    let items: String = (0..25).map(|index| item(&format!("n{index}"))).collect();
    feeds.site.put("/news", xml(channel("News", &items)));
    feeds.check();
    let (told, host) = (feeds.news(), &feeds.host);

    assert_eq!((told.len(), told[0].as_str(), told[9].as_str()), (11, r#""News": "n9""#, r#""News": "n0""#));
    let id = capture(&told[10], r"has 15 more new entries.* (\w+)\.$");
    assert_eq!(host.works("feeds_list", json!({})), format!("{id} \"News\""));
    assert_matches(&host.works("feeds_read", json!({ "feed": id, "offset": 10 })), r#"(?s)^- "n10"\n.*offset=20"#);
    assert_matches(&host.works("feeds_read", json!({ "feed": "news", "offset": 20 })), r#""n24"$"#);
    host.fails("feeds_read", json!({ "feed": "other" }), "0 feeds go by that");
}

#[test]
fn stays_with_a_feed_that_has_moved_for_good_until_the_new_address_fails() {
    let to = |status, location: &str| Reply::new(status, "").header("location", location);
    let feeds = Following::nothing();
    feeds.site.put("/new", to(302, "/mirror"));
    feeds.site.put("/mirror", rss("Moved", &["a"]));
    feeds.follow([("/old", to(301, "/new"))], json!({}));
    feeds.host.badge("Moved", "moved to .*/new$");
    let feeds = feeds.restarted();
    feeds.site.put("/mirror", rss("Moved", &["b", "a"]));
    feeds.check();
    assert_eq!(feeds.news(), [r#""Moved": "b""#]);
    assert_eq!(feeds.site.requests("/old").len(), 1);

    feeds.site.put("/new", Reply::new(404, ""));
    feeds.site.put("/old", rss("Moved", &["c", "b"]));
    feeds.check();
    feeds.host.lamp(LampState::Error, ".");
    feeds.check();
    assert_eq!(feeds.news(), [r#""Moved": "c""#]);
}

#[test]
fn names_each_broken_feed_on_its_page_while_the_others_go_on() {
    let whole = channel("Cut", &item("half"));
    let page = r#"<!DOCTYPE html><link type="application/rss+xml" href="/good">"#;
    let broken = [
        ("/cut", xml(&whole[..whole.len() - 20]).header("etag", "cut"), "XML (is broken|breaks off)"),
        ("/page", typed("text/html", page), "page.*/good"),
        ("/json", typed("application/json", r#"{"items": ["#), "JSON is broken"),
        ("/other", xml("<svg></svg>"), "neither RSS nor Atom"),
        ("/empty", xml(""), "not XML"),
        ("/gone", Reply::new(410, ""), "410"),
    ];
    let feeds = Following::nothing();
    feeds.site.answer("/silent", |_| None);
    let pages: Vec<_> = broken.iter().map(|(path, reply, _)| (*path, reply.clone())).collect();
    let paths = broken.iter().map(|(path, ..)| *path).chain(["/silent", "/good"]);
    let settings = json!({ "feeds": paths.map(Site::url).collect::<Vec<_>>(), "first_entries": 1 });
    feeds.follow(pages.into_iter().chain([("/good", rss("Good", &["fine"]))]), settings);

    for (path, _, reason) in broken {
        feeds.host.badge(".", &format!("{path}: .*{reason}"));
    }
    feeds.host.lamp(LampState::Error, "6 of 8");
    feeds.host.badge("Good", "checked");
    assert_eq!(feeds.news(), [r#""Good": "fine""#]);

    feeds.site.put("/cut", rss("Mended", &["whole"]));
    feeds.check();
    assert_eq!(header(&feeds.site.requests("/cut")[1], "if-none-match"), None);
    assert_eq!(feeds.news(), [r#""Mended": "whole""#]);
    feeds.host.lamp(LampState::Error, "5 of 8");
}

#[test]
fn checks_by_itself_backs_off_from_a_failing_feed_and_heeds_retry_after_and_410() {
    let feeds = Following::nothing();
    let pages = [
        ("/often", rss("Often", &[])),
        ("/down", Reply::new(500, "")),
        ("/busy", Reply::new(429, "").header("retry-after", "3600")),
        ("/ended", Reply::new(410, "")),
    ];
    feeds.follow(pages, json!({ "interval_minutes": 1 }));
    feeds.site.put("/often", rss("Often", &["fresh"]));
    feeds.host.advance(Duration::from_secs(3600));

    assert_eq!(feeds.site.gaps("/down"), [1, 2, 4, 8, 16].map(|minutes| minutes * MINUTE_MS));
    assert_eq!(feeds.site.gaps("/busy"), [60 * MINUTE_MS]);
    assert_eq!(feeds.news(), [r#""Often": "fresh""#]);

    assert_eq!(feeds.site.requests("/ended").len(), 1);
    feeds.host.badge(".", "ended: .*gone for good");
    feeds.site.put("/ended", rss("Back", &[]));
    feeds.check();
    feeds.host.advance(Duration::from_secs(60));
    assert_eq!(feeds.site.requests("/ended").len(), 3);
}

#[test]
fn refuses_opml_that_is_broken_or_too_long_and_imports_none_of_it() {
    let feeds = Following::nothing();
    feeds.follow([("/listed", rss("Listed", &[]))], json!({}));
    let outlines: Vec<_> = (0..501).map(|index| format!(r#"<outline xmlUrl="{}/{index}"/>"#, Site::URL)).collect();

    for (opml, is_too_long, reason) in [
        (format!("<opml>{}", outlines[0]), false, "breaks off"),
        ("<rss></rss>".into(), false, "not OPML"),
        (format!("<opml>{}</opml>", outlines.concat()), true, "limit is 500"),
    ] {
        match (feeds.host.act("import", json!({ "opml": opml })), is_too_long) {
            (Err(Error::Invalid(why)), false) | (Err(Error::Limit(why)), true) => assert_matches(&why, reason),
            (outcome, _) => panic!("{outcome:?} in place of {reason:?}"),
        }
    }
    feeds.host.lamp(LampState::Online, "1 followed");
}
