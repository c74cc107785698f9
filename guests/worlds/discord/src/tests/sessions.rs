use std::time::Duration;

use insula_sdk::LampState;
use insula_sdk::testing::FakeHost;
use serde_json::json;
use world_checks::{Checks, capture};

use super::gateway::{Frame, Gateway, HEARTBEAT, IDENTIFY, MESSAGE_CONTENT, RESUME};
use super::server::{GROUP, OTHER_GROUP, PRIVATE, Server, THREAD, Upset, online, online_with};
use crate::ChatWorld;

/// Waits for the bot's frame of this kind at this place among them.
#[track_caller]
fn frame(host: &FakeHost<ChatWorld>, server: &Server, op: u64, place: usize) -> Frame {
    host.until(&format!("the op {op}"), || server.received(op).into_iter().nth(place))
}

/// A bot that has heard one private message, and was then stopped for so long that its session has expired.
fn away() -> (FakeHost<ChatWorld>, &'static Server) {
    let (host, server) = online();
    server.say(PRIVATE, "heard before");
    host.woken_by("heard before");
    let host = host.stop();
    server.gateway.borrow_mut().session = None;
    host.advance(Duration::from_secs(60));
    (host, server)
}

#[test]
fn a_request_to_reconnect_is_met_by_resuming_at_the_sessions_address_and_is_no_fault() {
    let (host, server) = online();
    server.gateway.borrow().socket().send(r#"{"op": 7, "d": null}"#);

    assert_eq!(frame(&host, server, RESUME, 0).path, "/resume/");
    host.online();
    assert!(!host.has_logged("not connected"));
}

#[test]
fn what_a_resume_replays_is_heard_in_order_and_a_redelivery_once() {
    let (host, server) = online();
    let repeated = server.say(PRIVATE, "replay 1");
    host.woken_by("replay 1");
    server.cut();
    server.dispatch("MESSAGE_CREATE", repeated);
    server.say(PRIVATE, "replay 2");
    server.say(PRIVATE, "replay 3");

    host.woken_by("replay 3");
    let numbers: Vec<_> = host.stored("replay").iter().map(|event| capture(&event.text, r"replay (\d)")).collect();
    assert_eq!(numbers, ["1", "2", "3"]);
    assert_eq!(server.received(IDENTIFY).len(), 1);
}

#[test]
fn it_beats_at_the_interval_and_leaves_a_zombie_connection_so_that_the_session_stays() {
    let mut gateway = Gateway::new();
    gateway.interval_ms = 5000;
    let (host, server) = online_with(gateway);
    let [first, second, third] = [0, 1, 2].map(|place| frame(&host, server, HEARTBEAT, place).at);
    assert_eq!([second - first, third - second], [5000; 2]);
    server.gateway.borrow_mut().ignores_heartbeats = true;

    frame(&host, server, RESUME, 0);
    assert!(host.has_logged("gateway has stopped answering"));
    assert_eq!(server.gateway.borrow().peers[0].close_code(), Some(4000));
    host.online();
    assert_eq!(server.received(IDENTIFY).len(), 1);
}

#[test]
fn after_a_session_has_expired_it_fetches_what_the_listed_chats_wrote_meanwhile() {
    let (host, server) = away();
    for channel in [PRIVATE, GROUP, THREAD, OTHER_GROUP] {
        server.say(channel, &format!("missed in {channel}"));
    }
    let host = host.start();
    host.online();

    let texts: Vec<_> = host.stored("").iter().map(|event| capture(&event.text, r#": "(.*)"$"#)).collect();
    assert_eq!(texts, ["heard before", "missed in 93001", "missed in 2001", "missed in 2100"]);
    assert!(server.requests(&format!("{OTHER_GROUP}/messages")).is_empty());
    assert_eq!(server.received(IDENTIFY).len(), 2);
}

#[test]
fn a_server_error_or_a_lost_connection_while_it_fetches_loses_nothing() {
    let (host, server) = away();
    server.say(PRIVATE, "hard to fetch");
    server.upset_next([Upset::Refuse(502, json!({})), Upset::Lose]);
    let host = host.start();

    host.online();
    assert_eq!(host.stored("hard to fetch").len(), 1);
    assert!(server.state.borrow().upsets.is_empty());
}

#[test]
fn a_session_whose_own_address_fails_is_resumed_at_the_general_one() {
    let mut gateway = Gateway::new();
    gateway.resume_url = Some("ws://no-gateway.test");
    let (host, server) = online_with(gateway);
    host.press("reconnect");

    assert_eq!(frame(&host, server, RESUME, 0).path, "/");
    host.online();
}

#[test]
fn a_session_that_cannot_be_resumed_gives_way_to_a_new_one_which_says_what_it_cannot_fetch() {
    let (host, server) = online();
    server.gateway.borrow_mut().drops_resumes = true;
    server.cut();
    server.say(GROUP, "unreadable");
    server.state.borrow_mut().hides_history = true;

    frame(&host, server, IDENTIFY, 1);
    host.trouble(r#"none of what "general".*Read Message History"#);
}

#[test]
fn it_starts_no_session_when_the_days_are_nearly_used_up_and_explains_a_missing_intent() {
    let (host, server) = online();
    server.gateway.borrow_mut().sessions_left = 50;
    server.gateway.borrow().socket().close(4009, "Session timed out");
    host.lamp(LampState::Error, "used up its sessions");
    assert_eq!(server.received(IDENTIFY).len(), 1);

    server.gateway.borrow_mut().sessions_left = 100;
    server.gateway.borrow_mut().forbids_content = true;
    host.press("reconnect");
    host.lamp(LampState::Error, "Message Content intent");
    host.change_settings(json!({ "message_content": false }));
    host.online();
}

#[test]
fn a_changed_message_content_starts_a_new_session_since_a_resumed_one_keeps_its_intents() {
    let (host, server) = online();
    for (place, is_wanted) in [(1, false), (2, true)] {
        host.change_settings(json!({ "message_content": is_wanted }));
        let intents = frame(&host, server, IDENTIFY, place).data["intents"].as_u64().unwrap();
        assert_eq!(intents & MESSAGE_CONTENT != 0, is_wanted);
        host.online();
    }
}

#[test]
fn backs_off_through_an_outage() {
    let (host, server) = online();
    server.outage.assert_is_sat_out(&host, || server.cut(), |text| drop(server.say(PRIVATE, text)));
}
