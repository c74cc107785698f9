//! No picture makes a request fail or costs another, and whoever sent one that is not seen is told.

use std::sync::atomic::Ordering;

use serde_json::json;

use crate::support::*;

const UNSEEN: &str = "ann: I could not see the picture that you sent.";

async fn with_eyes() -> Rig {
    let rig = Rig::with_chats().await;
    rig.model.facts.lock().accepts = vec!["image/png".into(), "image/jpeg".into()];
    rig
}

async fn show(rig: &Rig, pictures: &[&'static str]) {
    let meta = json!({ "insula:chat": "ann", "insula:reply": { "tool": "send", "arguments": { "to": "ann" } } });
    let attachments = pictures.iter().map(|bytes| picture(bytes.as_bytes())).collect();
    rig.chat.push(NewEvent { meta: meta.as_object().cloned(), attachments, ..message("look") }).await;
    pass(MINUTE).await;
}

fn shown(asked: &Asked) -> Vec<String> {
    let mut shown: Vec<String> =
        asked.request.blobs.values().map(|bytes| String::from_utf8_lossy(bytes).into()).collect();
    shown.sort();
    shown
}

#[tokio::test(start_paused = true)]
async fn an_attachment_has_the_type_of_its_content() {
    let rig = Rig::start().await;
    for (claimed, bytes, found) in [
        ("image/png", &b"\xFF\xD8\xFF\xE0"[..], "image/jpeg"),
        ("text/plain", b"\x89PNG\r\n\x1A\n", "image/png"),
        ("application/octet-stream", b"GIF89a", "image/gif"),
        ("image/jpg", b"RIFF\0\0\0\0WEBPVP8 ", "image/webp"),
        ("image/jpeg", b"%PDF-1.7", "application/pdf"),
        ("text/plain", b"BMW sales", "text/plain"),
        ("image/png", b"<html><script>", "image/png"),
    ] {
        let content = AttachmentContent::Fresh(Blob { mime: claimed.into(), bytes: bytes.to_vec().into() });
        let attachments = vec![NewAttachment { content, ..picture(b"") }];
        let event = rig.event(rig.chat.push(NewEvent { attachments, ..message("look") }).await).await;
        assert_eq!(event.blobs[0].mime, found);
        assert_eq!(rig.core.attachment(&event.blobs[0].handle).await.unwrap().mime, found);
    }
}

#[tokio::test(start_paused = true)]
async fn a_picture_is_fitted_once_and_sent_under_its_new_type_and_stays_stored_as_it_came() {
    let rig = with_eyes().await;
    show(&rig, &["huge", "plain"]).await;
    rig.ask("ann", "and now?").await;

    let asked = rig.model.last();
    assert_eq!(shown(&asked), ["plain", "small"]);
    let blobs: Vec<_> = asked.request.records.iter().flat_map(|record| &record.blobs).collect();
    assert_eq!([&blobs[0].mime, &blobs[1].mime], ["image/jpeg", "image/png"]);
    assert_eq!(rig.core.attachment(&blobs[0].handle).await.unwrap().bytes, "huge");
    assert_eq!(rig.darkroom.times.load(Ordering::Relaxed), 2);
    assert_eq!(rig.sent().await, ["ann: ok", "ann: ok"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_cannot_be_read_is_named_to_the_model_and_to_its_sender() {
    let rig = with_eyes().await;
    show(&rig, &["cat", "torn", "dog"]).await;
    rig.ask("ann", "well?").await;

    assert_eq!(shown(&rig.model.last()), ["cat", "dog"]);
    assert_eq!(rig.model.last().mentions("is not shown: the file is damaged"), 1);
    assert!(rig.model.last().continues(&rig.model.request(0)));
    assert_eq!(rig.sent().await, [UNSEEN, "ann: ok", "ann: ok"]);
}

#[tokio::test(start_paused = true)]
async fn where_the_model_takes_none_the_sender_is_told_once_and_still_answered() {
    let rig = Rig::with_chats().await;
    rig.model.will([fails(500)]);
    show(&rig, &["cat", "dog"]).await;
    rig.ask("ann", "well?").await;

    assert_eq!(rig.sent().await, [UNSEEN, "ann: ok", "ann: ok"]);
    assert_eq!(rig.lapses().await, Vec::<String>::new());
}

#[tokio::test(start_paused = true)]
async fn one_that_the_provider_refuses_does_not_cost_the_others() {
    let rig = with_eyes().await;
    rig.model.otherwise(|asked| if shown(asked).contains(&"bad".into()) { fails(400) } else { says("ok") });
    show(&rig, &["old"]).await;
    show(&rig, &["cat", "bad", "dog"]).await;
    assert_eq!(shown(&rig.model.last()), ["cat", "dog", "old"]);
    assert_eq!(rig.sent().await.iter().filter(|sent| *sent == UNSEEN).count(), 1);

    let before = rig.model.count();
    rig.ask("ann", "well?").await;
    assert_eq!((rig.model.count(), shown(&rig.model.last()).len()), (before + 1, 3));
}

#[tokio::test(start_paused = true)]
async fn when_they_are_too_large_or_too_many_the_oldest_go_and_the_history_stays() {
    for status in [413, 400] {
        let rig = with_eyes().await;
        rig.model.otherwise(move |asked| if shown(asked).len() > 3 { fails(status) } else { says("ok") });
        rig.ask("ann", &format!("remember {}", filler(2000))).await;
        show(&rig, &["a", "b"]).await;
        show(&rig, &["c", "d"]).await;
        assert_eq!(shown(&rig.model.last()), ["c", "d"]);
        assert!(!rig.sent().await.contains(&UNSEEN.into()));

        show(&rig, &["e", "f", "g", "h", "i", "j"]).await;
        assert_eq!(shown(&rig.model.last()), ["h", "i", "j"]);
        assert!(rig.sent().await.contains(&UNSEEN.into()));
        assert_eq!(rig.model.last().mentions("remember"), 1);
        assert!(!rig.boundaries().await.contains(&Cause::Handoff));
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_too_large_without_its_pictures_too_brings_a_handoff() {
    let rig = with_eyes().await;
    rig.ask("ann", &format!("remember {}", filler(8000))).await;
    rig.model.otherwise(|asked| if asked.mentions("remember") > 0 { fails(413) } else { says("ok") });
    show(&rig, &["cat"]).await;

    assert_eq!(rig.boundaries().await.last(), Some(&Cause::Handoff));
    assert_eq!(shown(&rig.model.last()), ["cat"]);
    assert_eq!(rig.sent().await, ["ann: ok", "ann: ok"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_crashes_the_server_is_left_out_and_an_outage_costs_none() {
    let rig = with_eyes().await;
    rig.model.otherwise(|_| fails(500));
    show(&rig, &["cat"]).await;
    rig.model.otherwise(|asked| if shown(asked).contains(&"tiny".into()) { fails(500) } else { says("ok") });
    pass(5.0 * MINUTE).await;
    assert_eq!(shown(&rig.model.last()), ["cat"]);
    assert!(!rig.sent().await.contains(&UNSEEN.into()));

    show(&rig, &["tiny"]).await;
    pass(MINUTE).await;
    assert_eq!(shown(&rig.model.last()), ["cat"]);
    let sent = rig.sent().await;
    assert!(sent.contains(&UNSEEN.into()));
    assert_eq!(sent.iter().filter(|sent| *sent == "ann: ok").count(), 2);

    rig.model.otherwise(|asked| if shown(asked).is_empty() { says("blind") } else { fails(500) });
    show(&rig, &["dog"]).await;
    pass(MINUTE).await;
    assert!(rig.sent().await.contains(&"ann: blind".into()));
}

#[tokio::test(start_paused = true)]
async fn one_that_came_many_times_counts_each_time() {
    let rig = with_eyes().await;
    show(&rig, &["cat"; 15]).await;
    show(&rig, &["cat"; 15]).await;

    let request = rig.model.last().request;
    let counts = request.records.iter().map(|record| record.blobs.len()).filter(|count| *count > 0);
    assert_eq!(counts.collect::<Vec<_>>(), [5, 15]);
}
