//! Keeping a session within the model's window.

use serde_json::{Value, json};

use crate::support::*;

fn summary(text: &str) -> Option<Tail> {
    Some(Tail { records: vec![Record::message(Role::User, text)], trim: false })
}

fn largest_request(rig: &Rig) -> u64 {
    rig.model.requests().iter().map(Asked::tokens).max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn the_personas_tail_replaces_the_session_under_a_fresh_prefix() {
    let mut rig = Rig::start().await;
    rig.hear("long ago").await;
    rig.persona.at_handoff.returns(|request| {
        let remembered = request.snapshot.iter().any(|record| record.text().contains("long ago"));
        let records = vec![
            Record::message(Role::System, "smuggled"),
            Record::message(Role::User, format!("remembered: {remembered}")),
            Record::call("dangling", "look", "{}"),
        ];
        Ok(Some(Tail { records, trim: false }))
    });
    *rig.persona.identity.lock() = "You are older.".into();
    rig.core.request_handoff().await;
    settle().await;
    assert_eq!(rig.core.prefix()[0].text, "You are older.");
    assert!(rig.chat.notices.lock().contains(&Notice::HandoffEnded));
    rig.crash().await;
    rig.hear("hello").await;

    let asked = rig.model.last();
    assert_eq!(asked.story()[..2], ["user: remembered: true", "call: look"]);
    assert_eq!((asked.mentions("long ago"), rig.model.count()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn handoffs_come_one_at_a_time_and_hold_delivery() {
    let rig = Rig::start().await;
    rig.persona.at_handoff.does(|_, _| async {
        pass(5.0).await;
        Ok(summary("so far"))
    });
    assert!(rig.core.request_handoff().await);
    settle().await;
    assert!(!rig.core.request_handoff().await);
    rig.hear("meanwhile").await;
    pass(MINUTE).await;

    assert_eq!(rig.persona.at_handoff.times(), 1);
    assert_eq!(rig.model.times(), [5.0]);
    assert_eq!(rig.model.last().story(), ["user: so far", "frame: [1 new events]\n[chat] meanwhile"]);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_asks_for_a_handoff_is_answered_before_it_happens() {
    let rig = Rig::start().await;
    rig.persona.offers(tool("condense")).does(|host, _| async move {
        let accepted = host.request_handoff()?;
        Ok(ToolOutput::text(accepted.to_string()))
    });
    rig.model.will([calls("condense")]);
    rig.hear("go").await;

    assert_eq!(rig.model.last().last_line(), "result: true");
    assert_eq!(rig.boundaries().await, [Cause::Handoff]);
}

#[tokio::test(start_paused = true)]
async fn a_crash_during_a_handoff_leaves_the_old_session_whole() {
    let mut rig = Rig::start().await;
    rig.hear("before").await;
    rig.persona.at_handoff.hangs();
    rig.core.request_handoff().await;
    settle().await;
    rig.crash().await;
    rig.hear("after").await;

    assert!(rig.model.request(1).continues(&rig.model.request(0)));
}

#[tokio::test(start_paused = true)]
async fn events_that_the_model_has_not_seen_outlive_any_tail() {
    let rig = Rig::start().await;
    rig.model.holds(1000);
    rig.persona.at_handoff.returns(|_| Ok(summary("so far")));
    rig.model.will([says(&filler(750))]);
    rig.hear("old").await;
    let fresh = filler(300);
    rig.hear(&fresh).await;

    assert_eq!(rig.model.last().story(), ["user: so far".to_owned(), format!("frame: [1 new events]\n[chat] {fresh}")]);
}

#[tokio::test(start_paused = true)]
async fn a_tail_that_is_too_large_is_cut_to_fit() {
    let rig = Rig::start().await;
    rig.model.holds(1000);
    rig.persona.at_handoff.returns(|_| Ok(summary(&format!("in brief: {}", filler(5000)))));
    rig.core.request_handoff().await;
    settle().await;
    rig.hear("hello").await;

    assert!(largest_request(&rig) <= 1000);
    assert_eq!((rig.model.last().mentions("in brief"), rig.persona.at_handoff.times()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn cores_own_tail_folds_old_long_results_before_it_drops_anything() {
    let rig = Rig::start().await;
    rig.model.holds(4000);
    rig.persona.at_handoff.traps();
    rig.chat.offers(tool("read")).returns(|_| Ok(ToolOutput::text(filler(3000))));
    rig.model.will([calls("read"), says("first answer"), says("second answer")]);
    rig.hear("first question").await;
    rig.hear("second question").await;
    rig.core.request_handoff().await;
    settle().await;
    rig.hear("third question").await;

    let asked = rig.model.last();
    assert_eq!((asked.mentions("question"), asked.mentions("answer")), (3, 2));
    assert!(asked.tokens() < 2000);
    assert!(asked.results()[0].contains("cut"));
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_runs_out_of_room_hands_off_between_rounds_and_keeps_arguments_valid() {
    let rig = Rig::start().await;
    rig.model.holds(1000);
    rig.chat.offers(tool("write"));
    let arguments = json!({"path": "diary.md", "text": "今天\"很好\"\n".repeat(1000)}).to_string();
    rig.model.will([reply().calls_with("write", &arguments)]);
    rig.hear("go").await;

    let asked = rig.model.last();
    let call = asked.request.records.iter().filter_map(|record| record.as_call()).find(|call| call.name == "write");
    assert_eq!(serde_json::from_str::<Value>(&call.unwrap().arguments).unwrap()["path"], "diary.md");
    assert_eq!(asked.last_line(), "result: write done");
    assert!(largest_request(&rig) <= 1000);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Completed]);
}

#[tokio::test(start_paused = true)]
async fn an_overflow_shrinks_the_request_even_when_the_window_is_unknown() {
    let rig = Rig::start().await;
    rig.model.otherwise(|asked| if asked.tokens() > 1000 { fails(413) } else { says("ok") });
    for number in 0..20 {
        let text = format!("<{number}> {}", filler(150));
        rig.hear(&text).await;
        assert_eq!(rig.model.last().mentions(&text), 1);
    }
    rig.hear(&filler(6000)).await;

    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Completed; 21]);
    assert_eq!(rig.model.requests().iter().filter(|asked| asked.tokens() <= 1000).count(), 21);
}

#[tokio::test(start_paused = true)]
async fn a_backlog_that_overflows_an_unknown_window_is_answered_in_parts_even_across_a_crash() {
    let mut rig = Rig::start().await;
    let fits = |asked: &Asked| asked.tokens() <= 1500;
    rig.model.otherwise(move |asked| if fits(asked) { reply().waits(10.0).says("ok") } else { fails(413) });
    let texts: Vec<String> = (0..90).map(|number| format!("<{number}> {}", filler(100))).collect();
    rig.chat.host().push(texts.iter().map(|text| message(text)).collect(), Vec::new()).await.unwrap();
    pass(25.0).await;
    rig.crash().await;
    pass(HOUR).await;

    let answered: Vec<Asked> = rig.model.requests().into_iter().filter(fits).collect();
    let first_seen = |text: &String| answered.iter().position(|asked| asked.mentions(text) == 1).unwrap();
    assert!(texts.iter().map(first_seen).is_sorted());
    assert_eq!((rig.status().await.activity, rig.alarms().await), (Activity::Idle, Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_finds_everything_too_long_gives_an_alarm_and_no_loop() {
    let rig = Rig::start().await;
    rig.model.otherwise(|_| fails(413));
    rig.hear(&filler(3000)).await;
    pass(24.0 * HOUR).await;

    assert!(rig.model.count() < 10);
    assert_eq!(rig.alarms().await, [AlarmKind::Prefix]);
}

#[tokio::test(start_paused = true)]
async fn a_prefix_too_large_by_itself_gives_an_alarm_and_no_loop_and_can_be_mended() {
    let rig = Rig::start().await;
    rig.model.holds(1000);
    rig.chat.prompts(&filler(2000), Some(Vec::new()));
    rig.hear("hello").await;
    pass(3.0 * MINUTE).await;
    assert_eq!(rig.alarms().await, [AlarmKind::Prefix]);
    pass(24.0 * HOUR).await;
    assert_eq!((rig.model.count(), rig.persona.at_handoff.times()), (0, 0));

    rig.chat.prompts("Short.", Some(Vec::new()));
    settle().await;
    assert_eq!(rig.model.batches(), ["hello"]);
    assert!(!rig.alarms().await.contains(&AlarmKind::Prefix));
    rig.core.request_handoff().await;
    settle().await;
    assert_eq!(rig.boundaries().await, [Cause::Handoff]);
}

#[tokio::test(start_paused = true)]
async fn a_handoff_leaves_headroom_when_the_provider_counts_more_than_the_estimate() {
    let rig = Rig::start().await;
    rig.model.holds(4000);
    rig.chat.prompts(&filler(1500), Some(Vec::new()));
    rig.model.otherwise(|asked| says("ok").uses(meters(asked.tokens() * 2, 2)));
    for _ in 0..60 {
        rig.hear("a short line").await;
    }

    let handoffs = rig.persona.at_handoff.times();
    assert!((1..=20).contains(&handoffs), "{handoffs} handoffs in 60 turns");
}

#[tokio::test(start_paused = true)]
async fn a_bot_goes_through_fifty_handoffs_on_a_small_window_with_no_loop_and_no_stall() {
    let rig = Rig::start().await;
    rig.model.holds(1500);
    rig.chat.offers(tool("look")).returns(|_| Ok(ToolOutput::text(filler(150))));
    rig.model.otherwise(|asked| {
        let response = if asked.last_line().starts_with("frame: ") { calls("look") } else { says("seen") };
        response.uses(meters(asked.tokens(), 10))
    });
    let mut texts = Vec::new();
    while rig.persona.at_handoff.times() < 50 {
        assert!(texts.len() < 500, "the session is never handed off");
        let text = format!("<{}> {}", texts.len(), filler(200));
        rig.hear(&text).await;
        texts.push(text);
    }
    pass(HOUR).await;

    assert!(texts.len() >= 75, "50 handoffs in only {} turns", texts.len());
    assert_eq!(rig.model.batches(), texts);
    assert_eq!(rig.model.count(), 2 * texts.len());
    assert!(largest_request(&rig) <= 1500);
    assert!(rig.alarms().await.is_empty());
}
