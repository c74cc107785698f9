//! Model calls that fail.

use std::sync::Arc;
use std::time::Duration;

use crate::support::*;

async fn add_fallback(rig: &Rig) -> Arc<ScriptedModel> {
    let spare = ScriptedModel::named("spare");
    let fallback: Arc<dyn Model> = spare.clone();
    rig.core.set_models(Models { fallback: Some(fallback), ..only(&rig.model) }).await;
    spare
}

#[tokio::test(start_paused = true)]
async fn a_transient_failure_is_retried_twice_in_a_row_and_takes_in_ready_events() {
    let rig = Rig::start().await;
    rig.model.otherwise(|_| fails(503));
    rig.hear("first").await;
    rig.hear("meanwhile").await;
    pass(20.0).await;

    assert_eq!(rig.model.times(), [0.0, 2.0, 12.0]);
    assert_eq!(rig.model.request(1).mentions("meanwhile"), 1);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Failed]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_has_four_retries_in_all() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("look"));
    rig.model.will((0..5).flat_map(|_| [fails(429), calls("look")]));
    rig.hear("go").await;
    pass(20.0).await;

    assert_eq!(rig.model.times(), [0.0, 2.0, 2.0, 4.0, 4.0, 6.0, 6.0, 8.0, 8.0]);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Failed]);
}

#[tokio::test(start_paused = true)]
async fn the_provider_can_say_when_to_retry() {
    let rig = Rig::start().await;
    let busy = ModelError { retry_after: Some(Duration::from_secs(7)), ..ModelError::new(Failure::Transient, "busy") };
    rig.model.will([reply().fails(busy)]);
    rig.hear("go").await;
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [0.0, 7.0]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_request_ends_the_turn_and_is_not_repeated() {
    let rig = Rig::start().await;
    rig.model.will([fails(400)]);
    rig.hear("go").await;
    pass(HOUR).await;

    assert_eq!(rig.model.count(), 1);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Failed]);
    assert_eq!(rig.status().await.last_error.as_deref(), Some("status 400"));
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_turn_backs_off_to_a_quarter_of_an_hour_and_is_answered_once() {
    let rig = Rig::start().await;
    rig.model.otherwise(|_| fails(ModelError::NOT_CONNECTED));
    rig.hear("hello").await;
    pass(3.0 * HOUR).await;
    let gaps: Vec<u64> = rig.model.times().windows(2).map(|pair| (pair[1] - pair[0]).round() as u64).collect();
    let between_turns: Vec<u64> = gaps.into_iter().filter(|gap| *gap > 10).collect();
    assert!(between_turns.is_sorted() && between_turns[0] < 900, "{between_turns:?}");
    assert_eq!(between_turns.last(), Some(&900));

    let failed = rig.model.count();
    rig.model.otherwise(|_| says("back"));
    pass(3.0 * HOUR).await;
    assert_eq!(rig.model.count(), failed + 1);
    assert_eq!(rig.model.last().mentions("hello"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stop_ends_the_retries_within_a_turn_and_after_it() {
    for (stop_after, attempts) in [(1.0, 1), (13.0, 3)] {
        let rig = Rig::start().await;
        rig.model.otherwise(|_| fails(503));
        rig.hear("hello").await;
        pass(stop_after).await;
        rig.core.stop().await.unwrap();
        pass(HOUR).await;

        assert_eq!(rig.model.count(), attempts);
    }
}

#[tokio::test(start_paused = true)]
async fn five_failures_in_a_row_raise_an_alarm_and_the_persona_hears_of_the_recovery() {
    let rig = Rig::start().await;
    rig.model.will((0..5).map(|_| fails(500)));
    rig.hear("hello").await;
    until(|| rig.model.count() == 4).await;
    assert!(rig.alarms().await.is_empty());
    until(|| rig.model.count() == 5).await;
    settle().await;
    assert_eq!(rig.alarms().await, [AlarmKind::Failures]);
    pass(HOUR).await;

    assert!(rig.alarms().await.is_empty());
    let moments = rig.persona.moments.lock().clone();
    let recoveries = moments.into_iter().filter_map(|moment| match moment {
        Moment::Recovered { failures, quiet_ms } => Some((failures, (quiet_ms + 500) / 1000)),
        _ => None,
    });
    assert_eq!(recoveries.collect::<Vec<_>>(), [(5, rig.model.last().at as u64)]);
}

#[tokio::test(start_paused = true)]
async fn failures_are_remembered_for_an_hour_and_through_a_restart() {
    let mut rig = Rig::start().await;
    rig.model.will([fails(500), fails(500)]);
    rig.hear("hello").await;
    pass(MINUTE).await;
    rig.crash().await;
    assert_eq!(rig.chat.host().recent_failures(120_000), 2);
    assert_eq!(rig.chat.host().recent_failures(1000), 0);

    pass(HOUR).await;
    assert_eq!(rig.chat.host().recent_failures(u64::MAX), 0);
}

#[tokio::test(start_paused = true)]
async fn events_wait_for_a_missing_provider() {
    let rig = Rig::start().await;
    rig.core.set_models(Models { primary: Err(Error::not_found("no provider is set")), fallback: None }).await;
    rig.hear("hello").await;
    pass(HOUR).await;
    assert!(rig.alarms().await.contains(&AlarmKind::Provider));

    rig.core.set_models(only(&rig.model)).await;
    settle().await;
    assert_eq!(rig.model.batches(), ["hello"]);
    assert!(!rig.alarms().await.contains(&AlarmKind::Provider));
}

#[tokio::test(start_paused = true)]
async fn a_wrong_key_is_reported_and_the_turn_is_answered_once_it_is_mended() {
    let rig = Rig::start().await;
    rig.model.will([fails(401)]);
    rig.hear("hello").await;
    pass(HOUR).await;
    assert_eq!(rig.alarms().await, [AlarmKind::Provider]);

    rig.core.set_models(only(&rig.model)).await;
    settle().await;
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Failed, TurnOutcome::Completed]);
    assert!(rig.alarms().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_refused_attachment_blocks_nothing() {
    let rig = Rig::start().await;
    rig.model.facts.lock().accepts = vec!["image/png".into()];
    rig.model.otherwise(|asked| if asked.request.blobs.is_empty() { says("ok") } else { fails(400) });
    rig.chat.push(NewEvent { attachments: vec![picture(b"corrupt")], ..message("look") }).await;
    pass(MINUTE).await;
    rig.hear("later").await;

    assert_eq!(rig.model.count(), 3);
    assert_eq!(rig.model.last().mentions("a cat"), 1);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Completed, TurnOutcome::Completed]);
    assert_eq!(rig.boundaries().await, [Cause::Refused]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_record_blocks_nothing_and_costs_no_other_history() {
    let rig = Rig::start().await;
    rig.model.otherwise(|asked| if asked.mentions("poison") == 0 { says("ok") } else { fails(400) });
    for text in ["earlier", "poison", "later"] {
        rig.hear(text).await;
    }
    assert_eq!(rig.persona.outcomes().last(), Some(&TurnOutcome::Completed));
    let before = rig.model.count();
    rig.hear("again").await;

    assert_eq!(rig.model.count(), before + 1);
    assert_eq!(["earlier", "poison", "later"].map(|text| rig.model.last().mentions(text)), [1, 0, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_refuses_everything_for_a_while_costs_no_history() {
    let rig = Rig::start().await;
    rig.hear("earlier").await;
    rig.model.otherwise(|_| fails(400));
    rig.hear("one").await;
    rig.hear("two").await;
    rig.model.otherwise(|_| says("ok"));
    rig.hear("three").await;

    assert_eq!(["earlier", "one", "two", "three"].map(|text| rig.model.last().mentions(text)), [1; 4]);
}

#[tokio::test(start_paused = true)]
async fn reasoning_that_has_gone_stale_is_dropped_and_the_request_repeated() {
    let rig = Rig::start().await;
    let stale = ModelError::new(Failure::StaleReasoning, "bad signature");
    rig.model.will([reply().thinks_sealed("musing").says("ok"), reply().fails(stale)]);
    rig.hear("one").await;
    rig.hear("two").await;

    assert_eq!(rig.model.requests().iter().map(|asked| asked.mentions("musing")).collect::<Vec<_>>(), [0, 1, 0]);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Completed, TurnOutcome::Completed]);
}

#[tokio::test(start_paused = true)]
async fn the_fallback_answers_when_retries_run_out_and_later_gives_way_again() {
    let rig = Rig::start().await;
    let spare = add_fallback(&rig).await;
    rig.model.will([fails(503), fails(503), fails(503)]);
    rig.hear("first").await;
    pass(MINUTE).await;
    rig.hear("soon after").await;
    pass(HOUR).await;
    rig.hear("much later").await;

    assert_eq!(spare.batches(), ["first", "soon after"]);
    assert_eq!((rig.model.count(), rig.model.last().mentions("much later")), (4, 1));
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Completed; 3]);
    assert_eq!(rig.ledger().await[3].model, "spare");
}

#[tokio::test(start_paused = true)]
async fn a_working_fallback_does_not_hide_the_primarys_wrong_key() {
    let rig = Rig::start().await;
    let spare = add_fallback(&rig).await;
    rig.model.otherwise(|_| fails(401));
    rig.hear("hello").await;

    assert_eq!(spare.batches(), ["hello"]);
    assert_eq!(rig.alarms().await, [AlarmKind::Provider]);
}
