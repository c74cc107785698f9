//! Responses that end well and hold no answer.

use std::sync::Arc;

use insula_core::usage::Outcome;

use crate::support::*;

fn dislikes_poison(asked: &Asked) -> Reply {
    if asked.mentions("poison") > 0 { reply().declines() } else { says("ok") }
}

fn no_answers() -> [fn() -> Reply; 3] {
    [
        || says("Well,").declines(),
        || reply().emits(StreamEvent::Refusal("I will not.".into())),
        || reply().thinks("Hmm.").uses(meters(900, 100)).runs_out_of_tokens(),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_filter_a_refusal_and_a_cut_in_thinking_fail_the_turn_with_an_alarm_and_a_notice() {
    for (no_answer, cause) in no_answers().into_iter().zip(["content_filter", "I will not.", "output limit"]) {
        let rig = Rig::with_chats().await;
        rig.model.otherwise(move |_| no_answer());
        rig.ask("ann", "hello").await;
        assert_eq!(rig.persona.outcomes(), [TurnOutcome::Failed]);
        assert_eq!(rig.alarms().await, [AlarmKind::Provider, AlarmKind::Unanswered]);
        assert!(rig.status().await.last_error.unwrap().contains(cause));
        assert_eq!(rig.sent().await, [never("ann")]);
        assert_eq!(rig.ledger().await[0].outcome, Outcome::Incomplete);
    }
}

#[tokio::test(start_paused = true)]
async fn the_fallback_answers_in_their_place() {
    for no_answer in no_answers() {
        let (rig, second) = (Rig::with_chats().await, ScriptedModel::named("second"));
        rig.core.set_models(Models { fallback: Some(second as Arc<dyn Model>), ..only(&rig.model) }).await;
        rig.model.will([no_answer()]);
        rig.ask("ann", "hello").await;
        assert_eq!((rig.sent().await, rig.alarms().await), (vec!["ann: ok".into()], vec![AlarmKind::Provider]));
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_event_that_declines_is_left_out_wherever_it_stands_in_its_batch() {
    for place in 0..7 {
        let rig = Rig::start().await;
        rig.persona.at_delivery.returns(|_| Ok(vec![note("It is noon.")]));
        rig.hear("earlier talk").await;
        rig.model.otherwise(dislikes_poison);
        let texts: Vec<_> = (0..7).map(|n| if n == place { "poison".into() } else { format!("item {n}") }).collect();
        rig.chat.host().push(texts.iter().map(|text| message(text)).collect(), Vec::new()).await.unwrap();
        pass(5.0).await;
        assert!(rig.lapses().await[0].contains("left out of the session, since `first` declined"));
        rig.hear("later talk").await;
        let last = rig.model.last();
        for text in texts.iter().map(String::as_str).chain(["earlier talk", "later talk"]) {
            assert_eq!(last.mentions(text), usize::from(text != "poison"), "{text} in {:#?}", last.story());
        }
        assert!(rig.model.count() <= 14, "{} calls", rig.model.count());
    }
}

#[tokio::test(start_paused = true)]
async fn a_person_is_answered_though_a_poisonous_item_came_with_their_message() {
    let rig = Rig::with_chats().await;
    rig.model.otherwise(dislikes_poison);
    rig.chat.say("poison").await;
    rig.ask("ann", "hello").await;
    assert_eq!(rig.sent().await, ["ann: ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_poisonous_tool_result_does_not_mute_the_bot() {
    let rig = Rig::with_chats().await;
    rig.chat.offers(tool("read")).returns(|_| Ok(ToolOutput::text("poison")));
    rig.model.will([calls("read")]);
    rig.model.otherwise(dislikes_poison);
    rig.ask("ann", "read it").await;
    assert_eq!((rig.sent().await, rig.model.last().mentions("read it")), (vec!["ann: ok".into()], 1));
}

#[tokio::test(start_paused = true)]
async fn an_event_that_is_thought_about_without_end_costs_only_its_own_turn() {
    let rig = Rig::with_chats().await;
    rig.hear("earlier talk").await;
    rig.model.otherwise(|asked| match asked.mentions("riddle") {
        0 => says("ok"),
        _ => reply().thinks("Hmm.").runs_out_of_tokens(),
    });
    rig.ask("ann", "riddle").await;
    rig.ask("bob", "hello").await;
    assert_eq!(rig.sent().await, [never("ann"), "bob: ok".into()]);
    assert_eq!(rig.model.last().mentions("earlier talk"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_history_that_declines_goes_at_the_second_turn() {
    let rig = Rig::with_chats().await;
    rig.hear("poison").await;
    rig.model.otherwise(dislikes_poison);
    rig.ask("ann", "hello").await;
    rig.ask("bob", "hello").await;
    assert_eq!(rig.sent().await, [never("ann"), "bob: ok".into()]);
}

#[tokio::test(start_paused = true)]
async fn a_forks_text_that_is_cut_is_not_taken_as_whole() {
    let rig = Rig::start().await;
    rig.model.will([says("The summary so f").runs_out_of_tokens()]);
    let failure = rig.persona.host().fork(errand("summarise"), None).await.unwrap_err();
    assert!(failure.message.contains("output limit"));
}

#[tokio::test(start_paused = true)]
async fn whoever_was_turned_away_gets_no_text_that_a_later_feed_item_brings() {
    let rig = Rig::with_chats().await;
    rig.model.will([reply().thinks("Hmm.").runs_out_of_tokens(), says("The payroll build failed.")]);
    rig.ask("ann", "riddle").await;
    rig.hear("a feed item").await;
    assert_eq!((rig.sent().await, rig.model.count()), (vec![never("ann")], 2));
}

#[tokio::test(start_paused = true)]
async fn the_sender_of_a_declined_message_gets_a_notice_whatever_the_model_does_without_it() {
    for without in [says("Nobody addressed me."), calls("end_turn")] {
        let rig = Rig::with_chats().await;
        rig.model.will([reply().declines(), without]);
        rig.ask("ann", "poison").await;
        assert_eq!((rig.sent().await, rig.alarms().await), (vec![never("ann")], vec![AlarmKind::Unanswered]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_person_whose_message_is_set_aside_is_told_of_an_outage_meanwhile() {
    let rig = Rig::with_chats().await;
    rig.model.will([reply().declines()]);
    rig.model.otherwise(|_| fails(401));
    rig.chat.say("a feed item").await;
    rig.ask("ann", "hello").await;
    assert_eq!(rig.sent().await, [later("ann")]);
}

#[tokio::test(start_paused = true)]
async fn a_block_for_review_pauses_the_bot_and_is_not_got_round() {
    let mut rig = Rig::start().await;
    let spare = ScriptedModel::named("spare");
    let fallback: Arc<dyn Model> = spare.clone();
    rig.core.set_models(Models { fallback: Some(fallback), ..only(&rig.model) }).await;
    rig.model.will([reply().fails(ModelError::new(Failure::Blocked, "it sent files away"))]);
    rig.hear("first").await;
    rig.hear("second").await;
    pass(HOUR).await;
    assert_eq!((rig.model.count(), spare.count()), (1, 0));
    assert!(rig.alarms().await.contains(&AlarmKind::Provider));

    rig.restart().await;
    pass(MINUTE).await;
    assert_eq!(rig.model.count(), 1);
    rig.core.set_paused(false).await.unwrap();
    pass(MINUTE).await;
    assert_eq!((rig.model.last().mentions("first"), rig.model.last().mentions("second")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_spent_daily_quota_is_told_at_once_and_the_turn_is_taken_up_later() {
    let rig = Rig::start().await;
    rig.model.will([reply().fails(ModelError::new(Failure::Quota, "no more today"))]);
    rig.hear("hello").await;
    pass(20.0).await;
    assert_eq!((rig.model.count(), rig.alarms().await), (1, vec![AlarmKind::Provider]));
    pass(HOUR).await;
    assert_eq!((rig.model.count(), rig.alarms().await), (2, Vec::new()));
}
