//! What the status says of failed calls and of caps, and when it stops saying it.

use std::sync::Arc;

use insula_core::usage::Caps;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn an_idle_bot_says_when_it_tries_again_until_it_is_stopped() {
    let rig = Rig::start().await;
    rig.model.otherwise(|_| fails(503));
    rig.hear("hello").await;
    pass(20.0).await;
    let status = rig.status().await;
    assert_eq!((status.activity, rig.model.count()), (Activity::Idle, 3));

    pass((status.retry_at.unwrap() - rig.core.now()) as f64 / 1000.0 - 0.5).await;
    assert_eq!(rig.model.count(), 3);
    pass(1.0).await;
    assert_eq!(rig.model.count(), 4);

    pass(20.0).await;
    rig.core.stop().await.unwrap();
    settle().await;
    assert_eq!(rig.status().await.retry_at, None);
}

#[tokio::test(start_paused = true)]
async fn an_error_goes_with_its_provider_though_no_call_follows() {
    let rig = Rig::start().await;
    rig.model.will([fails(401)]);
    rig.hear("hello").await;
    rig.core.stop().await.unwrap();
    pass(MINUTE).await;
    let status = rig.status().await;
    assert_eq!(status.alarms[0].cure, Cure::Provider);
    assert_eq!(rig.ledger().await[0].error, Some(status.last_error.unwrap()));

    rig.core.set_models(only(&ScriptedModel::named("other"))).await;
    let status = rig.status().await;
    assert_eq!((status.alarms, status.last_error), (vec![], None));
}

#[tokio::test(start_paused = true)]
async fn a_passed_test_of_its_own_model_ends_the_error_and_the_turn_goes_on() {
    let rig = Rig::start().await;
    rig.model.will([fails(401)]);
    rig.hear("hello").await;
    rig.core.note_working(&(ScriptedModel::named("other") as Arc<dyn Model>)).await;
    pass(MINUTE).await;
    assert_eq!(rig.alarms().await, [AlarmKind::Provider]);

    rig.core.note_working(&(rig.model.clone() as Arc<dyn Model>)).await;
    settle().await;
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Failed, TurnOutcome::Completed]);
    assert!(rig.alarms().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_fallback_is_named_for_as_long_as_it_stands_in() {
    let rig = Rig::start().await;
    rig.core.set_models(Models { fallback: Some(ScriptedModel::named("spare")), ..only(&rig.model) }).await;
    assert_eq!(rig.status().await.stand_in, None);
    rig.model.will([fails(401)]);
    rig.hear("hello").await;
    assert_eq!(rig.status().await.stand_in.unwrap().model, "spare");
    pass(6.0 * MINUTE).await;
    assert_eq!(rig.status().await.stand_in, None);
}

#[tokio::test(start_paused = true)]
async fn a_cap_that_will_hold_the_bot_is_told_of_before_any_event() {
    let rig = Rig::start().await;
    rig.model.facts.lock().prices = Vec::new().into();
    let standing = async |caps: Caps| {
        rig.configure(|settings| settings.caps = caps).await;
        settle().await;
        rig.status().await.alarms.iter().map(|alarm| (alarm.kind, alarm.cure)).collect::<Vec<_>>()
    };
    let on_cost = Caps { daily_cost: Some(decimal("5")), ..Caps::default() };
    assert_eq!(standing(on_cost).await, [(AlarmKind::Budget, Cure::Price)]);
    let small = Caps { daily_tokens: Some(10), ..Caps::default() };
    assert_eq!(standing(small).await, [(AlarmKind::BudgetWarning, Cure::Caps)]);
    assert!(standing(Caps::default()).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_cap_says_how_much_of_its_use_is_the_estimate_for_a_stopped_call() {
    let mut rig = Rig::start().await;
    rig.model.facts.lock().prices = vec![flat_price("1000")].into();
    rig.configure(|settings| settings.caps.daily_cost = Some(decimal("100"))).await;
    rig.model.will([says("ok").uses(meters(900, 100)), says("half").hangs()]);
    rig.hear("one").await;
    assert!(rig.core.caps().await.unwrap()[0].estimated.abs() < 1e-9);
    rig.hear("two").await;
    rig.core.stop().await.unwrap();
    settle().await;
    assert_eq!(rig.ledger().await.iter().map(|row| row.stopped).collect::<Vec<_>>(), [false, true]);

    let cap = rig.core.caps().await.unwrap().remove(0);
    assert!(cap.estimated > 0.0 && (cap.used - cap.estimated - 1.0).abs() < 1e-9, "{cap:?}");
    rig.restart().await;
    assert!((rig.core.caps().await.unwrap()[0].estimated - cap.estimated).abs() < 1e-9);
}
