//! Timers and the wake-ups that they lead to.

use crate::support::*;

/// Each timer wakes the bot with its id.
async fn ringing() -> Rig {
    let rig = Rig::start().await;
    rig.persona.on_timer.returns(|timer| Ok(WakeUp { events: vec![note(&timer.id)], again: None }));
    rig
}

async fn set(rig: &Rig, owner: &Puppet, id: &str, in_seconds: Millis) {
    let timer = Timer { id: id.into(), at: rig.core.now() + in_seconds * 1000, payload: "{\"snooze\":1}".into() };
    owner.host().set_timer(timer).await.unwrap();
}

fn listed(owner: &Puppet) -> Vec<String> {
    owner.host().timers().unwrap().into_iter().map(|timer| timer.id).collect()
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_once_on_time_with_its_payload() {
    let mut rig = Rig::start().await;
    rig.persona.on_timer.returns(|timer| Ok(WakeUp { events: vec![note(&timer.payload)], again: None }));
    set(&rig, &rig.persona, "tea", 100).await;
    pass(HOUR).await;
    rig.crash().await;
    pass(HOUR).await;

    assert_eq!(rig.model.times(), [100.0]);
    assert_eq!(rig.model.batches(), ["{\"snooze\":1}"]);
    assert!(listed(&rig.persona).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_plugin_lists_cancels_and_clears_only_its_own_timers() {
    let rig = ringing().await;
    set(&rig, &rig.persona, "tea", 10).await;
    for (id, in_seconds) in [("late", 30), ("tea", 20), ("soon", 10)] {
        set(&rig, &rig.chat, id, in_seconds).await;
    }
    assert!(rig.chat.host().cancel_timer("tea").await.unwrap());
    assert!(!rig.chat.host().cancel_timer("tea").await.unwrap());
    assert_eq!(listed(&rig.chat), ["soon", "late"]);
    assert_eq!(rig.chat.host().clear_timers().await.unwrap(), 2);
    pass(HOUR).await;

    assert_eq!(rig.chat.on_timer.times(), 0);
    assert_eq!(rig.model.batches(), ["tea"]);
}

#[tokio::test(start_paused = true)]
async fn overdue_timers_fire_in_time_order_after_a_start() {
    let mut rig = ringing().await;
    for (id, in_seconds) in [("a", 30), ("b", 10), ("c", 20)] {
        set(&rig, &rig.persona, id, in_seconds).await;
    }
    rig.kill().await;
    pass(HOUR).await;
    rig.reopen().await;

    assert_eq!(rig.model.batches().join(", "), "b, c, a");
}

#[tokio::test(start_paused = true)]
async fn a_timer_in_the_past_does_not_fire_before_setting_it_has_returned() {
    let rig = ringing().await;
    set(&rig, &rig.persona, "overdue", -60).await;
    assert_eq!(rig.persona.on_timer.times(), 0);
    settle().await;
    assert_eq!(rig.model.batches(), ["overdue"]);
}

#[tokio::test(start_paused = true)]
async fn a_wake_up_outlives_a_crash_while_paused() {
    let mut rig = ringing().await;
    rig.core.set_paused(true).await.unwrap();
    set(&rig, &rig.persona, "tea", 10).await;
    pass(MINUTE).await;
    rig.crash().await;
    rig.core.set_paused(false).await.unwrap();
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["tea"]);
}

#[tokio::test(start_paused = true)]
async fn neither_a_trap_nor_a_crash_in_the_handler_loses_a_wake_up() {
    let mut rig = Rig::start().await;
    rig.persona.on_timer.traps();
    set(&rig, &rig.persona, "tea", 1).await;
    pass(HOUR).await;
    let trapped = rig.persona.on_timer.times();
    assert!((2..30).contains(&trapped), "{trapped} tries");

    rig.persona.on_timer.hangs();
    until(|| rig.persona.on_timer.times() > trapped).await;
    rig.kill().await;
    rig.persona.on_timer.returns(|timer| Ok(WakeUp { events: vec![note(&timer.id)], again: None }));
    rig.reopen().await;
    assert_eq!(rig.model.batches(), ["tea"]);
}

#[tokio::test(start_paused = true)]
async fn a_timer_can_ask_to_come_again() {
    let rig = Rig::start().await;
    rig.persona.on_timer.returns(|timer| Ok(WakeUp { events: vec![note("tick")], again: Some(timer.at + 60_000) }));
    set(&rig, &rig.persona, "clock", 60).await;
    pass(3.5 * MINUTE).await;

    assert_eq!(rig.model.times(), [60.0, 120.0, 180.0]);
}

#[tokio::test(start_paused = true)]
async fn a_timer_that_its_handler_sets_anew_stands() {
    let rig = Rig::start().await;
    rig.chat.on_timer.does(|host, timer| async move {
        let at = timer.at + 60_000;
        host.set_timer(Timer { at, ..timer }).await?;
        Ok(WakeUp::default())
    });
    set(&rig, &rig.chat, "poll", 60).await;
    pass(3.5 * MINUTE).await;

    assert_eq!(rig.chat.on_timer.times(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_timer_that_is_set_at_every_start_stays_one_timer() {
    let mut rig = Rig::start().await;
    let at = rig.core.now() + 60_000;
    rig.chat.on_start.does(move |host, ()| async move {
        host.set_timer(Timer { id: "poll".into(), at, payload: "null".into() }).await
    });
    for _ in 0..3 {
        rig.core.remount_world(rig.chat.clone(), MountSpec::world("chat", "puppet")).await.unwrap();
    }
    rig.restart().await;
    pass(HOUR).await;

    assert_eq!(rig.chat.on_timer.times(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_soon_after_the_machine_has_slept_past_it() {
    let rig = ringing().await;
    set(&rig, &rig.persona, "morning", 8 * 3600).await;
    settle().await;
    rig.clock.jump(9 * 3_600_000);
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["morning"]);
}

#[tokio::test(start_paused = true)]
async fn one_plugins_stuck_handler_delays_no_other() {
    let rig = ringing().await;
    rig.chat.on_timer.hangs();
    set(&rig, &rig.chat, "stuck", 1).await;
    set(&rig, &rig.persona, "tea", 2).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [2.0]);
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_has_returned_is_not_cancelled() {
    let rig = Rig::start().await;
    rig.chat.host().set_timer(Timer { id: "poll".into(), at: 0, payload: "null".into() }).await.unwrap();
    rig.chat.defer("view").await;
    rig.chat.propose(candidate("one")).await;
    pass(5.0).await;
    let calls = rig.chat.hook_calls.lock().clone();
    assert_eq!(futures::future::join_all(calls.iter().map(CallHandle::ended)).await, [Ending::Finished; 3]);
}
