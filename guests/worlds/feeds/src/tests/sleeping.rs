//! The World is stopped between checks, and leaves only its state and its timer.

use std::time::Duration;

use insula_sdk::testing::Reply;
use insula_sdk::{Plugin, clock, timers};
use serde_json::json;

use super::following::{Following, rss};

/// Times are in whole seconds, since parsing may pause for a moment.
const MINUTE: i64 = 60;

fn gaps(feeds: &Following, path: &str) -> Vec<i64> {
    feeds.site.gaps(path).iter().map(|gap| gap / 1000).collect()
}

/// How long it is until each timer is due.
fn waits(feeds: &Following) -> Vec<i64> {
    let timers = feeds.host.wait(timers::all()).unwrap();
    timers.iter().map(|timer| (timer.at - clock::now()) / 1000).collect()
}

fn page(feeds: &Following) -> String {
    format!("{:?}", feeds.host.wait(feeds.host.plugin.page("en".into())).unwrap())
}

#[test]
fn keeps_its_times_its_delays_and_its_page_through_restarts_between_checks() {
    let mut feeds = Following::nothing();
    let pages = [
        ("/often", rss("Often", &["old"])),
        ("/down", Reply::new(500, "")),
        ("/busy", Reply::new(429, "").header("retry-after", "1200")),
        ("/ended", Reply::new(410, "")),
    ];
    feeds.follow(pages, json!({ "interval_minutes": 1, "first_entries": 1 }));
    feeds.site.put("/often", rss("Often", &["fresh", "old"]));

    for _ in 0..32 * 3 {
        let before = (page(&feeds), waits(&feeds), feeds.host.writes());
        feeds = feeds.restarted();
        assert_eq!((page(&feeds), waits(&feeds), feeds.host.writes()), before);
        feeds.host.advance(Duration::from_secs(20));
    }

    assert_eq!(gaps(&feeds, "/often"), [MINUTE; 32]);
    assert_eq!(gaps(&feeds, "/down"), [1, 2, 4, 8, 16].map(|minutes| minutes * MINUTE));
    assert_eq!(gaps(&feeds, "/busy"), [20 * MINUTE]);
    assert_eq!(feeds.site.requests("/ended").len(), 1);
    assert_eq!(feeds.news(), [r#""Often": "old""#, r#""Often": "fresh""#]);
}

#[test]
fn finishes_a_fetch_that_outlasts_a_firing_and_repeats_one_that_was_cut_off() {
    let feeds = Following::nothing();
    feeds.site.slow_down(Duration::from_secs(50));
    feeds.follow([("/slow", rss("Slow", &["a"]))], json!({ "first_entries": 1 }));
    feeds.host.advance(Duration::from_secs(20));
    let feeds = feeds.restarted();
    feeds.host.advance(Duration::from_secs(51));

    assert_eq!(feeds.news(), [r#""Slow": "a""#]);
    assert_eq!((feeds.site.requests("/slow").len(), waits(&feeds)), (2, vec![30 * MINUTE - 1]));
}

#[test]
fn checks_feeds_together_that_fall_due_close_together_and_none_early() {
    let feeds = Following::nothing();
    let page = |path| (path, rss("News", &[]));
    feeds.follow(["/first"].map(page), json!({}));
    feeds.host.advance(Duration::from_secs(119));
    feeds.follow(["/first", "/near"].map(page), json!({}));
    feeds.host.advance(Duration::from_secs(119));
    feeds.follow(["/first", "/near", "/far"].map(page), json!({}));
    feeds.host.advance(Duration::from_secs(1800));

    let found = ["/first", "/near", "/far"].map(|path| gaps(&feeds, path));
    assert_eq!(found, [32, 30, 30].map(|minutes| vec![minutes * MINUTE]));
}

#[test]
fn moves_its_timer_with_the_interval_and_has_none_with_nothing_to_check() {
    let feeds = Following::nothing();
    assert_eq!(waits(&feeds), [0; 0]);
    feeds.follow([("/news", rss("News", &[]))], json!({}));
    feeds.host.change_settings(json!({ "interval_minutes": 5 }));
    assert_eq!(waits(&feeds), [5 * MINUTE - 1]);

    feeds.site.put("/news", Reply::new(410, ""));
    feeds.check();
    assert_eq!(waits(&feeds), [0; 0]);
}
