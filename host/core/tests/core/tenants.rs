//! What a mount's id, or a bot, leaves behind for whatever comes next.

use std::sync::Arc;

use crate::support::*;

async fn mount_as_chat(rig: &Rig, plugin: &str) -> Arc<Puppet> {
    rig.core.unmount_world("chat").await.unwrap();
    let world = Puppet::world();
    rig.core.mount_world(world.clone(), MountSpec::world("chat", plugin)).await.unwrap();
    world
}

async fn push_keyed(world: &Puppet, text: &str) -> Receipt {
    let event = NewEvent { dedupe_key: Some("1".into()), ..message(text) };
    world.host().push(vec![event], Vec::new()).await.unwrap()[0]
}

async fn own_history(world: &Puppet) -> Vec<String> {
    let events = world.host().history().unwrap().range(EventFilter::default(), 100).await.unwrap();
    events.into_iter().map(|event| event.text).collect()
}

#[tokio::test(start_paused = true)]
async fn another_plugin_under_an_id_has_neither_the_events_nor_the_dedupe_keys_of_the_last() {
    let rig = Rig::start().await;
    rig.core.set_paused(true).await.unwrap();
    let first = push_keyed(&rig.chat, "the first's").await.cursor;

    let second = mount_as_chat(&rig, "other").await;
    assert!(!push_keyed(&second, "the second's").await.duplicate);
    assert!(push_keyed(&second, "the second's again").await.duplicate);
    assert_eq!(own_history(&second).await, ["the second's"]);
    let host = second.host();
    assert!(host.history().unwrap().grep("first", EventFilter::default(), 5, 5).await.unwrap().is_empty());
    assert!(!host.withdraw(first).await.unwrap() && !host.promote(first, Trigger::Interrupt).await.unwrap());
    assert_eq!(host.drain(DrainFilter::default(), None).await.unwrap().len(), 1);
    assert_eq!(rig.fate(first).await, Delivery::Pending);

    let back = mount_as_chat(&rig, "puppet").await;
    assert_eq!(push_keyed(&back, "the first's again").await, Receipt { cursor: first, duplicate: true });
    assert_eq!(own_history(&back).await, ["the first's"]);
}

#[tokio::test(start_paused = true)]
async fn unmounting_a_world_that_failed_to_start_forgets_its_timers_questions_and_hiding() {
    let rig = Rig::start().await;
    rig.chat.host().set_timer(Timer { id: "t".into(), at: Millis::MAX, payload: "null".into() }).await.unwrap();
    rig.chat.host().post_question(NewQuestion { text: "Why?".into(), ..NewQuestion::default() }).await.unwrap();
    rig.core.set_visible("chat", false).await.unwrap();
    let broken = Puppet::world();
    broken.on_start.traps();
    rig.core.remount_world(broken, MountSpec::world("chat", "puppet")).await.unwrap_err();

    mount_as_chat(&rig, "puppet").await;
    assert!(rig.core.mount_status("chat").unwrap().visible);
    assert_eq!((rig.core.all_timers(), rig.core.questions()), (vec![], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_failed_persona_swap_keeps_what_was_forbidden_since_the_mount() {
    let rig = Rig::start().await;
    let write = rig.persona.offers(tool("write"));
    rig.core.set_tool_policies(PERSONA, &[("write".into(), ToolPolicy::Deny)].into()).await.unwrap();
    let broken = Puppet::persona();
    broken.on_start.traps();
    swap_persona(&rig.core, broken, MountSpec::persona("broken")).await.unwrap_err();
    rig.model.will([calls("write")]);
    rig.hear("go").await;
    assert_eq!((write.times(), rig.model.count()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_bot_that_is_opened_twice_in_one_run_repeats_no_id() {
    let mut rig = Rig::start().await;
    let mut ids = std::collections::HashSet::new();
    for _ in 0..2 {
        let question = NewQuestion { text: "Why?".into(), ..NewQuestion::default() };
        assert!(ids.insert(rig.chat.host().post_question(question).await.unwrap()));
        rig.hear("hello").await;
        assert!(ids.insert(rig.ledger().await.pop().unwrap().request.unwrap()));
        rig.restart_in_the_same_run().await;
    }
    assert_eq!(rig.core.questions().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_start_that_fails_leaves_nothing_running() {
    let rig = Rig::start().await;
    rig.chat.host().post_question(NewQuestion { text: "Why?".into(), ..NewQuestion::default() }).await.unwrap();
    rig.core.shutdown().await;
    rig.persona.on_start.traps();
    let disk = Disk::over(rig.store.clone());
    assert!(Core::open(rig.parts(&disk)).await.is_err());
    settle().await;
    assert_eq!(Arc::strong_count(&disk), 1);
}

#[tokio::test(start_paused = true)]
async fn state_that_could_not_be_stored_does_not_count() {
    let rig = Rig::start().await;
    let (world, allowance) = (Puppet::world(), Allowance { state_bytes: 1500, ..Allowance::default() });
    rig.core.mount_world(world.clone(), MountSpec { allowance, ..MountSpec::world("small", "puppet") }).await.unwrap();
    let write = async |key: &str| world.host().write(vec![(key.into(), Some(vec![0; 1000]))]).await;
    rig.disk.set_full(true);
    assert_eq!(write("a").await.unwrap_err().kind, ErrorKind::Unavailable);
    rig.disk.set_full(false);
    write("b").await.unwrap();
    assert_eq!(write("c").await.unwrap_err().kind, ErrorKind::Limit);
}
