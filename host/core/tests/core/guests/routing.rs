use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn each_key_has_a_session_and_a_persona_of_its_own() {
    let (rig, rooms) = Rig::with_rooms().await;
    for (who, text) in [("ann", "one"), (BOSS, "two"), ("ben", "three"), ("ann", "four")] {
        let cursor = rooms.hears(who, text).await;
        assert_eq!(rig.event(cursor).await.conversation, guest(who));
    }
    assert_eq!(rig.sent().await, ["ann: ok", "boss: ok", "ben: ok", "ann: ok"]);
    assert_eq!(
        rig.model.last().story(),
        ["frame: [1 new events]\n[rooms] one", "model: ok", "frame: [1 new events]\n[rooms] four"]
    );
    assert!(rig.model.last().continues(&rig.model.request(0)));
    assert_eq!(rig.model.request(2).request.system, rig.model.request(0).request.system);
    assert_eq!(rig.model.request(2).request.tools, rig.model.request(0).request.tools);
    assert_eq!(rig.core.awake_guests(), [guest("ann"), guest("ben")]);
    assert_eq!(rig.persona.of_guest(&guest("ann")).turns().len(), 2);
    assert_eq!(rig.persona.turns().len(), 1);
    let billed: Vec<_> = rig.ledger().await.into_iter().map(|row| row.conversation).collect();
    assert_eq!(billed, ["ann", BOSS, "ben", "ann"].map(guest));
}

#[test]
fn an_id_is_safe_in_a_url_and_gives_its_key_back() {
    for (key, id) in
        [("ann@x.example", "w:ann@x.example"), ("#a/b c", "w:~23a~2Fb~20c"), ("~41", "w:~7E41"), ("é", "w:~C3~A9")]
    {
        let made = ConversationId::of_guest("w", key);
        assert_eq!((made.as_str(), made.router_and_key()), (id, Some(("w", key.to_owned()))));
        assert_eq!(ConversationId::parse(id), Ok(made));
    }
    for bad in ["", "Main", "w:", ":k", "w:a b", "w:a:b", "w:a/../b", &format!("w:{}", "k".repeat(900))] {
        assert!(ConversationId::parse(bad).is_err(), "{bad}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_route_is_refused_and_never_falls_to_main() {
    let (rig, rooms) = Rig::with_rooms().await;
    let routed =
        |route| NewEvent { meta: json!({ "insula:conversation": route }).as_object().cloned(), ..message("x") };
    for route in
        [json!("ann"), json!(null), json!({ "key": "" }), json!({ "key": 7 }), json!({ "key": "k".repeat(257) })]
    {
        assert!(rooms.host().push(vec![message("fine"), routed(route)], Vec::new()).await.is_err());
    }
    let refusal = rig.persona.host().push(vec![routed(json!({ "key": "ann" }))], Vec::new()).await.unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::Denied);
    let sources = vec![message_from("ann", "a"), message_from("ben", "b")];
    assert!(rooms.host().push_candidate(Candidate { sources, ..candidate("c") }, Vec::new()).await.is_err());
    assert_eq!(rig.store.latest().await.unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn candidates_are_projected_for_each_conversation_apart() {
    let (rig, rooms) = Rig::with_rooms().await;
    rooms.on_project.returns(|candidates| {
        let text = candidates.iter().map(|candidate| candidate.value.as_str()).collect::<Vec<_>>().join("+");
        Ok(vec![Projection { candidates: (0..candidates.len()).collect(), event: message(&text) }])
    });
    for (who, text) in [("ann", "a1"), ("ben", "b1"), ("ann", "a2")] {
        rooms.propose(Candidate { sources: vec![message_from(who, text)], ..candidate(text) }).await;
    }
    pass(5.0).await;
    assert_eq!(rig.model.batches(), ["a1+a2", "b1"]);
}

#[tokio::test(start_paused = true)]
async fn another_plugin_under_the_id_inherits_no_conversation() {
    let (rig, rooms) = Rig::with_rooms().await;
    rooms.hears("ann", "canary").await;
    rig.core.unmount_world("rooms").await.unwrap();
    let other = Puppet::world();
    rig.core.mount_world(other.clone(), MountSpec::world("rooms", "other")).await.unwrap();
    let cursor = other.hears("ann", "hello").await;
    assert_eq!(rig.event(cursor).await.conversation.as_str(), "rooms.other:ann");
    assert_eq!(rig.model.last().mentions("canary"), 0);
}

#[tokio::test(start_paused = true)]
async fn linked_accounts_share_a_conversation_that_may_speak_in_both_rooms() {
    let (mut rig, rooms) = Rig::with_rooms().await;
    for who in ["ann", "ann-at-work", "ben"] {
        rooms.hears(who, "hello").await;
    }
    rig.core.link(guest("ann-at-work"), Some(guest("ann"))).await.unwrap();
    for (from, into) in [("ann", "ann-at-work"), ("ann", "nobody"), (BOSS, "ann")] {
        assert!(rig.core.link(guest(from), Some(guest(into))).await.is_err());
    }
    rig.restart().await;
    rig.model.will([reply().sends("ann", "a").sends("ann-at-work", "b").sends("ben", "c").calls("end_turn")]);
    let cursor = rooms.hears("ann-at-work", "me again").await;
    assert_eq!(rig.event(cursor).await.conversation, guest("ann"));
    assert_eq!(rig.sent().await[3..], ["ann: a", "ann-at-work: b"]);

    rig.core.link(guest("ann-at-work"), None).await.unwrap();
    let cursor = rooms.hears("ann-at-work", "apart").await;
    assert_eq!(rig.event(cursor).await.conversation, guest("ann-at-work"));
}

#[tokio::test(start_paused = true)]
async fn a_world_withdraws_and_promotes_its_events_in_a_conversation_that_sleeps() {
    let (rig, rooms) = Rig::with_rooms().await;
    let quiet = |text| NewEvent { trigger: Some(Trigger::Piggyback), ..message_from("ann", text) };
    let (first, second) = (rooms.push(quiet("deleted")).await, rooms.push(quiet("kept")).await);
    pass(5.0).await;
    assert!(rig.core.awake_guests().is_empty());
    assert!(rooms.host().withdraw(first).await.unwrap());
    assert!(rooms.host().promote(second, Trigger::Flush).await.unwrap());
    settle().await;
    assert_eq!(rig.model.batches(), ["kept"]);
}
