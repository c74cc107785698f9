//! A model that hangs or trickles, and a change of provider meanwhile.

use crate::support::*;

fn pieces(text: &str, seconds: usize) -> Reply {
    (0..seconds).fold(reply(), |reply, _| reply.waits(1.0).says(text))
}

#[tokio::test(start_paused = true)]
async fn a_hang_and_a_trickle_show_within_a_minute_and_for_as_long_as_they_last() {
    for slow in [reply().waits(300.0).says("ok"), pieces("x", 300)] {
        let rig = Rig::start().await;
        rig.model.will([slow]);
        rig.hear("hello").await;
        for _ in 0..5 {
            pass(59.0).await;
            assert_eq!(rig.alarms().await, [AlarmKind::Slow]);
        }
        pass(10.0).await;
        assert_eq!((rig.alarms().await, rig.persona.outcomes()), (vec![], vec![TurnOutcome::Completed]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_steady_answer_raises_no_alarm_and_outlasts_a_change_of_provider() {
    let (rig, second) = (Rig::start().await, ScriptedModel::named("second"));
    rig.model.will([pieces("some words ", 200)]);
    rig.hear("hello").await;
    pass(100.0).await;
    assert!(rig.alarms().await.is_empty());
    rig.core.set_models(only(&second)).await;
    pass(110.0).await;
    assert_eq!((second.count(), rig.persona.outcomes()), (0, vec![TurnOutcome::Completed]));
}

#[tokio::test(start_paused = true)]
async fn whoever_waits_is_told_and_endless_silence_is_given_up_on() {
    let rig = Rig::with_chats().await;
    rig.model.will([reply().hangs()]);
    rig.ask("ann", "hello").await;
    pass(2.0 * MINUTE).await;
    assert_eq!(rig.sent().await, [later("ann")]);
    pass(10.0 * MINUTE).await;
    assert_eq!(rig.sent().await, [later("ann"), "ann: ok".into()]);
}

#[tokio::test(start_paused = true)]
async fn another_provider_takes_over_at_once_from_a_hang_a_trickle_or_a_wait_for_a_retry() {
    let busy = ModelError {
        retry_after: Some(std::time::Duration::from_secs(100)),
        ..ModelError::new(Failure::Transient, "busy")
    };
    for stuck in [reply().hangs(), pieces("x", 300), reply().fails(busy)] {
        let (rig, second) = (Rig::with_chats().await, ScriptedModel::named("second"));
        rig.model.will([stuck]);
        rig.ask("ann", "hello").await;
        pass(5.0).await;
        rig.core.set_models(only(&second)).await;
        settle().await;
        assert_eq!((rig.sent().await, rig.alarms().await), (vec!["ann: ok".into()], vec![]));
        assert_eq!(second.last().mentions("x"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fork_that_hangs_moves_to_the_new_provider() {
    let (rig, second) = (Rig::start().await, ScriptedModel::named("second"));
    rig.model.will([reply().hangs()]);
    second.will([says("from the second")]);
    let host = rig.persona.host();
    let fork = tokio::spawn(async move { host.fork(errand("summarise"), None).await });
    pass(20.0).await;
    rig.core.set_models(only(&second)).await;
    settle().await;
    assert!(fork.is_finished());
    assert_eq!(fork.await.unwrap().unwrap(), "from the second");
}
