use serde_json::json;

use crate::support::*;

fn file(text: &'static str) -> NewAttachment {
    let blob = Blob { mime: "text/plain".into(), bytes: text.as_bytes().into() };
    NewAttachment { content: AttachmentContent::Fresh(blob), name: None, fallback_text: "a file".into() }
}

#[tokio::test(start_paused = true)]
async fn history_attachments_timers_and_state_are_the_conversations_own() {
    let (rig, rooms) = Rig::with_rooms().await;
    let spy = rig.mount_spy().await;
    rig.persona.offers(tool("recall")).does(|host, call| async move {
        let known = String::from_utf8(host.get("last").await?.unwrap_or_default()).unwrap();
        host.write(vec![("last".into(), Some(argument(&call, "text").into()))]).await?;
        Ok(ToolOutput::text(format!("{known}; {}", pry(&host, &argument(&call, "handles")).await)))
    });
    let people = [(BOSS, "canary-boss-file"), ("ann", "canary-ann-file"), ("ben", "canary-ben-file")];
    let mut handles = String::new();
    for (who, bytes) in people {
        let (state, timer) =
            (json!({ "text": format!("canary-{who}-state") }), json!({ "text": format!("canary-{who}-timer") }));
        rig.model.will([reply()
            .calls_with("recall", &state.to_string())
            .calls_with("remind", &timer.to_string())
            .calls("end_turn")]);
        let cursor = rooms
            .push(NewEvent { attachments: vec![file(bytes)], ..message_from(who, &format!("canary-{who}-event")) })
            .await;
        pass(3.0).await;
        handles += &format!("{} ", rig.event(cursor).await.blobs[0].handle);
    }
    let arguments = json!({ "handles": handles }).to_string();
    for (who, _) in people {
        rig.model.will([reply().calls_with("recall", &arguments).calls_with("pry", &arguments)]);
        rooms.hears(who, "look").await;
        let results = rig.model.last().results();
        let [.., by_persona, by_world] = &results[..] else { panic!("{results:?}") };
        for (found, own) in [(by_persona, ["event", "file", "state"]), (by_world, ["event", "file", "timer"])] {
            assert!(own.iter().all(|what| found.contains(&format!("canary-{who}-{what}"))), "{found}");
        }
    }
    pass(HOUR).await;
    assert_eq!(rig.model.batches().iter().filter(|batch| batch.starts_with("due: ")).count(), 3);
    for asked in rig.model.requests() {
        let named = people.iter().filter(|(who, _)| asked.whole_text().contains(&format!("canary-{who}")));
        assert_eq!(named.count(), 1, "{:#?}", asked.story());
    }
    let overheard = format!("{:?} {:?} {:?}", spy.observed.lock(), spy.tapped.lock(), spy.notices.lock());
    assert!(overheard.contains("canary-boss") && !overheard.contains("canary-ann"), "{overheard}");
    assert!(!pry(&spy.host(), &handles).await.contains("canary-ann"));
}

#[tokio::test(start_paused = true)]
async fn a_world_that_serves_a_guest_cannot_read_main_from_outside_the_call() {
    let (rig, rooms) = Rig::with_rooms().await;
    let spy = rig.mount_spy().await;
    let unbound = spy.host();
    spy.offers(tool("sidestep")).does(move |_, _| {
        let unbound = unbound.clone();
        async move { Ok(ToolOutput::text(format!("found: {}", pry(&unbound, "").await))) }
    });
    rooms.hears(BOSS, "canary").await;
    rig.model.will([calls("sidestep")]);
    rooms.hears("ann", "hello").await;
    assert_eq!(rig.model.last().results(), ["result: found: "]);
    assert!(pry(&spy.host(), "").await.contains("canary"));
}

#[tokio::test(start_paused = true)]
async fn what_a_world_drains_pushes_asks_or_has_thought_in_a_call_stays_in_that_conversation() {
    let (rig, rooms) = Rig::with_rooms().await;
    let spy = rig.mount_spy().await;
    spy.send("canary", Trigger::Piggyback).await;
    spy.offers(tool("busy")).does(|host, call| async move {
        let drained = host.drain(DrainFilter::default(), Some(call.handle.id())).await?;
        host.push(vec![message("pushed")], Vec::new()).await?;
        host.think("consider", &[], None, Some(call.handle.id())).await?;
        let question = host.post_question(NewQuestion { text: "may I?".into(), ..NewQuestion::default() }).await?;
        Ok(ToolOutput::text(format!("{} {question}", drained.len())))
    });
    rig.model.will([calls("busy")]);
    rooms.hears("ann", "hello").await;
    pass(5.0).await;
    assert!(rig.model.last().results()[0].starts_with("result: 0 "));
    assert_eq!((rig.persona.at_thought.times(), rig.persona.of_guest(&guest("ann")).at_thought.times()), (0, 1));

    pass(HOUR).await;
    let question = rig.core.questions().pop().unwrap();
    assert_eq!((&question.conversation, rig.core.awake_guests().len()), (&guest("ann"), 0));
    rig.core.answer(&question.id, Some("you may")).await.unwrap();
    settle().await;
    assert_eq!((rig.model.last().mentions("you may"), rig.model.last().mentions("pushed")), (1, 1));
    assert!(rig.model.requests().iter().all(Asked::is_a_guests));
}

#[tokio::test(start_paused = true)]
async fn a_guest_gets_the_tools_of_their_own_world_and_of_those_that_the_operator_allows() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.chat.offers(tool("private"));
    rig.mount("elsewhere", Grants { keeps_rooms: true, ..Grants::default() }).await.offers(tool("other_send"));
    rig.model.will([calls("private")]);
    rooms.hears("ann", "hello").await;
    assert_eq!(rig.model.last().tools(), ["end_turn", "message_owner", "send"]);
    let named = ForkSpec { tools: Some(vec!["private".into()]), ..errand("try") };
    assert!(rig.persona.of_guest(&guest("ann")).host().fork(named, None).await.is_err());

    rig.core.set_guests("chat", Some(true)).await.unwrap();
    rig.core.set_guests("rooms", Some(false)).await.unwrap();
    rig.model.will([reply().waits(10.0).calls("private")]);
    rooms.hears("ann", "again").await;
    assert_eq!(rig.model.last().tools(), ["end_turn", "private", "message_owner"]);
    rig.core.set_guests("chat", None).await.unwrap();
    pass(20.0).await;
    assert_eq!(rig.model.last().last_line(), "failed: [not executed: this conversation may not use that tool]");
    assert!(rig.chat.ran.lock().is_empty());
    assert_eq!(rig.sent().await, ["ann: ok", "ann: ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_worlds_values_reach_a_guest_only_through_a_prompt_that_is_written_for_guests() {
    let (rig, rooms) = Rig::with_rooms().await;
    let values = || Some(vec![("people".into(), "canary".into()), ("account".into(), "ada".into())]);
    rig.chat.prompts("For the owner alone.", values());
    rig.mount_spy().await.prompts("{{id}} knows {{people | nobody}}.", values());
    rooms.prompts("You hear {{people}}.", values());
    let for_guests = Prompt { key: GUEST_PROMPT.into(), template: "You are {{account}}.".into(), ..Prompt::default() };
    rooms.redescribe(|description| description.prompts.push(for_guests));
    rooms.hears("ann", "hello").await;
    assert_eq!(&*rig.model.last().request.system, "You are Ada.\n\nYou are ada.\n\nspy knows nobody.");
}

#[tokio::test(start_paused = true)]
async fn main_speaks_into_a_room_whose_conversation_then_knows_that_and_no_more() {
    let (rig, rooms) = Rig::with_rooms().await;
    rig.model.will([reply().sends("ann", "dinner is at six").sends(BOSS, "told her").calls("end_turn")]);
    rooms.hears(BOSS, "canary: tell Ann").await;
    pass(HOUR).await;
    assert_eq!((rig.model.count(), rig.core.awake_guests().len()), (1, 0));
    rooms.hears("ann", "when?").await;
    assert_eq!(rig.model.batches()[1], "[said here from another of your conversations] ann: dinner is at six, when?");
    assert_eq!(rig.model.last().mentions("canary") + rig.model.last().mentions("told her"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_gate_a_fork_and_the_stream_belong_to_one_conversation() {
    let (rig, rooms) = Rig::with_rooms().await;
    let mut updates = rig.core.subscribe();
    rooms.hears("ann", "hello").await;
    assert!(!std::iter::from_fn(|| updates.try_recv().ok()).any(|update| matches!(update, Update::Output(_))));
    let anns = rig.persona.of_guest(&guest("ann")).host();
    anns.set_gate(gate("asleep")).await.unwrap();
    for who in ["ann", "ben", BOSS] {
        rooms.hears(who, who).await;
    }
    assert_eq!(rig.model.batches(), ["hello", "ben", "boss"]);

    rig.model.will([reply().hangs()]);
    let owners = rig.persona.host();
    tokio::spawn(async move { owners.fork(errand("think"), None).await });
    settle().await;
    assert!(!anns.cancel_fork("errand").unwrap());
    assert_eq!((anns.session("side").unwrap().running, rig.status().await.forks.len()), (0, 1));
}
