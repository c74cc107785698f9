//! What a World can do with the items that it has queued.

use serde_json::json;

use crate::support::*;

/// The model calls `read` one second after "go", while "a" and "b" wait.
async fn read_while_two_wait(rig: &Rig) -> (Cursor, Cursor) {
    rig.model.will([reply().waits(1.0).calls("read")]);
    rig.hear("go").await;
    let cursors = (rig.chat.say("a").await, rig.chat.say("b").await);
    pass(MINUTE).await;
    cursors
}

fn projection(candidates: &[usize], text: &str) -> Projection {
    Projection { candidates: candidates.to_vec(), event: message(text) }
}

#[tokio::test(start_paused = true)]
async fn a_world_drains_only_its_own_matching_events_in_order() {
    let rig = Rig::start().await;
    let mail = rig.mount("mail", Grants::default()).await;
    let first = rig.chat.say("a").await;
    mail.say("letter").await;
    rig.chat.push(NewEvent::external("join", "someone joined")).await;
    rig.chat.say("b").await;

    let messages = DrainFilter { kinds: vec!["message".into()], ..DrainFilter::default() };
    let drained = rig.chat.host().drain(messages, None).await.unwrap();
    pass(MINUTE).await;

    assert_eq!(drained.iter().map(|event| event.text.as_str()).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(rig.fate(first).await, Delivery::Drained);
    assert_eq!(rig.model.batches(), ["letter, someone joined"]);
}

#[tokio::test(start_paused = true)]
async fn a_calls_result_settles_what_it_drained_and_is_followed_by_what_it_hands_back() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("read")).does(|host, call| async move {
        let events = host.drain(DrainFilter::default(), Some(call.handle.id())).await?;
        Ok(ToolOutput { hand_back: vec![events[1].cursor], ..ToolOutput::text("one more follows") })
    });
    let (kept, handed_back) = read_while_two_wait(&rig).await;

    let story = rig.model.request(1).story();
    assert_eq!(story[2..], ["result: one more follows", "frame: [1 new events]\n[chat] b"]);
    assert_eq!(rig.model.count(), 2);
    assert_eq!((rig.fate(kept).await, rig.fate(handed_back).await), (Delivery::Drained, Delivery::Delivered));
}

#[tokio::test(start_paused = true)]
async fn events_drained_by_a_call_that_traps_return_to_the_bus() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("read")).does(|host, call| async move {
        let events = host.drain(DrainFilter::default(), Some(call.handle.id())).await?;
        Err(Error::crashed(format!("it trapped holding {}", events.len())))
    });
    read_while_two_wait(&rig).await;

    assert_eq!(rig.model.last().mentions("holding 2"), 1);
    assert_eq!(rig.model.batches(), ["go", "a, b"]);
}

#[tokio::test(start_paused = true)]
async fn a_world_can_withdraw_its_own_event_while_it_waits() {
    let rig = Rig::start().await;
    let other = rig.mount("other", Grants::default()).await;
    let (typo, kept) = (rig.chat.say("typo").await, rig.chat.say("kept").await);
    assert!(rig.chat.host().withdraw(typo).await.unwrap());
    assert!(!other.host().withdraw(kept).await.unwrap());
    pass(MINUTE).await;

    assert!(!rig.chat.host().withdraw(kept).await.unwrap());
    assert_eq!(rig.model.batches(), ["kept"]);
    assert_eq!(rig.fate(typo).await, Delivery::Withdrawn);
    assert!(rig.chat.notices.lock().contains(&Notice::Delivered(vec![kept])));
}

#[tokio::test(start_paused = true)]
async fn a_world_can_make_its_own_event_more_urgent_and_never_less() {
    let rig = Rig::start().await;
    let other = rig.mount("other", Grants::default()).await;
    let rider = rig.chat.send("rider", Trigger::Piggyback).await;
    assert!(!other.host().promote(rider, Trigger::Flush).await.unwrap());
    pass(10.0).await;
    assert!(rig.chat.host().promote(rider, Trigger::Flush).await.unwrap());
    pass(10.0).await;
    let plain = rig.chat.say("plain").await;
    rig.chat.host().promote(plain, Trigger::Piggyback).await.unwrap();
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [10.0, 22.5]);
}

#[tokio::test(start_paused = true)]
async fn a_deferred_event_is_rendered_and_stored_only_at_delivery() {
    let rig = Rig::start().await;
    rig.chat.on_render.returns(|payload| Ok(Some(message(&format!("the {payload} now")))));
    rig.chat.defer("scene").await;
    pass(2.0).await;
    assert_eq!(rig.chat.on_render.times(), 0);
    pass(1.0).await;

    assert_eq!(rig.model.batches(), ["the scene now"]);
    assert_eq!(rig.fate(1).await, Delivery::Delivered);
}

#[tokio::test(start_paused = true)]
async fn a_render_that_is_empty_fails_or_is_late_is_dropped_unstored() {
    let rig = Rig::start().await;
    rig.chat.on_render.does(|_, payload| async move {
        pass(if payload == "late" { 3.5 } else { 2.5 }).await;
        match payload.as_str() {
            "none" => Ok(None),
            "blank" => Ok(Some(message(""))),
            "failing" => Err(Error::crashed("it trapped")),
            text => Ok(Some(message(text))),
        }
    });
    for payload in ["none", "blank", "failing", "late", "in time"] {
        rig.chat.defer(payload).await;
    }
    pass(MINUTE).await;
    rig.chat.defer("none").await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["in time"]);
    assert_eq!(rig.model.count(), 1);
    assert_eq!(rig.core.history().latest().await.unwrap(), 1);
}

#[tokio::test(start_paused = true)]
async fn candidates_are_projected_together_and_follow_the_plain_events() {
    let rig = Rig::start().await;
    rig.chat.on_project.returns(|all| {
        let both = format!("{} and {}", all[0].sources[0].text, all[2].value);
        Ok(vec![projection(&[1], "just b"), projection(&[2, 0], &both)])
    });
    for text in ["a", "b", "c"] {
        rig.chat.propose(candidate(text)).await;
    }
    assert!(rig.event(1).await.archive_only);
    rig.chat.say("plain").await;
    pass(MINUTE).await;

    assert_eq!(rig.chat.on_project.times(), 1);
    assert_eq!(rig.model.batches(), ["plain, a and c, just b"]);
    assert_eq!(rig.event(5).await.meta.unwrap()["sourceCursors"], json!([1, 3]));
    assert_eq!(rig.fate(1).await, Delivery::Projected);
}

#[tokio::test(start_paused = true)]
async fn each_projector_gets_only_its_own_candidates() {
    let rig = Rig::start().await;
    rig.chat.on_project.returns(|all| Ok(vec![projection(&[0], &format!("{} from {}", all.len(), all[0].value))]));
    rig.chat.propose(Candidate { projector: "gifts".into(), ..candidate("rose") }).await;
    rig.chat.propose(candidate("hi")).await;
    rig.chat.propose(candidate("ho")).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["1 from rose, 2 from hi"]);
}

#[tokio::test(start_paused = true)]
async fn a_projection_with_a_bad_claim_is_skipped_whole() {
    let rig = Rig::start().await;
    rig.chat.on_project.returns(|_| {
        let bad = [projection(&[], "none"), projection(&[1, 9], "out of range"), projection(&[0, 1], "claimed")];
        Ok([vec![projection(&[0], "first")], bad.to_vec(), vec![projection(&[1], "second")]].concat())
    });
    rig.chat.propose(candidate("a")).await;
    rig.chat.propose(candidate("b")).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["first, second"]);
}

#[tokio::test(start_paused = true)]
async fn sources_are_delivered_as_they_are_when_the_projector_traps() {
    let rig = Rig::start().await;
    rig.chat.on_project.traps();
    let texts: Vec<String> = (1..=203).map(|number| format!("line {number}")).collect();
    let sources = texts.iter().map(|text| message(text)).collect();
    rig.chat.propose(Candidate { sources, ..candidate("") }).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), [texts[3..].join(", ")]);
    assert_eq!(rig.persona.told(Moment::PassedOver(3)), 1);
}

#[tokio::test(start_paused = true)]
async fn a_successor_is_not_asked_about_what_its_predecessor_queued() {
    let rig = Rig::start().await;
    rig.chat.defer("scene").await;
    rig.chat.propose(candidate("raw")).await;
    let successor = Puppet::world();
    rig.core.remount_world(successor.clone(), MountSpec::world("chat", "puppet")).await.unwrap();
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["raw"]);
    assert_eq!((successor.on_render.times(), successor.on_project.times()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn hiding_a_world_leaves_what_it_had_queued() {
    let rig = Rig::start().await;
    rig.chat.on_render.returns(|payload| Ok(Some(message(&payload))));
    rig.chat.say("plain").await;
    rig.chat.defer("deferred").await;
    rig.core.set_visible("chat", false).await.unwrap();
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["plain, deferred"]);
}
