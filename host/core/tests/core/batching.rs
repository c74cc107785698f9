//! When the queue is due, and how much of it goes at once.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_burst_is_delivered_together_once_it_goes_quiet() {
    let rig = Rig::start().await;
    rig.chat.say("a").await;
    pass(2.0).await;
    rig.chat.say("b").await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["a, b"]);
    assert_eq!(rig.model.times(), [4.5]);
}

#[tokio::test(start_paused = true)]
async fn chatter_that_never_goes_quiet_is_delivered_at_the_maximum_age() {
    let rig = Rig::start().await;
    for _ in 0..10 {
        rig.chat.say("more").await;
        pass(2.0).await;
    }
    assert_eq!(rig.model.times(), [15.0]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_waits_for_the_minimum_age() {
    let rig = Rig::start().await;
    rig.configure(|settings| settings.batching.min_age_ms = 6000).await;
    rig.chat.say("a").await;
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [6.0]);
}

#[tokio::test(start_paused = true)]
async fn a_hundred_events_are_due_at_once() {
    let rig = Rig::start().await;
    for _ in 0..99 {
        rig.chat.say("more").await;
    }
    pass(1.0).await;
    rig.chat.say("the last").await;
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [1.0]);
}

#[tokio::test(start_paused = true)]
async fn candidates_count_toward_the_size_and_riders_and_deferred_events_do_not() {
    let rig = Rig::start().await;
    rig.configure(|settings| settings.batching.max_size = 2).await;
    rig.chat.say("counts").await;
    rig.chat.send("rides", Trigger::Piggyback).await;
    rig.chat.defer("later").await;
    rig.persona.push(NewEvent { trigger: Some(Trigger::Debounce), ..note("internal") }).await;
    pass(1.0).await;
    rig.chat.propose(candidate("counts too")).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [1.0]);
}

#[tokio::test(start_paused = true)]
async fn new_settings_apply_to_what_already_waits() {
    let rig = Rig::start().await;
    rig.chat.say("a").await;
    pass(1.0).await;
    rig.configure(|settings| settings.batching.quiet_gap_ms = 1500).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [1.5]);
}

#[tokio::test(start_paused = true)]
async fn an_internal_event_flushes_the_whole_queue() {
    let rig = Rig::start().await;
    rig.chat.say("outside").await;
    pass(1.0).await;
    rig.persona.push(note("inside")).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["inside, outside"]);
    assert_eq!(rig.model.times(), [1.0]);
}

#[tokio::test(start_paused = true)]
async fn a_rider_neither_wakes_the_bot_nor_moves_a_timer() {
    let rig = Rig::start().await;
    rig.chat.send("reconnecting", Trigger::Piggyback).await;
    pass(HOUR).await;
    assert!(rig.alarms().await.is_empty());
    rig.chat.say("hello").await;
    pass(2.0).await;
    rig.chat.send("connected", Trigger::Piggyback).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["reconnecting, hello, connected"]);
    assert_eq!(rig.model.times(), [3602.5]);
}

#[tokio::test(start_paused = true)]
async fn a_later_push_joins_a_due_batch_and_does_not_delay_it() {
    let rig = Rig::start().await;
    rig.model.will([reply().waits(4.0)]);
    rig.hear("a").await;
    rig.chat.say("b").await;
    pass(3.5).await;
    rig.chat.say("c").await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["a", "b, c"]);
    assert_eq!(rig.model.times(), [0.0, 4.0]);
}

#[tokio::test(start_paused = true)]
async fn a_backlog_too_large_for_the_context_arrives_whole_in_several_batches() {
    let rig = Rig::start().await;
    rig.model.holds(2000);
    let texts: Vec<String> = (0..60).map(|number| format!("{number}: {}", filler(100))).collect();
    rig.chat.host().push(texts.iter().map(|text| message(text)).collect(), Vec::new()).await.unwrap();
    pass(MINUTE).await;

    assert_eq!(rig.model.batches().join(", "), texts.join(", "));
    assert!(rig.model.requests().iter().all(|asked| asked.tokens() <= 2000));
}

#[tokio::test(start_paused = true)]
async fn one_event_too_large_for_the_context_is_cut_and_says_where_the_rest_is() {
    let rig = Rig::start().await;
    rig.model.holds(2000);
    let text = "长长的信a".repeat(5000);
    let cursor = rig.hear(&text).await;

    let asked = rig.model.last();
    assert!(asked.tokens() <= 2000);
    assert!(asked.mentions("长长的信a") > 100);
    assert_eq!(asked.mentions(&format!("event {cursor}")), 1);
    assert_eq!(rig.event(cursor).await.text, text);
}
