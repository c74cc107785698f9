use std::cell::RefCell;

use insula_sdk::testing::{FakeHost, Reply};
use serde_json::json;
use world_checks::{Checks, Site, json_reply, typed};

use crate::Web;

const SEARCH: &str = "web_search";
const BRAVE: &str = "/res/v1/web/search";

#[test]
fn keeps_to_braves_limits_on_words_and_on_searches_a_second() {
    let host = FakeHost::<Web>::new().setting("brave_url", Site::URL).secret("brave_key", "a-key");
    let (host, site) = Site::serving(host.start());
    // What is left of the second's searches, and of the month's.
    let answers = RefCell::new([(429, "0, 9"), (200, "0, 8"), (200, "1, 7"), (429, "1, 0")].into_iter());
    site.answer(BRAVE, move |_| {
        let (status, left) = answers.borrow_mut().next().unwrap();
        let reply = json_reply(status, &json!({ "type": "search" })).header("x-ratelimit-limit", "1, 2000");
        Some(reply.header("x-ratelimit-remaining", left).header("x-ratelimit-reset", "1, 7200"))
    });

    host.fails(SEARCH, json!({ "query": "a ".repeat(51) }), "up to 50 words");
    let calls = ["a ".repeat(50), "b".into()].map(|query| host.begin(SEARCH, json!({ "query": query })));
    assert_eq!(calls.map(|call| host.finish(call).text), ["No results."; 2]);
    assert_eq!(site.gaps(BRAVE), [1000; 2]);
    host.fails(SEARCH, json!({ "query": "c" }), "used up for 2 h");
}

#[test]
fn explains_the_failures_of_searxng_and_what_is_wrong_with_a_query() {
    let (host, site) = Site::serving(FakeHost::<Web>::new().setting("searxng_url", Site::url("/searx/")).start());
    let unresponsive = json!({ "results": [], "unresponsive_engines": [["one", "timeout"]] });
    for (answer, reason) in [
        (Reply::new(403, ""), "add `json` to `search.formats`"),
        (Reply::new(429, ""), "too many searches"),
        (typed("text/html", "<p>Welcome"), "not SearXNG's JSON"),
        (json_reply(200, &unresponsive), r"engines failed: one \(timeout\)"),
    ] {
        site.put("/searx/search", answer);
        host.fails(SEARCH, json!({ "query": "tea" }), reason);
    }
    host.fails(SEARCH, json!({ "query": " " }), "1 to 400 characters");
    host.fails(SEARCH, json!({ "query": "tea", "page": 0 }), "1 to 10");
}
