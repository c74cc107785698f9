use crate::support::*;

#[tokio::test(start_paused = true)]
async fn forgetting_ends_a_turn_and_leaves_only_the_cost() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.mount_spy().await;
    rooms.hears("ben", "hello").await;
    rig.model.will([
        reply().calls_with("remind", r#"{"text": "canary"}"#).uses(meters(70, 7)),
        says(""),
        reply().hangs(),
        reply().hangs(),
    ]);
    rooms.hears("ann", "canary").await;
    rooms.hears("ann", "canary again").await;
    let host = rig.persona.of_guest(&guest("ann")).host();
    host.post_question(NewQuestion { text: "canary?".into(), ..NewQuestion::default() }).await.unwrap();
    let fork = tokio::spawn(async move { host.fork(errand("canary"), None).await });
    rig.core.link(guest("ben"), Some(guest("ann"))).await.unwrap();
    assert_eq!(rig.status().await.lapses.len(), 1);

    drop(rig.core.forget(&guest("ann")).await.unwrap());
    assert!(fork.await.unwrap().is_err());
    let (status, ledger) = (rig.status().await, rig.ledger().await);
    assert_eq!((status.lapses.len(), status.alarms.len(), status.questions.len(), status.forks.len()), (0, 0, 0, 0));
    assert!(rig.core.links().is_empty());
    assert_eq!(ledger.iter().map(|row| row.erased).collect::<Vec<_>>(), [false, true, true, true, true]);
    assert_eq!(ledger[1].meters, meters(70, 7));
    for key in rig.store.keys(ConversationId::MAIN, CORE.into(), String::new()).await.unwrap() {
        let value = rig.store.get(ConversationId::MAIN, CORE.into(), key.clone()).await.unwrap().unwrap();
        let value = String::from_utf8(value).unwrap();
        assert!(!value.contains("canary") && !value.contains(":ann"), "{key}: {value}");
    }

    pass(HOUR).await;
    rooms.hears("ann", "who am I?").await;
    assert_eq!(rig.model.last().story(), ["frame: [1 new events]\n[rooms] who am I?"]);
    assert_eq!(rig.model.count(), 6);
}

#[tokio::test(start_paused = true)]
async fn somebody_who_writes_while_their_files_are_deleted_is_answered_afterwards() {
    let (rig, rooms) = Rig::with_rooms().await;
    rooms.hears("ann", "canary").await;
    let deleting = rig.core.forget(&guest("ann")).await.unwrap();
    rooms.hears("ann", "anew").await;
    assert_eq!(rig.model.count(), 1);
    drop(deleting);
    pass(3.0).await;
    assert_eq!(rig.model.last().story(), ["frame: [1 new events]\n[rooms] anew"]);

    assert_eq!(rig.core.forget(&ConversationId::MAIN).await.err().unwrap().kind, ErrorKind::Invalid);
    assert_eq!(rig.core.forget(&guest("nobody")).await.err().unwrap().kind, ErrorKind::NotFound);
}

#[tokio::test(start_paused = true)]
async fn forgetting_that_a_full_disk_has_refused_leaves_nothing_the_second_time() {
    let (mut rig, rooms) = Rig::with_rooms().await;
    rooms.hears("ann", "hello").await;
    let question = NewQuestion { text: "canary?".into(), ..NewQuestion::default() };
    rig.persona.of_guest(&guest("ann")).host().post_question(question).await.unwrap();
    rig.disk.set_full(true);
    assert!(rig.core.forget(&guest("ann")).await.is_err());
    rig.disk.set_full(false);
    drop(rig.core.forget(&guest("ann")).await.unwrap());
    rig.restart().await;
    assert_eq!(rig.core.questions(), []);
}
