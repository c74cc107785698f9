use std::sync::Arc;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn an_idle_guest_leaves_memory_and_wakes_with_nothing_noticed() {
    let (rig, rooms) = Rig::with_rooms().await;
    rooms.hears("ann", "one").await;
    let first = Arc::downgrade(&rig.persona.of_guest(&guest("ann")));
    // As when the Persona lists its Memory, and has written to it.
    for persona in [rig.persona.clone(), rig.persona.of_guest(&guest("ann"))] {
        *persona.identity.lock() = "You are Ada, with one note.".into();
    }
    pass(4.0 * MINUTE).await;
    assert_eq!(rig.core.presence(&guest("ann")), Some(Activity::Idle));
    pass(2.0 * MINUTE).await;
    assert_eq!((rig.core.presence(&guest("ann")), first.upgrade().unwrap().on_stop.times()), (None, 1));
    rig.persona.guests.lock().clear();
    assert!(first.upgrade().is_none());
    let readings = rig.clock.readings();
    pass(HOUR).await;
    assert_eq!(rig.clock.readings(), readings);

    rooms.hears("ann", "two").await;
    assert!(rig.model.last().continues(&rig.model.request(0)));
    assert_eq!(rig.model.last().story().len(), 3);
    assert!(
        !rig.persona.of_guest(&guest("ann")).moments.lock().iter().any(|moment| matches!(moment, Moment::Opening(_)))
    );

    pass(HOUR).await;
    *rig.persona.identity.lock() = "You are Eve.".into();
    rooms.hears("ann", "three").await;
    assert_eq!(&*rig.model.last().request.system, "You are Eve.");
}

#[tokio::test(start_paused = true)]
async fn messages_that_wake_a_guest_are_batched_as_ever() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.persona.at_guest.does(|_, _| async {
        pass(0.3).await;
        Ok(())
    });
    for text in ["one", "two", "three"] {
        rooms.push(message_from("ann", text)).await;
        pass(0.2).await;
    }
    pass(5.0).await;
    assert_eq!(rig.model.batches(), ["one, two, three"]);
}

#[tokio::test(start_paused = true)]
async fn a_timer_wakes_its_guest_on_time_also_after_a_crash() {
    let (mut rig, rooms) = Rig::with_rooms().await;
    rig.persona.at_guest.returns(|guest| {
        guest.on_timer.returns(|timer| Ok(WakeUp { events: vec![note(&timer.id)], again: None }));
        Ok(())
    });
    rooms.hears("ann", "hello").await;
    let host = rig.persona.of_guest(&guest("ann")).host();
    for (id, hours) in [("first", 1), ("second", 3)] {
        host.set_timer(Timer { id: id.into(), at: host.now().unwrap() + hours * 3_600_000, payload: "0".into() })
            .await
            .unwrap();
    }
    pass(2.0 * HOUR).await;
    rig.crash().await;
    assert!(rig.core.awake_guests().is_empty());
    pass(2.0 * HOUR).await;
    assert_eq!(rig.model.batches(), ["hello", "first", "second"]);
    assert_eq!(rig.model.times()[1..], [3603.0, 10803.0]);
}

#[tokio::test(start_paused = true)]
async fn a_crowd_passes_through_a_few_places() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.configure(|settings| settings.guests.awake_at_once = 3).await;
    let (core, most) = (rig.core.clone(), Arc::new(parking_lot::Mutex::new(0)));
    let seen = most.clone();
    rig.model.otherwise(move |_| {
        let mut most = seen.lock();
        *most = core.awake_guests().len().max(*most);
        says("ok")
    });
    rooms
        .host()
        .push((0..60).map(|number| message_from(&format!("g{number}"), "hello")).collect(), Vec::new())
        .await
        .unwrap();
    pass(10.0).await;
    assert_eq!((rig.sent().await.len(), rig.model.count(), *most.lock()), (60, 60, 3));
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_turn_is_taken_up_after_a_sleep() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.model.otherwise(|_| fails(503));
    rooms.hears("ann", "hello").await;
    until(|| rig.core.awake_guests().is_empty()).await;
    rig.model.otherwise(|_| says("at last"));
    pass(16.0 * MINUTE).await;
    assert_eq!(rig.sent().await, [later("ann"), "ann: at last".into()]);
}

#[tokio::test(start_paused = true)]
async fn a_guest_whose_persona_does_not_start_is_told_and_gets_another() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.persona.at_guest.traps();
    rooms.hears("ann", "hello").await;
    assert_eq!(rig.sent().await, [later("ann")]);
    rig.persona.at_guest.returns(|_| Ok(()));
    pass(2.0 * MINUTE).await;
    assert_eq!(rig.sent().await, [later("ann"), "ann: ok".into()]);
}

#[tokio::test(start_paused = true)]
async fn a_guest_finishes_a_turn_with_the_old_persona_and_has_the_next_with_the_new() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.model.will([reply().waits(10.0).calls("end_turn")]);
    rooms.hears("ann", "one").await;
    let new = Puppet::persona();
    *new.identity.lock() = "You are Eve.".into();
    swap_persona(&rig.core, new, MountSpec::persona("other")).await.unwrap();
    rooms.hears("ann", "two").await;
    pass(10.0).await;
    assert_eq!(rig.persona.of_guest(&guest("ann")).outcomes(), [TurnOutcome::Completed]);
    assert_eq!(
        (rig.model.batches(), &*rig.model.last().request.system),
        (vec!["one".into(), "two".into()], "You are Eve.")
    );
}

#[tokio::test(start_paused = true)]
async fn an_idle_bot_sleeps_until_its_next_timer_and_wakes_with_nothing_noticed() {
    let (mut rig, rooms) = Rig::with_rooms().await;
    rig.mount_spy().await;
    rig.model.will([reply().calls_with("remind", r#"{"text": "tea"}"#).calls("end_turn")]);
    rooms.hears("ann", "hello").await;
    let due = rig.core.visit(&guest("ann")).await.unwrap().all_timers()[0].1.at;
    rig.model.will([reply().waits(5.0).says("ok")]);
    rooms.hears(BOSS, "one").await;
    assert_eq!((rig.core.idle_since(), rig.core.fall_asleep().await), (None, None));
    rig.persona.push(NewEvent { trigger: Some(Trigger::Piggyback), ..note("by the way") }).await;
    let began = tokio::time::Instant::now();
    rig.core.until_idle().await;
    assert!((300..305).contains(&began.elapsed().as_secs()));
    assert_eq!(rig.core.fall_asleep().await, Some(Slumber { wake_at: Some(due) }));

    rig.wake().await;
    pass(MINUTE).await;
    assert_eq!(
        (rig.model.count(), rig.disk.commits(), rig.persona.told(Moment::Opening(Opening::Restarted))),
        (2, 0, 0)
    );
    rooms.hears(BOSS, "two").await;
    assert!(rig.model.last().continues(&rig.model.request(1)));
    assert_eq!(rig.model.last().mentions("by the way"), 1);
    pass(10.0 * MINUTE).await;
    assert_eq!(rig.model.batches().last().unwrap(), "due: tea");
}

#[tokio::test(start_paused = true)]
async fn what_arrives_as_a_bot_falls_asleep_wakes_it_at_once() {
    let (mut rig, rooms) = Rig::with_rooms().await;
    rooms.on_stop.does(|host, ()| async move {
        host.push(vec![message_from("ann", "late")], Vec::new()).await.map(|_| Vec::new())
    });
    assert_eq!(rig.core.fall_asleep().await, Some(Slumber { wake_at: Some(rig.clock.now()) }));
    rig.wake().await;
    assert_eq!(rig.model.batches(), ["late"]);
}

#[tokio::test(start_paused = true)]
async fn a_guest_who_was_promised_an_answer_gets_it_once_the_key_is_mended() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.model.will([fails(401), fails(401)]);
    rooms.hears("ann", "hello").await;
    pass(HOUR).await;
    assert_eq!(rig.sent().await, [later("ann"), "ann: ok".into()]);

    rig.model.otherwise(|_| reply().declines());
    rooms.hears("ben", "never").await;
    let asked = rig.model.count();
    pass(HOUR).await;
    assert_eq!((rig.model.count(), rig.core.awake_guests().len()), (asked, 0));
}
