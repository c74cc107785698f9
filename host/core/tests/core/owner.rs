//! The bot's one task: when it wakes, and that nothing which it waits for holds up anything else.

use std::sync::Arc;
use std::time::Duration;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_bot_with_nothing_to_wait_for_never_wakes() {
    let rig = Rig::start().await;
    rig.hear("hello").await;
    pass(10.0 * MINUTE).await;

    let readings = rig.clock.readings();
    pass(30.0 * 24.0 * HOUR).await;
    assert_eq!(rig.clock.readings(), readings);

    rig.hear("still there?").await;
    assert_eq!(rig.model.count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_bot_takes_commands_while_the_store_does_not_answer() {
    let rig = Rig::start().await;
    rig.disk.die();
    let host = rig.chat.host();
    let pushing = tokio::spawn(async move { host.push(vec![message("stuck")], Vec::new()).await });
    settle().await;

    let commands = async {
        rig.core.set_tool_policies("chat", &[("*".into(), ToolPolicy::Deny)].into()).await.unwrap();
        rig.core.set_alarm(AlarmKind::Disk, Some("it is slow".into())).await;
    };
    tokio::time::timeout(Duration::from_millis(1), commands).await.unwrap();
    assert_eq!(rig.core.alarms()[0].message, "it is slow");
    assert!(!pushing.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_bot_shuts_down_for_one_who_keeps_it_between_batches() {
    let rig = Rig::start().await;
    let _between = rig.core.between_batches().await;
    let reports = tokio::time::timeout(Duration::from_millis(1), rig.core.shutdown()).await.unwrap();

    assert_eq!(reports, []);
    assert!(!rig.status().await.running);
}

#[tokio::test(start_paused = true)]
async fn one_who_gives_up_waiting_for_the_end_of_a_batch_holds_nothing_up() {
    let rig = Rig::start().await;
    rig.model.will([reply().waits(MINUTE).says("slowly")]);
    rig.hear("one").await;
    assert!(tokio::time::timeout(Duration::from_secs(1), rig.core.between_batches()).await.is_err());
    rig.hear("two").await;
    pass(2.0 * MINUTE).await;

    assert_eq!(rig.model.batches(), ["one", "two"]);
}

#[tokio::test(start_paused = true)]
async fn a_persona_that_asks_twice_in_one_hook_gets_one_handoff() {
    let rig = Rig::start().await;
    let host = rig.persona.host();
    assert_eq!([host.request_handoff().unwrap(), host.request_handoff().unwrap()], [true, false]);
    settle().await;

    assert_eq!(rig.boundaries().await, [Cause::Handoff]);
    assert!(host.request_handoff().unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_bot_that_has_shut_down_refuses_commands_and_lets_go_of_its_store() {
    let mut rig = Rig::start().await;
    rig.hear("hello").await;
    let (core, disk) = (rig.core.clone(), Arc::downgrade(&rig.disk));
    rig.restart().await;

    assert_eq!(core.set_paused(true).await.unwrap_err().message, "the bot is shutting down");
    assert!(!rig.core.is_paused());
    drop(core);
    assert_eq!(disk.strong_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_world_that_sets_many_timers_at_once_keeps_nobody_waiting_behind_them() {
    let rig = Rig::start().await;
    rig.disk.slow_down();
    let (host, at) = (rig.chat.host(), rig.core.now() + 3_600_000);
    let setting = tokio::spawn(async move {
        let timers = (0..1000).map(|id| host.set_timer(Timer { id: id.to_string(), at, payload: "null".into() }));
        futures::future::try_join_all(timers).await.unwrap()
    });
    settle().await;

    let before = rig.disk.commits();
    rig.persona.host().set_gate(gate("asleep")).await.unwrap();
    rig.core.set_paused(true).await.unwrap();
    assert!(rig.disk.commits() - before < 10, "they waited for {} commits", rig.disk.commits() - before);
    assert_eq!(setting.await.unwrap().len(), 1000);
}
