//! Routing, on the fake host. Credentials and all else are tested in the real host, in `tests/worlds`.

use insula_sdk::testing::{FakeHost, Route};
use insula_sdk::{Error, Pair, Plugin, Request, Result};
use serde_json::json;

use crate::Webhook;

fn post_with(host: &FakeHost<Webhook>, headers: &[(&str, &str)], body: impl ToString) -> Result<()> {
    let headers = headers.iter().map(|(name, value)| Pair::new(*name, *value)).collect();
    let (method, path, body) = ("POST".into(), "/".into(), body.to_string().into());
    host.wait(host.plugin.inbound(Request { method, path, query: String::new(), headers, body })).map(drop)
}

fn post(host: &FakeHost<Webhook>, body: impl ToString) -> Result<()> {
    post_with(host, &[], body)
}

fn guest(key: &str) -> Route {
    Route::guest(key, key)
}

#[test]
fn each_message_of_a_list_goes_to_its_own_conversation() {
    let host = FakeHost::<Webhook>::new().start();
    let longest = "é".repeat(128);
    let keys = [json!("ann"), json!(42), json!("main"), json!(longest)];
    let mut list = keys.map(|key| json!({ "text": "hello", "conversation": key })).to_vec();
    list.extend([json!({ "text": "plain" }), json!({ "conversation": "ann", "order": 7 })]);
    post(&host, json!(list)).unwrap();

    assert_eq!(
        host.routes(),
        [guest("ann"), guest("42"), guest("main"), guest(&longest), Route::Unrouted, guest("ann")]
    );
    assert_eq!(host.events()[5].text, r#"{"conversation":"ann","order":7}"#);
}

#[test]
fn a_body_that_names_a_conversation_badly_is_refused_whole() {
    let host = FakeHost::<Webhook>::new().start();
    let too_long = json!({ "text": "x", "conversation": "k".repeat(257) }).to_string();
    for (body, cause) in [
        (r#"{"text": "x", "conversation": ""}"#, "1 to 256 bytes, and has 0"),
        (too_long.as_str(), "and has 257"),
        (r#"{"text": "x", "conversation": null}"#, "a string or a number"),
        (r#"{"event": "x", "conversation": {"id": 1}}"#, "a string or a number"),
        (r#"{"text": "x", "conversation": 123456789012345678901234567890}"#, "as a string"),
        (r#"{"conversation": "ann"}"#, "needs a string as its `text`"),
        (r#"{"conversation": "ann", "text": 5}"#, "needs a string as its `text`"),
        (r#"[{"text": "fine"}, {"conversation": true, "text": "x"}]"#, "a string or a number"),
        (r#"[{"conversation": "ann", "text": "x"}, {"other": 1}]"#, "is no message"),
        (r#"{"conversation" : "ann", "text": "cut sho"#, "cannot be read as JSON"),
    ] {
        let refusal = post(&host, body).unwrap_err();
        assert!(matches!(&refusal, Error::Invalid(why) if why.contains(cause)), "{body}: {refusal:?}");
    }
    assert_eq!(host.events(), []);
}

#[test]
fn an_id_counts_within_its_conversation() {
    let host = FakeHost::<Webhook>::new().start();
    let (long_key, long_id) = ("k".repeat(256), "i".repeat(500));
    let other_id = format!("{long_id}2");
    let pairs = [("a", "1"), ("b", "1"), ("a:b", "c"), ("a", "b:c"), (&long_key, &long_id), (&long_key, &other_id)];
    for _ in 0..2 {
        for (key, id) in pairs {
            post(&host, json!({ "text": "x", "conversation": key, "id": id })).unwrap();
        }
        post(&host, json!({ "text": "x", "id": "1" })).unwrap();
        for key in ["a", "b"] {
            post_with(&host, &[("idempotency-key", "7")], json!({ "text": "x", "conversation": key })).unwrap();
        }
    }

    assert_eq!(host.events().len(), 9);
    assert!(host.events().iter().all(|event| event.dedupe_key.as_ref().is_some_and(|key| key.len() <= 512)));
}

#[test]
fn only_the_setting_takes_a_body_out_of_its_conversation() {
    let host = FakeHost::<Webhook>::new().start();
    let body = json!({ "text": "private", "conversation": "ann" });
    post_with(&host, &[("x-github-event", "issues")], &body).unwrap();
    post(&host, json!({ "within": { "conversation": "ann" } })).unwrap();
    host.change_settings(json!({ "conversations": "shared" }));
    post(&host, &body).unwrap();

    assert_eq!(host.routes(), [guest("ann"), Route::Unrouted, Route::Unrouted]);
    assert_eq!(host.events()[2].text, body.to_string());
}
