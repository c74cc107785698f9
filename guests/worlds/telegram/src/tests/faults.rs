//! When things go wrong each message is stored once, and the page says what is the matter.

use insula_sdk::testing::Reply;
use insula_sdk::{LampState, Plugin};
use serde_json::json;
use world_checks::{Checks, assert_matches, merged};

use super::server::{PERSON, TOKEN, me, ok, online, refusal};

#[test]
fn stores_an_update_once_however_often_it_is_handed_over() {
    let (host, server) = online();
    let update = server.push("message", server.message(json!({ "text": "handed over twice" })));
    host.heard("handed over twice");
    server.script("getUpdates", Ok(ok(json!([update]))));
    for text in ["wakes the poll", "after the repeat"] {
        server.post(json!({ "text": text }));
        host.woken_by(text);
    }

    assert_eq!(host.stored("handed over twice").len(), 1);
}

#[test]
fn reports_a_malformed_update_and_goes_on_behind_it() {
    let (host, server) = online();
    server.push("message", json!({ "message_id": "seven", "chat": [] }));
    server.post(json!({ "text": "half a pair HALF" }));
    server.state.borrow_mut().updates.iter_mut().for_each(|(_, text)| *text = text.replace("HALF", r"\ud83d"));
    server.push("kind_of_the_future", json!({}));
    server.post(json!({ "text": "behind them" }));
    host.woken_by("behind them");

    assert_eq!(server.state.borrow().updates, []);
    host.trouble("malformed update.*expected i64");
    host.online();
    host.wait(host.plugin.clear("problems".into(), "en".into())).unwrap();
    assert!(!host.has_badge("^Problem", ""));
}

#[test]
fn gets_over_an_answer_that_is_not_json_without_quoting_it() {
    let (host, server) = online();
    server.script("getMe", Ok(Reply::new(200, format!("<p>No route for /bot{TOKEN}/getMe"))));
    host.press("reconnect");

    assert!(host.has_logged("status 200, is not the Bot API's JSON"));
    server.post(json!({ "text": "readable again" }));
    host.woken_by("readable again");
    assert!(!host.has_logged(TOKEN));
}

#[test]
fn stays_away_for_as_long_as_telegram_asks_and_names_a_rival_for_the_updates() {
    let (host, server) = online();
    let before = server.calls("getUpdates").len();
    server.script("getUpdates", Ok(refusal(429, "Too Many Requests: retry after 2", Some(2))));
    let rival = "Conflict: can't use getUpdates method while webhook is active";
    server.script("getUpdates", Ok(refusal(409, rival, None)));
    host.press("reconnect");

    host.lamp(LampState::Error, "Another program or a webhook");
    let polls = server.calls("getUpdates");
    assert_eq!(polls[before + 1].1 - polls[before].1, 2000);
    host.online();
}

#[test]
fn reports_a_revoked_token_and_takes_up_another_bots_without_the_old_offset() {
    let (host, server) = online();
    server.post(json!({ "text": "for the old bot" }));
    host.woken_by("for the old bot");
    server.state.borrow_mut().token = "8000:second-token".into();
    server.cut();
    host.lamp(LampState::Error, "refuses the token: Unauthorized");
    assert_matches(host.page("zh").lamps[0].hint.as_deref().unwrap(), "拒绝了令牌");
    host.fails("telegram_send", json!({ "chat": PERSON, "text": "hello" }), "was not sent.*Unauthorized");
    assert_eq!(host.events().len(), 1);

    server.state.borrow_mut().me = merged(&me(), json!({ "id": 8000, "can_read_all_group_messages": false }));
    server.state.borrow_mut().next_update = 1;
    server.post(json!({ "text": "for the new bot" }));
    let host = host.secret("token", "8000:second-token");
    host.change_settings(json!({}));
    host.woken_by("for the new bot");
    host.badge("Privacy mode", "setprivacy");
}

#[test]
fn backs_off_through_an_outage() {
    let (host, server) = online();
    server.outage.assert_is_sat_out(&host, || server.cut(), |text| drop(server.post(json!({ "text": text }))));
}
