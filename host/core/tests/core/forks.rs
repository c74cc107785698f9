//! Work beside the main loop: the Persona's forks, and Worlds' requests for cognition.

use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::support::*;

async fn run(rig: &Rig, spec: ForkSpec) -> Result<String> {
    rig.persona.host().fork(spec, None).await
}

async fn begin(rig: &Rig, spec: ForkSpec) -> JoinHandle<Result<String>> {
    let host = rig.persona.host();
    let task = tokio::spawn(async move { host.fork(spec, None).await });
    settle().await;
    task
}

/// A bot whose chat has the tool `look`.
async fn looking() -> Rig {
    let rig = Rig::start().await;
    rig.chat.offers(tool("look"));
    settle().await;
    rig
}

async fn thinking_world(rig: &Rig) -> Arc<Puppet> {
    let game = rig.mount("game", Grants { cognition: true, ..Grants::default() }).await;
    game.offers(tool("step"));
    settle().await;
    game
}

#[tokio::test(start_paused = true)]
async fn a_fork_works_on_its_own_context_and_returns_its_last_text() {
    let rig = looking().await;
    rig.model.will([says("looking").calls("look"), says("found it")]);
    let context = vec![Record::message(Role::System, "You are a scout."), Record::message(Role::User, "search")];
    assert_eq!(run(&rig, ForkSpec { context, ..errand("") }).await.unwrap(), "found it");

    let asked = rig.model.last();
    assert_eq!(&*asked.request.system, "You are a scout.");
    assert_eq!(asked.story(), ["user: search", "model: looking", "call: look", "result: look done"]);
    rig.hear("hello").await;
    assert_eq!(rig.model.last().story().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_fork_needs_a_declared_session_known_tools_and_the_persona() {
    let rig = Rig::start().await;
    let undeclared = ForkSpec { session: "dream".into(), ..errand("go") };
    let unknown_tool = ForkSpec { tools: Some(vec!["fly".into()]), ..errand("go") };

    assert_eq!(run(&rig, undeclared).await.unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(run(&rig, unknown_tool).await.unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(rig.chat.host().fork(errand("go"), None).await.unwrap_err().kind, ErrorKind::Denied);
    assert_eq!(rig.model.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_fork_gets_its_hint_and_says_when_it_was_capped() {
    let rig = looking().await;
    rig.persona.session("side", |side| side.hard_rounds = Some(3));
    rig.model.otherwise(|_| says("still going").calls("look"));
    let spec = ForkSpec { wrap_up_hint: Some("Wrap up.".into()), cap_note: Some("(capped)".into()), ..errand("go") };
    let text = run(&rig, spec.clone()).await.unwrap();

    assert!(text.starts_with("still going") && text.ends_with("(capped)"), "{text}");
    assert_eq!(rig.model.count(), 3);
    assert!(rig.model.last().last_line().ends_with("Wrap up."));
    rig.model.will([says("done")]);
    assert_eq!(run(&rig, spec).await.unwrap(), "done");
}

#[tokio::test(start_paused = true)]
async fn a_stop_test_or_an_ending_tool_skips_a_forks_remaining_calls() {
    let rig = looking().await;
    rig.persona.offers(Tool { ends_turn: true, ..tool("finish") });
    rig.persona.at_stop_test.returns(|key| Ok(key == "errand"));
    settle().await;
    rig.model.will([calls("look").calls("look"), calls("finish").calls("look")]);
    run(&rig, ForkSpec { stop_test: true, ..errand("go") }).await.unwrap();
    run(&rig, errand("go")).await.unwrap();

    assert_eq!(rig.model.count(), 2);
    let outcomes: Vec<_> = rig.tool_log().await.iter().map(|row| row.outcome).collect();
    assert_eq!(outcomes, [ToolOutcome::Ok, ToolOutcome::NotExecuted].repeat(2));
}

#[tokio::test(start_paused = true)]
async fn a_nudge_gives_a_fork_exactly_one_more_round() {
    let rig = looking().await;
    rig.persona.at_nudge.returns(|text| Ok(Some(format!("`{text}` will not do"))));
    rig.model.will([says("draft"), says("final").calls("look")]);

    assert_eq!(run(&rig, ForkSpec { nudge: true, ..errand("go") }).await.unwrap(), "final");
    assert_eq!(rig.model.count(), 2);
    assert_eq!(rig.model.last().last_line(), "user: `draft` will not do");
}

#[tokio::test(start_paused = true)]
async fn a_fork_retries_as_the_main_loop_does() {
    let rig = Rig::start().await;
    rig.model.will([fails(503), fails(503), fails(503), fails(400)]);

    assert!(run(&rig, errand("go")).await.is_err());
    assert!(run(&rig, errand("go")).await.is_err());
    assert_eq!(rig.model.times(), [0.0, 2.0, 12.0, 12.0]);
}

#[tokio::test(start_paused = true)]
async fn a_fork_runs_beside_the_main_loop_on_the_provider_that_it_began_with() {
    let rig = looking().await;
    rig.model.will([says("half").waits(10.0).calls("look"), says("whole")]);
    let fork = begin(&rig, errand("go")).await;
    let second = ScriptedModel::named("second");
    rig.core.set_models(only(&second)).await;
    rig.hear("hello").await;

    assert_eq!(second.batches(), ["hello"]);
    let shown = rig.status().await.forks.remove(0);
    assert_eq!(rig.core.fork_records(shown.id).unwrap().last().unwrap().text(), "half");
    assert_eq!(rig.persona.host().session("side").unwrap().running, 1);
    assert_eq!(fork.await.unwrap().unwrap(), "whole");
    assert!(rig.status().await.forks.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_fork_ends_at_once_and_is_still_metered() {
    let rig = Rig::start().await;
    rig.model.will([reply().hangs()]);
    let fork = begin(&rig, errand("go")).await;
    assert!(!rig.persona.host().cancel_fork("another").unwrap());
    assert!(rig.persona.host().cancel_fork("errand").unwrap());
    settle().await;

    assert!(fork.is_finished());
    assert_eq!(fork.await.unwrap().unwrap_err().kind, ErrorKind::Cancelled);
    assert_eq!(rig.ledger().await[0].outcome, usage::Outcome::Aborted);
}

#[tokio::test(start_paused = true)]
async fn a_fork_keeps_attachments() {
    let rig = Rig::start().await;
    rig.model.facts.lock().accepts = vec!["image/png".into()];
    let snap = rig.chat.offers(tool("snap"));
    snap.returns(|_| Ok(ToolOutput { attachments: vec![picture(b"whiskers")], ..ToolOutput::default() }));
    settle().await;
    rig.model.will([calls("snap")]);
    run(&rig, errand("go")).await.unwrap();

    assert_eq!(rig.model.last().request.blobs.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_fork_may_call_the_plugin_that_awaits_it_and_outlast_its_deadline() {
    let rig = Rig::start().await;
    rig.persona.offers(tool("remember"));
    rig.persona.at_handoff.does(|host, request| async move {
        let text = host.fork(errand("sum up"), Some(request.handle.id())).await?;
        Ok(Some(Tail { records: vec![Record::message(Role::User, text)], trim: false }))
    });
    rig.model.will([reply().waits(10.0 * MINUTE).calls("remember"), says("the summary")]);
    rig.core.request_handoff().await;
    pass(HOUR).await;
    rig.hear("hello").await;

    assert_eq!(*rig.persona.ran.lock(), ["remember"]);
    assert_eq!(rig.model.last().story()[0], "user: the summary");
}

#[tokio::test(start_paused = true)]
async fn a_plain_call_has_no_tools_and_is_metered() {
    let rig = looking().await;
    rig.model.will([says("four").calls("look").uses(meters(20, 1))]);
    let question = vec![Record::message(Role::User, "two and two?")];

    assert_eq!(rig.persona.host().complete("side".into(), question, None).await.unwrap(), "four");
    assert!(rig.model.last().tools().is_empty() && rig.chat.ran.lock().is_empty());
    let row = rig.ledger().await.remove(0);
    assert_eq!((row.role.as_str(), row.meters), ("side", meters(20, 1)));
}

#[tokio::test(start_paused = true)]
async fn plugins_can_ask_about_the_session_the_tools_and_the_model() {
    let rig = looking().await;
    rig.model.holds(5000);
    rig.chat.offers(Tool { tags: vec![ToolTag::Speak], ..tool("post") });
    rig.model.will([says("ok").uses(meters(700, 7))]);
    rig.hear("hello").await;

    let info = rig.persona.host().session("main").unwrap();
    assert_eq!((info.running, info.estimated_tokens, info.hard_tokens), (0, Some(707), Some(5000)));
    assert!((1..100).contains(&info.fixed_tokens.unwrap()));
    assert_eq!(rig.persona.host().tools_tagged(ToolTag::Speak).unwrap(), ["post"]);
    assert_eq!(rig.chat.host().model_facts().unwrap().maker.model, "first");
}

#[tokio::test(start_paused = true)]
async fn a_worlds_tool_can_have_the_persona_think_with_that_worlds_tools() {
    let rig = looking().await;
    let game = thinking_world(&rig).await;
    game.offers(tool("plan")).does(|host, call| async move {
        let tools = ["step".to_owned()];
        host.think("find the exit", &tools, None, Some(call.handle.id())).await.map(ToolOutput::text)
    });
    rig.persona.at_thought.does(|host, thought| async move {
        let spec = ForkSpec { tools: Some(thought.tools.clone()), ..errand(&thought.brief) };
        host.fork(spec, Some(thought.handle.id())).await
    });
    rig.model.will([calls("plan"), calls("step"), says("go north")]);
    rig.hear("play").await;

    assert_eq!(rig.model.request(1).tools(), ["step"]);
    assert_eq!(*game.ran.lock(), ["plan", "step"]);
    assert_eq!(rig.model.last().last_line(), "result: go north");
    assert_eq!(rig.ledger().await[1].world.as_deref(), Some("game"));
}

#[tokio::test(start_paused = true)]
async fn the_persona_learns_who_asks_and_how_many_of_its_requests_are_in_flight() {
    let rig = Rig::start().await;
    let game = thinking_world(&rig).await.host();
    rig.persona.at_thought.does(|_, thought| async move {
        pass(1.0).await;
        Ok(format!("{} {}", thought.world, thought.running))
    });
    let (first, second) = tokio::join!(game.think("a", &[], None, None), game.think("b", &[], None, None));

    assert_eq!([first.unwrap(), second.unwrap()], ["game 1", "game 2"]);
    assert_eq!(game.think("c", &[], None, None).await.unwrap(), "game 1");
}

#[tokio::test(start_paused = true)]
async fn every_failure_of_cognition_comes_back_as_an_error() {
    let rig = looking().await;
    let game = thinking_world(&rig).await.host();
    let foreign = ["look".to_owned()];
    assert_eq!(rig.chat.host().think("why?", &[], None, None).await.unwrap_err().kind, ErrorKind::Denied);
    assert_eq!(game.think(" ", &[], None, None).await.unwrap_err().kind, ErrorKind::Invalid);
    assert_eq!(game.think("why?", &foreign, None, None).await.unwrap_err().kind, ErrorKind::Invalid);
    assert_eq!(rig.persona.at_thought.times(), 0);

    rig.persona.at_thought.returns(|_| Err(Error::denied("cognition is off")));
    assert_eq!(game.think("why?", &[], None, None).await.unwrap_err().message, "cognition is off");
    rig.persona.at_thought.hangs();
    assert_eq!(game.think("why?", &[], None, None).await.unwrap_err().kind, ErrorKind::TimedOut);
}
