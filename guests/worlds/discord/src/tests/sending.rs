use serde_json::{Value, json};
use world_checks::{Checks, assert_matches, capture};

use super::server::{GROUP, PERSON, THREAD, Upset, online};

const SEND: &str = "discord_send";
const POSTS: &str = "^POST .*messages";

fn to(chat: &str, text: &str) -> Value {
    json!({ "chat": chat, "text": text })
}

fn limited(seconds: f64, is_global: bool) -> Upset {
    Upset::Refuse(429, json!({ "message": "You are being rate limited.", "retry_after": seconds, "global": is_global }))
}

#[test]
fn an_exhausted_bucket_and_a_429_are_both_waited_out() {
    let (host, server) = online();
    server.upset_next([Upset::Exhaust(0.4), limited(0.3, false)]);

    assert_matches(&host.works(SEND, to(GROUP, &format!("{} b", "a".repeat(2000)))), "accepted 2 messages");
    let gaps: Vec<_> = server.requests(POSTS).windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_eq!(gaps, [401, 301]);
}

#[test]
fn a_message_whose_answer_is_lost_is_confirmed_by_its_nonce_and_appears_once() {
    let (host, server) = online();
    server.upset_next([Upset::Lose]);

    let receipt = host.works(SEND, to(GROUP, "only once"));
    let id = capture(&receipt, r"^Discord accepted 1 message \(id (\d+)\)\.$");
    assert_eq!(server.state.borrow().sent, [(id, String::from("only once"))]);
}

#[test]
fn one_that_is_never_confirmed_is_neither_called_sent_nor_unsent() {
    let (host, server) = online();
    let forbidden = Upset::Refuse(403, json!({ "code": 50013, "message": "Missing Permissions" }));
    server.upset_next([Upset::Refuse(502, json!({})), limited(0.0, false), forbidden]);

    host.fails(SEND, to(GROUP, "who knows"), "may or may not have arrived");
    assert_matches(&host.spoken("who knows")[0].text, "unconfirmed");
}

#[test]
fn a_long_limit_refuses_at_once_on_its_channel_or_on_all_if_it_is_global() {
    let (host, server) = online();
    server.upset_next([limited(600.0, false)]);
    for text in ["one", "two"] {
        host.fails(SEND, to(GROUP, text), "not sent.*another 601 s");
    }
    host.works(SEND, to(PERSON, "elsewhere"));

    server.upset_next([limited(600.0, true)]);
    for chat in [PERSON, THREAD] {
        host.fails(SEND, to(chat, "three"), "rate limit");
    }
    assert_eq!(server.requests(POSTS).len(), 3);
}

#[test]
fn a_block_of_code_that_is_split_has_its_fences_in_each_part() {
    let (host, server) = online();
    let lines = (0..250).map(|index| format!("  line({index})")).collect::<Vec<_>>().join("\n");
    host.works(SEND, to(GROUP, &format!("```py\n{lines}\n```")));

    let parts: Vec<_> =
        server.state.borrow().sent.iter().map(|(_, text)| capture(text, "^```py\n([^`]+)\n```$")).collect();
    assert_eq!((parts.len(), parts.join("\n")), (2, lines));
}
