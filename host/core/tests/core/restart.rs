//! What a restart or a crash keeps, repeats and lets go.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn an_acknowledged_event_outlives_a_crash_and_wakes_the_bot() {
    let mut rig = Rig::start().await;
    rig.chat.say("just in time").await;
    rig.chat.send("riding along", Trigger::Piggyback).await;
    rig.crash().await;
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["just in time, riding along"]);
    assert_eq!(rig.model.count(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_answered_message_is_not_answered_again() {
    let mut rig = Rig::start().await;
    rig.hear("old").await;
    rig.crash().await;
    rig.restart().await;
    pass(HOUR).await;
    assert_eq!(rig.model.count(), 1);

    rig.hear("new").await;
    assert_eq!(rig.model.last().mentions("old"), 1);
    assert!(rig.model.last().continues(&rig.model.request(0)));
    assert!(rig.boundaries().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_durable_internal_events_come_back() {
    let mut rig = Rig::start().await;
    rig.core.set_paused(true).await.unwrap();
    let passing = rig.persona.push(note("passing thought")).await;
    rig.persona.push(NewEvent { durable: true, ..note("reminder") }).await;
    rig.persona.push(NewEvent { operator_line: true, ..note("from the operator") }).await;
    rig.crash().await;
    rig.core.set_paused(false).await.unwrap();
    settle().await;

    assert_eq!(rig.model.batches(), ["reminder, from the operator"]);
    assert_eq!(rig.fate(passing).await, Delivery::PassedOver);
}

#[tokio::test(start_paused = true)]
async fn the_newest_two_hundred_unprojected_sources_are_delivered_as_they_are() {
    let mut rig = Rig::start().await;
    rig.core.set_paused(true).await.unwrap();
    let texts: Vec<String> = (1..=205).map(|number| format!("line {number}")).collect();
    for text in &texts {
        rig.chat.propose(candidate(text)).await;
    }
    rig.crash().await;
    rig.core.set_paused(false).await.unwrap();
    settle().await;

    assert_eq!(rig.model.batches(), [texts[5..].join(", ")]);
    assert_eq!(rig.persona.told(Moment::PassedOver(5)), 1);
    assert_eq!((rig.fate(5).await, rig.fate(6).await), (Delivery::PassedOver, Delivery::Delivered));
}

#[tokio::test(start_paused = true)]
async fn a_crash_during_delivery_delivers_the_event_once() {
    let mut rig = Rig::start().await;
    rig.persona.at_delivery.hangs();
    rig.hear("hello").await;
    rig.persona.at_delivery.returns(|_| Ok(Vec::new()));
    rig.crash().await;
    pass(HOUR).await;

    assert_eq!(rig.model.count(), 1);
    assert_eq!(rig.model.last().mentions("hello"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_turn_cut_off_by_a_crash_is_taken_up_without_a_new_event() {
    let mut rig = Rig::start().await;
    rig.model.will([reply().hangs()]);
    rig.hear("hello").await;
    rig.crash().await;
    pass(HOUR).await;

    assert_eq!(rig.model.count(), 2);
    assert_eq!(rig.model.last().story(), rig.model.request(0).story());
}

#[tokio::test(start_paused = true)]
async fn a_crash_among_calls_gives_each_a_true_result_and_runs_none_again() {
    let mut rig = Rig::start().await;
    rig.chat.offers(tool("look"));
    rig.chat.offers(tool("pay")).hangs();
    rig.model.will([says("paying").calls("look").calls("pay").calls("look")]);
    rig.hear("pay the bill").await;
    rig.crash().await;
    pass(HOUR).await;

    let results = rig.model.last().results();
    assert_eq!(results[0], "result: look done");
    assert!(results[1].contains("outcome unknown"), "{results:?}");
    assert!(results[2].contains("not executed"), "{results:?}");
    assert_eq!(rig.model.last().story()[1], "model: paying");
    assert_eq!(*rig.chat.ran.lock(), ["look", "pay"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_cut_off_by_a_crash_is_in_the_tool_log() {
    let mut rig = Rig::start().await;
    rig.persona.sessions.lock()[0].id = "parlour".into();
    rig.chat.offers(tool("pay")).hangs();
    rig.model.will([calls("pay")]);
    rig.hear("pay the bill").await;
    rig.crash().await;

    let log = rig.tool_log().await;
    let logged: Vec<_> = log.iter().map(|row| (row.session.as_str(), row.name.as_str(), row.outcome)).collect();
    assert_eq!(logged, [("parlour", "pay", ToolOutcome::Unknown)]);
}

#[tokio::test(start_paused = true)]
async fn events_drained_by_a_call_that_never_ended_come_back() {
    let mut rig = Rig::start().await;
    rig.chat.offers(tool("read")).does(|host, call| async move {
        host.drain(DrainFilter::default(), Some(call.handle.id())).await?;
        pass(MINUTE).await;
        Ok(ToolOutput::text("too late"))
    });
    rig.model.will([reply().waits(1.0).calls("read")]);
    rig.hear("first").await;
    rig.chat.say("leased").await;
    pass(2.0).await;
    rig.crash().await;

    assert_eq!(rig.model.batches(), ["first", "leased"]);
}

#[tokio::test(start_paused = true)]
async fn a_stopped_turn_stays_stopped_through_a_crash() {
    let mut rig = Rig::start().await;
    rig.chat.offers(tool("pay")).hangs();
    rig.model.will([calls("pay")]);
    rig.hear("pay the bill").await;
    rig.core.stop().await.unwrap();
    rig.crash().await;
    pass(HOUR).await;
    assert_eq!(rig.model.count(), 1);

    rig.hear("are you there?").await;
    assert_eq!(rig.model.count(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_persona_is_told_how_its_session_opens() {
    let mut rig = Rig::start().await;
    rig.restart().await;
    rig.core.clear().await.unwrap();
    settle().await;

    assert_eq!(*rig.persona.moments.lock(), [Opening::New, Opening::Restarted, Opening::Cleared].map(Moment::Opening));
}
