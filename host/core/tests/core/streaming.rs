//! A response under way: taps, urgent events, broken streams and the operator's stop.

use std::sync::Arc;

use crate::support::*;

const SPEAKS: TapMode = TapMode::Acting { text: true, refusal: true, calls: true };

async fn tapped(mode: TapMode) -> (Rig, Arc<Puppet>) {
    let rig = Rig::start().await;
    rig.chat.offers(tool("wave"));
    let voice = rig.mount("voice", Grants { observe: true, ..Grants::default() }).await;
    voice.redescribe(|description| description.tap = mode);
    (rig, voice)
}

/// The response begins at once and ends after ten seconds. The urgent event comes after one.
async fn cut_in(rig: &Rig, beginning: Reply, trigger: Trigger) {
    rig.model.will([beginning.waits(10.0).says(" the end")]);
    rig.hear("tell a story").await;
    pass(1.0).await;
    rig.chat.send("urgent", trigger).await;
    pass(MINUTE).await;
}

#[tokio::test(start_paused = true)]
async fn a_preempt_throws_away_a_response_of_which_nothing_has_left() {
    let (rig, voice) = tapped(TapMode::Watching).await;
    cut_in(&rig, says("once").calls("wave"), Trigger::Preempt).await;

    assert_eq!(rig.model.times(), [0.0, 1.0]);
    assert_eq!(rig.model.last().mentions("once"), 0);
    assert!(rig.chat.ran.lock().is_empty());
    assert!(voice.tapped.lock().iter().any(|step| matches!(step, Output::Aborted(_))));
}

#[tokio::test(start_paused = true)]
async fn a_preempt_waits_once_text_has_been_spoken() {
    let (rig, _) = tapped(SPEAKS).await;
    cut_in(&rig, says("once"), Trigger::Preempt).await;

    assert_eq!(rig.model.times(), [0.0, 10.0]);
    assert_eq!(rig.model.last().story()[1], "model: once the end");
}

#[tokio::test(start_paused = true)]
async fn only_the_kinds_that_a_tap_declares_count_as_having_left() {
    let (rig, _) = tapped(TapMode::Acting { text: false, refusal: true, calls: true }).await;
    cut_in(&rig, reply().thinks("hm").says("once"), Trigger::Preempt).await;

    assert_eq!(rig.model.times(), [0.0, 1.0]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_cancels_the_response_and_keeps_what_was_said() {
    let (rig, _) = tapped(SPEAKS).await;
    cut_in(&rig, says("once"), Trigger::Interrupt).await;

    assert_eq!(rig.model.times(), [0.0, 1.0]);
    assert_eq!(rig.model.last().story()[1..], ["model: once", "frame: [1 new events]\n[chat] urgent"]);
}

#[tokio::test(start_paused = true)]
async fn a_tap_gets_the_stream_as_it_comes_and_needs_a_grant() {
    let (rig, voice) = tapped(TapMode::Watching).await;
    rig.chat.redescribe(|description| description.tap = TapMode::Watching);
    rig.model.will([says("one").waits(2.0).says("two")]);
    rig.hear("count").await;
    assert_eq!(*voice.tapped.lock(), [Output::Text("one".into())]);
    pass(MINUTE).await;

    assert_eq!(voice.tapped.lock()[1..], [Output::Text("two".into()), Output::RoundEnded]);
    assert!(rig.chat.tapped.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn with_an_acting_tap_a_closed_call_runs_at_once_but_not_past_a_barrier() {
    let (rig, _) = tapped(SPEAKS).await;
    rig.chat.offers(Tool { barrier: true, ..tool("look") });
    rig.model.will([calls("wave").calls("look").waits(1.0).calls("wave").waits(10.0)]);
    rig.hear("go").await;
    assert_eq!(*rig.chat.ran.lock(), ["wave", "look"]);
    pass(MINUTE).await;

    assert_eq!(*rig.chat.ran.lock(), ["wave", "look"]);
    assert!(rig.model.last().results()[2].contains("not executed"));
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_breaks_after_acting_keeps_its_output_and_real_results() {
    let (rig, _) = tapped(SPEAKS).await;
    rig.model.will([says("hello").calls("wave").waits(1.0).begins_call("wave", "{").breaks()]);
    rig.hear("go").await;
    pass(MINUTE).await;

    let story = rig.model.request(1).story();
    assert_eq!(story[1..5], ["model: hello", "call: wave", "call: wave", "result: wave done"]);
    assert!(story[5].contains("not executed"), "{story:?}");
    assert_eq!(*rig.chat.ran.lock(), ["wave"]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_breaks_before_anything_has_left_is_simply_tried_again() {
    let (rig, _) = tapped(TapMode::Watching).await;
    rig.model.will([says("hello").calls("wave").waits(1.0).breaks()]);
    rig.hear("go").await;
    pass(MINUTE).await;

    assert_eq!(rig.model.request(1).story(), rig.model.request(0).story());
    assert!(rig.chat.ran.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_stop_keeps_the_text_so_far_and_does_not_pause_the_bot() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("wave"));
    rig.model.will([says("so far").calls("wave").hangs()]);
    rig.hear("go").await;
    rig.core.stop().await.unwrap();
    pass(HOUR).await;
    assert_eq!(rig.model.count(), 1);
    rig.hear("again").await;

    assert_eq!(rig.model.last().story()[1], "model: so far");
    assert!(rig.chat.ran.lock().is_empty());
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Stopped, TurnOutcome::Completed]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_during_a_call_starts_no_further_one() {
    let rig = Rig::start().await;
    rig.chat.offers_slow(tool("pay"), 5.0);
    rig.model.will([calls("pay").calls("pay")]);
    rig.hear("go").await;
    rig.core.stop().await.unwrap();
    pass(HOUR).await;

    assert_eq!(*rig.chat.ran.lock(), ["pay"]);
    assert_eq!(rig.model.count(), 1);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Stopped]);
}
