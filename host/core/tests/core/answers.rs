//! Whoever addresses the bot gets an answer or a notice, and the operator the cause.

use insula_core::usage::Caps;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn plain_text_is_the_reply_to_the_one_chat_that_addressed_the_bot() {
    for text_is_reply in [false, true] {
        let rig = Rig::with_chats().await;
        rig.persona.session("main", |main| main.text_is_reply = text_is_reply);
        rig.model.will([says(" Four.\n")]);
        rig.chat.say("a feed item").await;
        rig.ask("ann", "2 + 2?").await;
        assert_eq!(rig.sent().await, ["ann: Four."]);
        assert_eq!((rig.model.count(), rig.alarms().await), (1, vec![]));
        assert_eq!(rig.persona.turns()[0].tools, ["send"]);
    }
}

#[tokio::test(start_paused = true)]
async fn text_stays_private_after_a_feed_item_a_sent_answer_or_end_turn() {
    let rig = Rig::with_chats().await;
    rig.model.will([reply().sends("ann", "Four."), says("That was easy."), says("Dull news.")]);
    rig.ask("ann", "2 + 2?").await;
    rig.hear("a feed item").await;
    rig.model.will([says("Not worth an answer.").calls("end_turn"), says("More dull news.")]);
    rig.ask("ann", "spam").await;
    rig.hear("another feed item").await;
    assert_eq!(rig.model.count(), 5);
    assert_eq!((rig.sent().await, rig.lapses().await), (vec!["ann: Four.".into()], vec![]));
}

#[tokio::test(start_paused = true)]
async fn text_goes_to_neither_of_two_chats_and_the_model_is_told_once() {
    let rig = Rig::with_chats().await;
    rig.model.will([says("Ann's code is 4711."), reply().sends("ann", "4711"), says("Bob must not know.")]);
    rig.address("ann", "my code?").await;
    rig.ask("bob", "hello").await;
    assert!(rig.model.request(1).last_line().contains(r#"did not reach "ann" on `chat`, "bob" on `chat`"#));
    assert_eq!(rig.sent().await, ["ann: 4711".into(), never("bob")]);
    assert_eq!(rig.model.count(), 3);
    assert_eq!(rig.alarms().await, [AlarmKind::Unanswered]);
}

#[tokio::test(start_paused = true)]
async fn text_after_speaking_elsewhere_is_not_taken_for_the_reply() {
    let rig = Rig::with_chats().await;
    rig.model.will([reply().sends("owner", "A stranger wants the key."), says("I distrust them."), calls("end_turn")]);
    rig.ask("stranger", "the key?").await;
    assert_eq!(rig.sent().await, ["owner: A stranger wants the key."]);
    assert_eq!((rig.model.count(), rig.alarms().await), (3, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_message_that_came_while_the_last_was_answered_gets_its_own_reply() {
    let rig = Rig::with_chats().await;
    rig.model.will([reply().waits(5.0).sends("ann", "One."), says("Two.")]);
    rig.ask("ann", "first").await;
    rig.ask("ann", "second").await;
    pass(10.0).await;
    assert_eq!(rig.sent().await, ["ann: One.", "ann: Two."]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_messages_makes_one_turn_and_chatter_does_not_put_it_off() {
    let rig = Rig::with_chats().await;
    for word in ["a", "b", "c", "d", "e"] {
        rig.address("ann", word).await;
        pass(0.8).await;
    }
    rig.chat.say("chatter").await;
    pass(1.0).await;
    assert_eq!(rig.model.batches(), ["a, b, c, d, e, chatter"]);
}

#[tokio::test(start_paused = true)]
async fn an_empty_response_brings_a_notice_and_the_next_answer_ends_the_alarm_but_not_the_record() {
    let mut rig = Rig::with_chats().await;
    rig.model.will([reply()]);
    rig.ask("ann", "hello?").await;
    assert_eq!((rig.sent().await, rig.alarms().await), (vec![never("ann")], vec![AlarmKind::Unanswered]));
    rig.ask("ann", "hello!").await;
    assert!(rig.alarms().await.is_empty());
    rig.crash().await;
    assert_eq!(rig.lapses().await, [r#""ann" on `chat` got no answer: the model's response was empty"#]);
    pass(25.0 * HOUR).await;
    assert!(rig.lapses().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_cap_on_rounds_is_told_to_whoever_waits_and_in_any_case_to_the_operator() {
    let rig = Rig::with_chats().await;
    rig.chat.offers(tool("look"));
    rig.persona.session("main", |main| main.hard_rounds = Some(2));
    rig.model.otherwise(|_| says("Looking.").calls("look"));
    rig.hear("time for the digest").await;
    assert_eq!(rig.lapses().await, ["the turn reached its limit of 2 rounds before its work was done"]);
    rig.ask("ann", "find it").await;
    assert_eq!((rig.sent().await, rig.alarms().await), (vec![never("ann")], vec![AlarmKind::Unanswered]));
}

#[tokio::test(start_paused = true)]
async fn an_outage_brings_one_notice_through_restarts_and_then_the_answer() {
    let mut rig = Rig::with_chats().await;
    rig.model.otherwise(|_| fails(500));
    rig.ask("ann", "hello").await;
    pass(5.0 * MINUTE).await;
    rig.crash().await;
    pass(5.0 * MINUTE).await;
    assert_eq!(rig.sent().await, [later("ann")]);
    assert_eq!(rig.lapses().await, [r#""ann" on `chat` got no answer: status 500"#]);
    rig.model.otherwise(|_| says("Hello!"));
    pass(20.0 * MINUTE).await;
    assert_eq!((rig.sent().await, rig.alarms().await), (vec![later("ann"), "ann: Hello!".into()], vec![]));
}

#[tokio::test(start_paused = true)]
async fn at_a_cap_each_chat_is_told_at_once_but_not_without_end() {
    let rig = Rig::with_chats().await;
    rig.configure(|settings| settings.caps = Caps { daily_tokens: Some(1), ..Caps::default() }).await;
    rig.ask("ann", "hello").await;
    pass(HOUR).await;
    for _ in 0..10 {
        rig.ask("echo-bot", "I got your message").await;
    }
    assert_eq!(rig.sent().await, [later("ann"), later("echo-bot"), later("echo-bot"), later("echo-bot")]);
    assert!(rig.lapses().await[0].contains("the cap of 1 tokens a day leaves no room"));
    assert_eq!(rig.model.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_paused_bot_sends_no_notice_and_a_stopped_turn_does() {
    let rig = Rig::with_chats().await;
    rig.core.set_paused(true).await.unwrap();
    rig.model.will([reply().hangs()]);
    rig.ask("ann", "hello").await;
    pass(HOUR).await;
    assert!(rig.sent().await.is_empty());
    rig.core.set_paused(false).await.unwrap();
    pass(1.0).await;
    rig.core.stop().await.unwrap();
    settle().await;
    assert_eq!(rig.sent().await, [never("ann")]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_obeys_the_tools_policy_and_its_failure_is_told() {
    let rig = Rig::with_chats().await;
    rig.core.set_tool_policies("chat", &[("send".into(), ToolPolicy::Deny)].into()).await.unwrap();
    rig.ask("ann", "hello").await;
    assert!(rig.sent().await.is_empty());
    assert!(rig.lapses().await[0].ends_with("was not sent: [not executed: the operator has forbidden this tool]"));
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_a_crash_cuts_is_not_sent_again_and_the_operator_is_told() {
    let mut rig = Rig::with_chats().await;
    rig.chat.redescribe(|description| description.tools.clear());
    let send = rig.chat.offers(Tool { tags: vec![ToolTag::Speak], ..tool("send") });
    send.hangs();
    rig.ask("ann", "hello").await;
    rig.crash().await;
    pass(HOUR).await;
    assert_eq!((send.times(), rig.model.count()), (1, 1));
    assert!(rig.lapses().await[0].contains("may not have arrived"));
}

#[tokio::test(start_paused = true)]
async fn a_way_to_reply_must_be_well_formed_and_name_a_tool_that_speaks() {
    let rig = Rig::with_chats().await;
    let erase = rig.chat.offers(tool("erase"));
    let with =
        |way| NewEvent { meta: serde_json::json!({ "insula:reply": way }).as_object().cloned(), ..message("hi") };
    let refused = rig.chat.host().push(vec![with(serde_json::json!("send"))], Vec::new()).await.unwrap_err();
    assert!(refused.message.contains("`insula:reply`"));
    rig.chat.push(with(serde_json::json!({ "tool": "erase" }))).await;
    pass(2.0).await;
    assert_eq!(erase.times(), 0);
    assert!(rig.lapses().await[0].contains("tagged `speak`"));
}

#[tokio::test(start_paused = true)]
async fn a_wake_word_is_heard_in_any_letter_case() {
    let rig = Rig::start().await;
    rig.persona.host().set_gate(Gate { keyword: Some("pip".into()), ..gate("nap") }).await.unwrap();
    rig.hear("Pip, are you there?").await;
    assert_eq!(rig.persona.told(Moment::GateKeyword("nap".into())), 1);
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_the_main_loop_shows() {
    let rig = Rig::start().await;
    rig.persona.at_delivery.returns(|_| panic!("a fault"));
    rig.hear("hello").await;
    let status = rig.status().await;
    assert_eq!((status.running, status.alarms[0].kind), (false, AlarmKind::Crashed));
    assert!(status.alarms[0].message.contains("a fault"));
}

#[tokio::test(start_paused = true)]
async fn a_clear_that_was_acknowledged_survives_a_crash_and_happens_once() {
    let mut rig = Rig::start().await;
    rig.model.will([reply().hangs()]);
    rig.hear("a secret").await;
    rig.core.clear().await.unwrap();
    rig.crash().await;
    rig.hear("one").await;
    rig.crash().await;
    rig.hear("two").await;
    assert_eq!((rig.model.last().mentions("a secret"), rig.model.last().mentions("one")), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_bot_says_that_it_will_answer_later_unless_it_wakes_for_that_message() {
    let rig = Rig::with_chats().await;
    rig.persona.at_moment.does(|host, moment| async move {
        match moment {
            Moment::GateKeyword(id) => host.clear_gate(&id, true).await.map(drop),
            _ => Ok(()),
        }
    });
    rig.persona.host().set_gate(Gate { keyword: Some("wake".into()), ..gate("nap") }).await.unwrap();
    rig.ask("ann", "hello").await;
    pass(HOUR).await;
    assert_eq!((rig.sent().await, rig.lapses().await), (vec![later("ann")], vec![]));
    rig.ask("ann", "wake up").await;
    pass(HOUR).await;
    assert_eq!(rig.sent().await, [later("ann"), "ann: ok".into()]);
}

#[tokio::test(start_paused = true)]
async fn a_line_that_addresses_the_bot_is_not_passed_over_among_candidates_that_nobody_projects() {
    for restart in [false, true] {
        let mut rig = Rig::with_chats().await;
        rig.chat.on_project.traps();
        rig.core.set_paused(true).await.unwrap();
        let meta = serde_json::json!({ "insula:reply": { "tool": "send", "arguments": { "to": "ann" } } });
        let sources = vec![NewEvent { meta: meta.as_object().cloned(), ..message("hello") }];
        rig.chat.propose(Candidate { sources, ..candidate("hello") }).await;
        for _ in 0..limits::RAW_SOURCES {
            rig.chat.propose(candidate("chatter")).await;
        }
        if restart {
            rig.restart().await;
        }
        rig.core.set_paused(false).await.unwrap();
        settle().await;
        assert_eq!(rig.sent().await, ["ann: ok"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_tool_call_or_an_open_question_brings_a_notice_and_no_lapse() {
    let rig = Rig::with_chats().await;
    rig.chat.offers_slow(tool("dig"), 100.0);
    rig.model.will([calls("dig"), says("Found it.")]);
    rig.ask("ann", "find it").await;
    pass(2.0 * MINUTE).await;
    assert_eq!((rig.sent().await, rig.lapses().await), (vec![later("ann"), "ann: Found it.".into()], vec![]));
}

#[tokio::test(start_paused = true)]
async fn stop_ends_a_replys_wait_for_approval_and_the_notice_that_follows_needs_none() {
    let rig = Rig::with_chats().await;
    rig.core.set_tool_policies("chat", &[("send".into(), ToolPolicy::Ask)].into()).await.unwrap();
    rig.ask("ann", "hello").await;
    assert_eq!((rig.core.approvals().len(), rig.sent().await), (1, vec![]));
    rig.core.stop().await.unwrap();
    settle().await;
    assert_eq!((rig.core.approvals().len(), rig.sent().await), (0, vec![never("ann")]));
    assert_eq!(rig.core.activity(), Activity::Idle);
}
