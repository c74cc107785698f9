//! Running the calls of a response.

use std::time::Duration;

use crate::support::*;

fn not_executed(result: &str) -> bool {
    result.starts_with("failed: ") && result.contains("not executed")
}

#[tokio::test(start_paused = true)]
async fn calls_run_one_after_another_and_their_results_follow_the_response() {
    let rig = Rig::start().await;
    rig.chat.offers_slow(tool("slow"), 2.0);
    rig.chat.offers(tool("quick"));
    rig.model.will([calls("slow").calls("quick"), calls("quick")]);
    rig.hear("go").await;
    pass(1.0).await;
    assert_eq!(*rig.chat.ran.lock(), ["slow"]);
    pass(MINUTE).await;

    let first_round = ["call: slow", "call: quick", "result: slow done", "result: quick done"];
    assert_eq!(rig.model.request(1).story()[1..], first_round);
    assert_eq!(rig.model.last().results().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn nothing_runs_after_a_barrier_in_the_same_response() {
    let rig = Rig::start().await;
    rig.chat.offers(Tool { barrier: true, ..tool("look") });
    rig.chat.offers(tool("act"));
    rig.model.will([calls("act").calls("look").calls("act"), calls("act")]);
    rig.hear("go").await;

    assert_eq!(*rig.chat.ran.lock(), ["act", "look", "act"]);
    assert!(not_executed(&rig.model.request(1).results()[2]));
}

#[tokio::test(start_paused = true)]
async fn an_incomplete_call_never_runs_and_neither_does_any_after_it() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("act"));
    rig.model.will([calls("act").begins_call("act", "").calls("act").runs_out_of_tokens()]);
    rig.hear("go").await;

    let results = rig.model.last().results();
    assert_eq!(*rig.chat.ran.lock(), ["act"]);
    assert!(not_executed(&results[1]) && not_executed(&results[2]), "{results:?}");
}

#[tokio::test(start_paused = true)]
async fn a_tool_never_runs_on_guessed_arguments() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("echo")).returns(|call| Ok(ToolOutput::text(call.arguments)));
    let arguments = ["{\"a\": 1", "[1]", "null", "", "{\"a\": 1}"];
    rig.model.will([arguments.iter().fold(reply(), |reply, arguments| reply.calls_with("echo", arguments))]);
    rig.hear("go").await;

    let results = rig.model.last().results();
    assert!(results[..3].iter().all(|result| not_executed(result) && result.contains("JSON object")), "{results:?}");
    assert_eq!(results[3..], ["result: {}", "result: {\"a\": 1}"]);
    assert_eq!(rig.chat.ran.lock().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_tool_a_trap_and_a_deadline_each_say_which_it_was() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("fragile")).traps();
    rig.chat.offers(Tool { deadline: Some(Duration::from_secs(3)), ..tool("stuck") }).hangs();
    rig.chat.offers(tool("fine"));
    rig.model.will([calls("imagined").calls("fragile").calls("stuck").calls("fine")]);
    rig.hear("go").await;
    pass(MINUTE).await;

    let results = rig.model.last().results();
    for (result, reason) in results.iter().zip(["no tool named", "trapped", "deadline"]) {
        assert!(result.starts_with("failed: ") && result.contains(reason), "{result}");
    }
    assert_eq!(results[3], "result: fine done");
    assert_eq!(rig.model.times(), [0.0, 3.0]);
}

#[tokio::test(start_paused = true)]
async fn a_long_result_is_not_cut() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("read")).returns(|_| Ok(ToolOutput::text("字".repeat(9000))));
    rig.model.will([calls("read")]);
    rig.hear("go").await;

    assert_eq!(rig.model.last().mentions("字"), 9000);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_ends_the_turn_does_so_only_if_it_ran() {
    let rig = Rig::start().await;
    rig.chat.offers(Tool { ends_turn: true, ..tool("rest") });
    rig.model.will([reply().calls_with("rest", "not json"), calls("rest")]);
    rig.hear("go").await;
    pass(HOUR).await;

    assert_eq!(rig.model.count(), 2);
    assert_eq!(rig.persona.outcomes(), [TurnOutcome::Completed]);
}

#[tokio::test(start_paused = true)]
async fn a_call_to_the_frame_is_dropped_and_alone_it_ends_the_turn() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("look"));
    rig.model.will([calls(FRAME_TOOL).calls("look"), calls(FRAME_TOOL)]);
    rig.hear("one").await;
    assert_eq!(rig.model.count(), 2);
    rig.hear("two").await;

    let asked = rig.model.last();
    assert_eq!(asked.request.records.iter().filter(|record| record.is_frame_call()).count(), 2);
    assert_eq!(asked.results(), ["result: look done"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_signals_an_interruptible_tool_and_skips_the_calls_after_it() {
    let rig = Rig::start().await;
    rig.chat.offers_slow(Tool { interruptible: true, ..tool("walk") }, 30.0);
    rig.model.will([calls("walk").calls("walk")]);
    rig.hear("go").await;
    rig.chat.send("mind the step", Trigger::Preempt).await;
    pass(5.0).await;
    rig.chat.send("stop!", Trigger::Interrupt).await;
    pass(MINUTE).await;

    let results = rig.model.last().results();
    assert_eq!(results[0], "result: walk cut short");
    assert!(not_executed(&results[1]));
    assert_eq!(rig.model.times(), [0.0, 5.0]);
    assert_eq!(rig.model.batches(), ["go", "mind the step, stop!"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_lets_any_other_tool_finish() {
    let rig = Rig::start().await;
    rig.chat.offers_slow(tool("pay"), 30.0);
    rig.model.will([calls("pay")]);
    rig.hear("go").await;
    rig.chat.send("stop!", Trigger::Interrupt).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.last().results(), ["result: pay done"]);
}

#[tokio::test(start_paused = true)]
async fn the_tool_log_keeps_owner_arguments_duration_and_outcome() {
    let rig = Rig::start().await;
    rig.chat.offers_slow(tool("look"), 2.0);
    rig.persona.offers(tool("fragile")).traps();
    rig.model.will([reply().calls_with("look", "{\"at\":1}").calls("fragile").calls("imagined")]);
    rig.hear("go").await;
    pass(MINUTE).await;

    let log = rig.tool_log().await;
    assert_eq!((log[0].arguments.as_str(), log[0].duration_ms / 100), ("{\"at\":1}", 20));
    let owners: Vec<_> = log.iter().map(|row| row.owner.as_deref()).collect();
    assert_eq!(owners, [Some("chat"), Some("persona"), None]);
    let outcomes: Vec<_> = log.iter().map(|row| row.outcome).collect();
    assert_eq!(outcomes, [ToolOutcome::Ok, ToolOutcome::Unknown, ToolOutcome::NotExecuted]);
}
