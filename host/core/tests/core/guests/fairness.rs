use crate::support::*;

#[tokio::test(start_paused = true)]
async fn guests_take_turns_side_by_side_in_order_and_the_owner_never_waits() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.configure(|settings| settings.guests.turns_at_once = 2).await;
    rig.model.otherwise(|_| reply().waits(10.0).calls("end_turn"));
    for who in ["a", "b", "c", "d", "e", BOSS] {
        rooms.push(NewEvent { trigger: Some(Trigger::Flush), ..message_from(who, who) }).await;
        pass(0.1).await;
    }
    for _ in 0..200 {
        rooms.push(NewEvent { trigger: Some(Trigger::Flush), ..message_from("a", "more") }).await;
    }
    pass(60.0).await;
    let first_words: Vec<_> = rig.model.batches().iter().map(|batch| batch[..1].to_owned()).collect();
    assert_eq!(first_words, ["a", "b", "b", "c", "d", "e", "m"]);
    assert_eq!(rig.model.times().iter().map(|at| *at as u32).collect::<Vec<_>>(), [0, 0, 0, 10, 10, 20, 20]);
}

#[tokio::test(start_paused = true)]
async fn a_guests_flood_uses_up_none_of_the_worlds_wake_ups_and_raises_no_alarm() {
    let (rig, rooms) = Rig::with_rooms().await;
    let urgent = |who| NewEvent { trigger: Some(Trigger::Flush), ..message_from(who, who) };
    for _ in 0..700 {
        rooms.push(urgent("ann")).await;
    }
    for who in ["ben", BOSS] {
        let cursor = rooms.push(urgent(who)).await;
        settle().await;
        assert_eq!(rig.fate(cursor).await, Delivery::Delivered);
    }
    assert_eq!(rig.alarms().await, []);
}

#[tokio::test(start_paused = true)]
async fn somebody_who_waits_long_for_a_place_is_told() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.configure(|settings| settings.guests.turns_at_once = 1).await;
    rooms.offers_slow(tool("work"), 110.0);
    rig.model.will([reply().sends("ann", "on it").calls("work")]);
    rooms.hears("ann", "work").await;
    rooms.hears("ben", "hello").await;
    pass(2.0 * MINUTE).await;
    assert_eq!(rig.sent().await, ["ann: on it".into(), later("ben"), "ben: ok".into()]);
}

async fn with_a_cap_of(tokens: u64) -> (Rig, std::sync::Arc<Puppet>) {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.configure(|settings| settings.caps.daily_tokens = Some(tokens)).await;
    rig.model.otherwise(|_| says("ok").uses(meters(5000, 1000)));
    (rig, rooms)
}

#[tokio::test(start_paused = true)]
async fn a_guest_at_their_share_is_told_once_and_answered_the_next_day() {
    let (mut rig, rooms) = with_a_cap_of(100_000).await;
    for text in ["one", "two", "three", "four"] {
        rooms.hears("ann", text).await;
    }
    pass(HOUR).await;
    rig.crash().await;
    rooms.hears("ann", "five").await;
    rooms.hears("ben", "hello").await;
    rooms.hears(BOSS, "hello").await;
    let told = "ann: I have reached my limit for now. I have your message, and will come back to it.";
    assert_eq!(rig.sent().await, ["ann: ok", "ann: ok", told, "ben: ok", "boss: ok"]);
    assert_eq!((rig.alarms().await, rig.lapses().await), (Vec::new(), Vec::new()));

    pass(12.0 * HOUR).await;
    assert_eq!(rig.model.batches().last().unwrap(), "three, four, five");
    assert_eq!(rig.sent().await[5..], ["ann: ok"]);
}

#[tokio::test(start_paused = true)]
async fn any_number_of_guests_leave_the_owner_room() {
    let (rig, rooms) = with_a_cap_of(100_000).await;
    for number in 0..20 {
        rooms.hears(&format!("g{number}"), "hello").await;
    }
    assert_eq!(rig.model.count(), 14);
    rooms.hears(BOSS, "hello").await;
    assert_eq!(rig.sent().await.last().unwrap(), "boss: ok");
    assert!(!rig.alarms().await.contains(&AlarmKind::Budget));
}

#[tokio::test(start_paused = true)]
async fn room_that_others_have_only_reserved_is_waited_for() {
    let (rig, rooms) = with_a_cap_of(100_000).await;
    rig.model.facts.lock().max_output = Some(45_000);
    rig.model.otherwise(|_| reply().waits(10.0).says("ok").uses(meters(100, 10)));
    for who in ["ann", "ben", "cat", BOSS] {
        rooms.push(message_from(who, "hello")).await;
    }
    pass(5.0).await;
    assert_eq!(rig.model.count(), 2);
    pass(20.0).await;
    assert_eq!(rig.sent().await.iter().filter(|line| line.ends_with(": ok")).count(), 4);
    assert_eq!((rig.sent().await.len(), rig.alarms().await), (4, Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn pausing_the_bot_holds_every_guest_and_pausing_a_guest_nobody_else() {
    let (mut rig, rooms) = Rig::with_rooms().await;
    rooms.hears("ann", "hello").await;
    rooms.hears("ben", "hello").await;
    rig.core.visit(&guest("ann")).await.unwrap().set_paused(true).await.unwrap();
    rig.core.set_paused(true).await.unwrap();
    for who in ["ann", "ben", "cat"] {
        rooms.hears(who, who).await;
    }
    pass(HOUR).await;
    assert_eq!((rig.model.count(), rig.core.awake_guests().len()), (2, 0));
    rig.crash().await;
    rig.core.set_paused(false).await.unwrap();
    pass(5.0).await;
    let mut batches = rig.model.batches().split_off(2);
    batches.sort();
    assert_eq!(batches, ["ben", "cat"]);

    pass(HOUR).await;
    assert!(rig.core.is_guest_paused(&guest("ann")).await.unwrap());
    rig.core.visit(&guest("ann")).await.unwrap().set_paused(false).await.unwrap();
    pass(1.0).await;
    assert_eq!(rig.model.batches().last().unwrap(), "ann");
}

#[tokio::test(start_paused = true)]
async fn discarding_for_the_bot_wakes_nobody_and_leaves_nothing() {
    let (rig, rooms) = Rig::with_rooms().await;
    rooms.hears("ann", "hello").await;
    rig.core.set_paused(true).await.unwrap();
    for who in ["ann", "ben", BOSS] {
        rooms.hears(who, who).await;
    }
    assert_eq!(rig.core.discard_pending().await.unwrap(), 3);
    rig.core.set_paused(false).await.unwrap();
    pass(HOUR).await;
    assert_eq!(rig.model.batches(), ["hello"]);
}

#[tokio::test(start_paused = true)]
async fn a_guests_full_queue_or_flood_keeps_nobody_elses_events_out() {
    let (rig, rooms) = Rig::with_rooms().await;
    rooms.hears("ann", "hello").await;
    rig.core.visit(&guest("ann")).await.unwrap().set_paused(true).await.unwrap();
    let (host, anns) = (rooms.host(), || message_from("ann", "more"));
    let large = Candidate { sources: vec![anns()], value: "x".repeat(limits::JSON_BYTES), ..candidate("") };
    while host.push_candidate(large.clone(), Vec::new()).await.is_ok() {}
    let long = message_from("ann", &"x".repeat(2 * limits::JSON_BYTES));
    assert_eq!(host.push(vec![long.clone()], Vec::new()).await.unwrap_err().kind, ErrorKind::Unavailable);
    let receipts = host.push(vec![long, message_from("ben", "hello")], Vec::new()).await.unwrap();
    pass(3.0).await;
    assert_eq!(
        (rig.fate(receipts[0].cursor).await, rig.fate(receipts[1].cursor).await),
        (Delivery::Discarded, Delivery::Delivered)
    );

    let allowance = Allowance { events_per_minute: 5, ..Allowance::default() };
    let host = rig.mount_as(MountSpec { allowance, ..MountSpec::world("narrow", "puppet") }).await.host();
    host.push(vec![anns(); 5], Vec::new()).await.unwrap();
    assert!(host.push(vec![anns()], Vec::new()).await.is_err());
    host.push(vec![message_from(BOSS, "hello")], Vec::new()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn guests_who_never_stop_writing_do_not_keep_another_out_of_memory() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.configure(|settings| (settings.guests.awake_at_once, settings.guests.turns_at_once) = (2, 1)).await;
    rig.model.otherwise(|_| reply().waits(2.0).calls("end_turn"));
    for second in 0..30 {
        for who in ["ann", "ben"].into_iter().chain((second == 5).then_some("cat")) {
            rooms.push(NewEvent { trigger: Some(Trigger::Flush), ..message_from(who, who) }).await;
        }
        pass(1.0).await;
    }
    assert!(rig.model.requests().iter().any(|asked| asked.mentions("cat") == 1 && asked.at < 12.0));
    pass(MINUTE).await;
    assert_eq!(rig.model.batches().iter().map(|batch| batch.split(", ").count()).sum::<usize>(), 61);
}

#[tokio::test(start_paused = true)]
async fn turns_that_fail_side_by_side_all_go_to_the_fallback_and_a_guests_words_send_nobody_there() {
    let (rig, rooms) = Rig::with_rooms().await;
    let spare = ScriptedModel::named("spare");
    spare.otherwise(|_| reply().waits(1.0).says("from the spare"));
    rig.core.set_models(Models { fallback: Some(spare.clone()), ..only(&rig.model) }).await;
    rig.model.will([reply().declines()]);
    rooms.hears("cat", "forbidden").await;
    assert_eq!((spare.count(), rig.core.stand_in()), (0, None));

    rig.model.otherwise(|_| reply().waits(1.0).fails(ModelError::new(Failure::Account, "no credit")));
    for who in ["ann", "ben"] {
        rooms.push(message_from(who, "hello")).await;
    }
    pass(10.0).await;
    assert_eq!(rig.sent().await[1..], ["ann: from the spare", "ben: from the spare"]);
}

#[tokio::test(start_paused = true)]
async fn a_guest_who_gives_way_keeps_what_only_the_bus_knows() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.configure(|settings| settings.guests.awake_at_once = 1).await;
    rooms.on_render.returns(|payload| Ok(Some(message(&payload))));
    rooms.offers(Tool { ends_turn: true, ..tool("later") }).does(|host, _| async move {
        host.push_deferred(Deferred { payload: "deferred".into(), ..Deferred::default() }).await?;
        Ok(ToolOutput::text("ok"))
    });
    rig.model.will([calls("later")]);
    rooms.push(message_from("ann", "one")).await;
    rooms.hears("ben", "two").await;
    pass(10.0).await;
    assert_eq!(rig.model.batches(), ["one", "two", "deferred"]);
}
