//! Floods of events, and the limits in bytes on what waits, is read and is sent.

use crate::support::*;

async fn flood(rig: &Rig, events: usize, sender: impl Fn(usize) -> String) {
    let event = |n| NewEvent { sender: Some(sender(n)), ..message(&format!("flood {n} {}", filler(50))) };
    rig.chat.host().push((0..events).map(event).collect(), Vec::new()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_operator_another_world_and_another_sender_do_not_wait_behind_a_flood() {
    let rig = Rig::with_chats().await;
    let terminal = rig.mount("terminal", Grants { operator: true, ..Grants::default() }).await;
    rig.model.holds(8000);
    rig.core.set_paused(true).await.unwrap();
    flood(&rig, 2000, |_| "loud".into()).await;
    rig.chat.push(NewEvent { sender: Some("quiet".into()), ..message("from another sender") }).await;
    rig.address("ann", "from a person").await;
    terminal.say("from another World").await;
    terminal.push(NewEvent { operator_line: true, ..note("from the operator") }).await;
    rig.core.set_paused(false).await.unwrap();
    pass(MINUTE).await;
    assert_eq!(rig.model.request(0).mentions("from "), 4);
    let batches = rig.model.batches().join(", ");
    let numbers = batches.split("flood ").skip(1).map(|rest| rest.split(' ').next().unwrap().parse::<usize>().unwrap());
    assert!(numbers.eq(0..2000), "the flood itself is delivered whole and in order");
}

#[tokio::test(start_paused = true)]
async fn a_person_does_not_wait_behind_a_flood_under_many_names() {
    let rig = Rig::with_chats().await;
    rig.model.holds(8000);
    rig.core.set_paused(true).await.unwrap();
    flood(&rig, 2000, |n| format!("sender {n}")).await;
    rig.address("ann", &format!("from a person {}", filler(100))).await;
    rig.core.set_paused(false).await.unwrap();
    settle().await;
    assert_eq!(rig.model.request(0).mentions("from a person"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_flood_raises_an_alarm_within_a_few_calls_which_ends_after_it() {
    let rig = Rig::start().await;
    for _ in 0..7 {
        flood(&rig, 80, |_| "loud".into()).await;
        pass(1.0).await;
    }
    assert_eq!(rig.alarms().await, [AlarmKind::Flood]);
    assert!(rig.model.count() <= 4);
    pass(5.0 * MINUTE).await;
    assert!(rig.alarms().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_lively_chat_is_no_flood() {
    let rig = Rig::start().await;
    for _ in 0..300 {
        flood(&rig, 2, |_| "someone".into()).await;
        pass(1.0).await;
        assert!(rig.core.alarms().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn what_waits_has_a_limit_in_bytes() {
    let rig = Rig::start().await;
    rig.core.set_paused(true).await.unwrap();
    let host = rig.chat.host();
    let defer = || host.push_deferred(Deferred { payload: "x".repeat(limits::JSON_BYTES), ..Deferred::default() });
    for _ in 0..limits::BACKLOG_BYTES / limits::JSON_BYTES {
        defer().await.unwrap();
    }
    let refused = rig.chat.host().push(vec![message("one more")], Vec::new()).await.unwrap_err();
    assert_eq!(refused.message, "256 MiB of events of `chat` are waiting, and the limit is 256 MiB");
    assert!(defer().await.is_err());
}

#[tokio::test(start_paused = true)]
async fn an_answer_from_history_has_a_limit_in_bytes() {
    let rig = Rig::start().await;
    for _ in 0..34 {
        rig.chat.push(NewEvent { store_only: true, ..message(&"needle  ".repeat(1 << 17)) }).await;
    }
    let (history, all) = (rig.chat.host().history().unwrap(), EventFilter::default);
    assert_eq!(history.range(all(), 30).await.unwrap().len(), 30);
    assert_eq!(history.range(all(), 1000).await.unwrap_err().kind, ErrorKind::Limit);
    assert_eq!(history.around(17, 16, 17).await.unwrap_err().kind, ErrorKind::Limit);
    assert_eq!(history.grep("needle", all(), 5, 10).await.unwrap_err().kind, ErrorKind::Limit);
}

#[tokio::test(start_paused = true)]
async fn a_request_holds_the_newest_pictures_within_a_number_and_a_size() {
    for (pictures, bytes, sent) in [(25, 10, 20), (5, 5 << 20, 3)] {
        let rig = Rig::start().await;
        rig.model.facts.lock().accepts = vec!["image/png".into()];
        for shade in 0..pictures {
            let blob = Blob { mime: "image/png".into(), bytes: vec![shade; bytes].into() };
            let attachments = vec![NewAttachment { content: AttachmentContent::Fresh(blob), ..picture(b"") }];
            rig.chat.push(NewEvent { attachments, ..message("look") }).await;
        }
        pass(5.0).await;
        let mut shades: Vec<u8> = rig.model.last().request.blobs.values().map(|bytes| bytes[0]).collect();
        shades.sort_unstable();
        assert_eq!(shades, Vec::from_iter(pictures - sent..pictures));
    }
}
