use std::time::Duration;

use insula_sdk::{LampState, clock};
use serde_json::json;
use world_checks::{Checks, assert_matches};

use super::server::{GROUP, failure, online, picture, speak, words};

const USUAL_BEAT_MS: u64 = 30_000;

#[test]
fn a_message_that_is_queued_timed_out_or_cut_off_is_neither_called_sent_nor_unsent() {
    let (host, server) = online();
    for (answer, why) in [
        (Some(json!({ "status": "async", "retcode": 1, "data": null })), "only queued"),
        (Some(failure("Timeout: no word from QQ", 1200)), "no word from QQ"),
        (None, "connection ended"),
    ] {
        server.state.borrow_mut().upsets.push_back(answer);
        let result = speak(&host, "who knows");
        assert!(result.failed, "{}", result.text);
        assert_matches(&result.text, &format!("may or may not have arrived.*{why}"));
    }
    assert_eq!(host.spoken("unconfirmed").len(), 3);
    host.online();
}

#[test]
fn the_lamp_follows_the_accounts_state() {
    let (host, server) = online();
    server.heartbeat(false, USUAL_BEAT_MS);
    host.lamp(LampState::Error, "not signed in");
    host.press("reconnect");
    host.lamp(LampState::Error, "not signed in");

    server.heartbeat(true, USUAL_BEAT_MS);
    host.online();
}

#[test]
fn a_stopped_heartbeat_ends_the_connection_after_three_beats() {
    let (host, server) = online();
    let socket = server.socket();
    server.heartbeat(true, 5000);
    host.advance(Duration::from_millis(14_999));
    assert!(socket.is_open());

    host.advance(Duration::from_millis(1));
    assert!(!socket.is_open());
    assert!(host.has_logged("heartbeat has stopped"));
    host.online();
}

#[test]
fn fetches_what_was_written_while_the_account_was_signed_out() {
    let (host, server) = online();
    server.post_in_private(words("still there"));
    host.woken_by("still there");
    server.heartbeat(false, USUAL_BEAT_MS);
    host.lamp(LampState::Error, "not signed in");
    server.post_in_private(words("while signed out"));
    server.heartbeat(true, USUAL_BEAT_MS);

    host.woken_by("while signed out");
    assert_eq!(host.stored("still there").len(), 1);
}

#[test]
fn a_stop_first_stores_what_has_arrived() {
    let (host, server) = online();
    server.files.slow_down(Duration::from_secs(3));
    server.post_in_private(picture());
    server.post_in_private(words("behind the picture"));
    assert_eq!((host.events().len(), server.files.requests("/picture").len()), (0, 1));

    let events = host.stop().events();
    assert_eq!(events[0].attachments.len(), 1);
    assert_matches(&events[1].text, "behind the picture");
}

#[test]
fn a_draft_waits_for_what_its_chat_has_written_to_be_stored() {
    let (host, server) = online();
    server.files.slow_down(Duration::from_secs(3));
    server.post_in_group(json!([picture()]));
    assert_eq!(host.events(), []);
    let began = clock::now();

    host.works("onebot_draft", json!({ "group": GROUP.to_string(), "text": "coffee" }));
    assert_eq!((host.events()[0].attachments.len(), clock::now() - began), (1, 3000));
}

#[test]
fn backs_off_through_an_outage() {
    let (host, server) = online();
    server.outage.assert_is_sat_out(&host, || server.socket().cut(), |text| server.post_in_private(words(text)));
}
