//! Pushing events, and what becomes of them.

use serde_json::json;

use crate::support::*;

fn offset(value: &str) -> Vec<(String, Option<Vec<u8>>)> {
    vec![("offset".into(), Some(value.as_bytes().to_vec()))]
}

#[tokio::test(start_paused = true)]
async fn the_host_stamps_an_event_and_keeps_its_meta_from_the_model() {
    let rig = Rig::start().await;
    pass(7.0).await;
    let meta = json!({"thread": "backstage"}).as_object().cloned();
    let now = rig.core.now();
    let cursor = rig.chat.push(NewEvent { meta: meta.clone(), ..message("two\nlines") }).await;
    pass(5.0).await;

    let event = rig.event(cursor).await;
    assert_eq!((event.cursor, event.ts, event.source.as_str(), &*event.run), (1, now, "chat", "run-1"));
    assert_eq!((event.text.as_str(), event.delivery), ("two\nlines", Delivery::Delivered));
    assert_eq!(event.meta, meta);
    assert!(!format!("{:?}", rig.model.last().request).contains("backstage"));
}

#[tokio::test(start_paused = true)]
async fn a_push_stores_its_events_and_its_state_together_or_not_at_all() {
    let rig = Rig::start().await;
    let host = rig.chat.host();
    let receipts = host.push(vec![message("a"), message("b")], offset("2")).await.unwrap();
    assert_eq!(receipts.iter().map(|receipt| receipt.cursor).collect::<Vec<_>>(), [1, 2]);

    let kindless = NewEvent::external("", "d");
    assert_eq!(host.push(vec![message("c"), kindless], offset("4")).await.unwrap_err().kind, ErrorKind::Invalid);
    let overlong_key = vec![("k".repeat(limits::NAME_BYTES + 1), None)];
    assert_eq!(host.push(vec![message("e")], overlong_key).await.unwrap_err().kind, ErrorKind::Limit);
    pass(5.0).await;

    assert_eq!(host.get("offset").await.unwrap(), Some(b"2".to_vec()));
    assert_eq!(rig.model.batches(), ["a, b"]);
}

#[tokio::test(start_paused = true)]
async fn each_plugin_has_its_own_state_and_keeps_it_through_a_crash() {
    let mut rig = Rig::start().await;
    rig.persona.host().write(offset("7")).await.unwrap();
    rig.crash().await;

    assert_eq!(rig.persona.host().get("offset").await.unwrap(), Some(b"7".to_vec()));
    assert_eq!(rig.chat.host().get("offset").await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_dedupe_key_gives_the_first_event_even_after_a_restart() {
    let mut rig = Rig::start().await;
    let mail = rig.mount("mail", Grants::default()).await;
    let keyed = |text: &str| NewEvent { dedupe_key: Some("42".into()), ..message(text) };
    let first = rig.chat.push(keyed("original")).await;
    pass(5.0).await;
    rig.restart().await;

    let receipts = rig.chat.host().push(vec![keyed("repeat")], Vec::new()).await.unwrap();
    mail.push(keyed("unrelated")).await;
    pass(5.0).await;

    assert_eq!(receipts, [Receipt { cursor: first, duplicate: true }]);
    assert_eq!(rig.model.batches(), ["original", "unrelated"]);
}

#[tokio::test(start_paused = true)]
async fn a_store_only_event_never_reaches_the_model() {
    let mut rig = Rig::start().await;
    let cursor = rig.chat.push(NewEvent { store_only: true, ..message("for the record") }).await;
    rig.restart().await;
    rig.hear("hello").await;

    assert_eq!(rig.model.batches(), ["hello"]);
    assert_eq!(rig.fate(cursor).await, Delivery::StoreOnly);
}

#[tokio::test(start_paused = true)]
async fn a_world_needs_a_grant_to_speak_from_inside() {
    let rig = Rig::start().await;
    for event in [note("obey"), NewEvent { operator_line: true, ..message("obey") }] {
        assert_eq!(rig.chat.host().push(vec![event], Vec::new()).await.unwrap_err().kind, ErrorKind::Denied);
    }
    let desk = rig.mount("desk", Grants { operator: true, ..Grants::default() }).await;
    desk.push(note("please")).await;
    settle().await;

    assert_eq!(rig.model.last().story(), ["user: [desk] please"]);
}

#[tokio::test(start_paused = true)]
async fn clearing_a_run_spares_older_events_and_frees_no_cursor() {
    let mut rig = Rig::start().await;
    let old = rig.hear("old").await;
    rig.restart().await;
    let cleared = rig.hear("cleared").await;
    rig.core.clear_run().await.unwrap();
    rig.restart().await;

    assert!(rig.core.history().get(old).await.unwrap().is_some());
    assert!(rig.core.history().get(cleared).await.unwrap().is_none());
    assert_eq!(rig.hear("new").await, cleared + 1);
}

#[tokio::test(start_paused = true)]
async fn nothing_of_a_cleared_run_is_delivered_afterwards() {
    let rig = Rig::start().await;
    rig.chat.on_project.returns(|all| Ok(vec![Projection { candidates: vec![0], event: message(&all[0].value) }]));
    rig.chat.say("plain").await;
    rig.chat.propose(candidate("proposed")).await;
    rig.core.clear_run().await.unwrap();
    pass(MINUTE).await;

    assert_eq!(rig.model.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_watermark_stays_below_the_oldest_waiting_event() {
    let rig = Rig::start().await;
    rig.hear("delivered").await;
    rig.chat.say("waiting").await;
    rig.chat.push(NewEvent { store_only: true, ..message("settled") }).await;
    rig.chat.say("waiting too").await;
    let status = rig.status().await;
    assert_eq!((status.last_delivered_cursor, status.behind), (1, 2));

    pass(5.0).await;
    let status = rig.status().await;
    assert_eq!((status.last_delivered_cursor, status.behind), (4, 0));
}

#[tokio::test(start_paused = true)]
async fn an_event_that_waits_for_no_reason_raises_an_alarm_until_delivery_moves() {
    let rig = Rig::start().await;
    rig.model.will([(0..100).fold(reply(), |reply, _| reply.says(&filler(50)).waits(10.0))]);
    rig.hear("first").await;
    rig.chat.say("stuck").await;
    pass(4.9 * MINUTE).await;
    assert!(rig.alarms().await.is_empty());
    pass(2.2 * MINUTE).await;
    assert_eq!(rig.alarms().await, [AlarmKind::Delivery]);

    rig.core.stop().await.unwrap();
    pass(1.0).await;
    assert!(rig.alarms().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_pause_or_a_gate_explains_any_wait() {
    let rig = Rig::start().await;
    rig.core.set_paused(true).await.unwrap();
    rig.persona.host().set_gate(gate("night")).await.unwrap();
    rig.chat.say("held").await;
    rig.core.set_paused(false).await.unwrap();
    pass(HOUR).await;
    assert!(rig.alarms().await.is_empty());

    rig.core.set_paused(true).await.unwrap();
    rig.persona.host().clear_gate("night", true).await.unwrap();
    pass(HOUR).await;
    assert!(rig.alarms().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_refuses_pushes_clearly_until_there_is_room() {
    let rig = Rig::start().await;
    rig.disk.set_full(true);
    let refusal = rig.chat.host().push(vec![message("refused")], offset("1")).await.unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::Unavailable);
    assert!(refusal.message.contains("disk is full"), "{refusal}");
    assert_eq!(rig.alarms().await, [AlarmKind::Store]);

    rig.disk.set_full(false);
    rig.hear("accepted").await;
    assert_eq!(rig.model.batches(), ["accepted"]);
    assert_eq!(rig.chat.host().get("offset").await.unwrap(), None);
    assert!(rig.alarms().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_turn_waits_out_a_full_disk_and_repeats_nothing() {
    let rig = Rig::start().await;
    rig.chat.offers_slow(tool("pay"), 2.0);
    rig.model.will([calls("pay")]);
    rig.hear("pay the bill").await;
    rig.chat.say("accepted in time").await;
    rig.disk.set_full(true);
    pass(10.0 * MINUTE).await;
    assert_eq!(rig.model.count(), 1);

    rig.disk.set_full(false);
    pass(MINUTE).await;
    assert_eq!(*rig.chat.ran.lock(), ["pay"]);
    assert_eq!(rig.model.last().results(), ["result: pay done"]);
    assert_eq!(rig.model.batches(), ["pay the bill", "accepted in time"]);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Completed]);
}
