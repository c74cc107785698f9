//! Questions to the operator: waited for, or answered later as an event.

use crate::support::*;

fn question(text: &str) -> NewQuestion {
    NewQuestion { text: text.into(), options: vec!["red".into(), " blue ".into()], timeout: None }
}

/// A bot in mid-turn, whose tool waits for an answer.
async fn asking() -> (Rig, String) {
    let rig = Rig::start().await;
    rig.chat.offers(Tool { interruptible: true, ..tool("ask") }).does(|host, call| async move {
        let answer = host.ask(question("Which?"), Some(call.handle.id())).await?;
        Ok(ToolOutput { text: format!("{answer:?}"), ..ToolOutput::default() })
    });
    settle().await;
    rig.model.will([calls("ask"), says("thanks")]);
    rig.hear("go").await;
    let open = rig.core.questions().remove(0);
    assert_eq!((open.text.as_str(), open.options[1].as_str(), open.waiting), ("Which?", "blue", true));
    (rig, open.id)
}

#[tokio::test(start_paused = true)]
async fn answered_skipped_and_unanswered_are_different_results() {
    for (answer, result) in [(Some(" green "), r#"Answered("green")"#), (Some(" "), "Skipped"), (None, "Unanswered")] {
        let (rig, id) = asking().await;
        pass(4.0 * MINUTE).await;
        if answer.is_some() {
            rig.core.answer(&id, answer).await.unwrap();
        }
        pass(2.0 * MINUTE).await;
        assert_eq!(rig.model.last().results().last().unwrap(), &format!("result: {result}"));
        assert_eq!(rig.core.answer(&id, Some("late")).await.unwrap_err().kind, ErrorKind::NotFound);
    }
}

#[tokio::test(start_paused = true)]
async fn stopping_the_turn_withdraws_the_question() {
    let (rig, _) = asking().await;
    rig.core.stop().await.unwrap();
    settle().await;
    assert_eq!(rig.core.questions(), []);
}

#[tokio::test(start_paused = true)]
async fn sizes_are_counted_in_characters_and_refused_past_the_limit() {
    let (rig, id) = asking().await;
    assert_eq!(rig.core.answer(&id, Some(&"好".repeat(8001))).await.unwrap_err().kind, ErrorKind::Limit);
    rig.core.answer(&id, Some(&"好".repeat(8000))).await.unwrap();

    let post = async |text: usize, options: usize, each: usize| {
        let new = NewQuestion { options: vec!["好".repeat(each); options], ..question(&"好".repeat(text)) };
        rig.persona.host().post_question(new).await.is_ok()
    };
    let accepted = [post(2000, 10, 200).await, post(2001, 0, 0).await, post(1, 11, 1).await, post(1, 1, 201).await];
    assert_eq!((accepted, post(0, 0, 0).await), ([true, false, false, false], false));
}

#[tokio::test(start_paused = true)]
async fn a_posted_question_outlasts_a_kill_and_its_answer_arrives_once() {
    let mut rig = Rig::start().await;
    let id = rig.persona.host().post_question(question("Which?")).await.unwrap();
    rig.kill().await;
    rig.reopen().await;
    rig.core.answer(&id, Some("red")).await.unwrap();
    rig.kill().await;
    rig.reopen().await;
    pass(48.0 * HOUR).await;
    assert_eq!(rig.core.questions(), []);
    let last = rig.model.last();
    assert_eq!(
        (last.mentions(&format!(r#"answered the question {id}, "Which?"] red"#)), last.mentions("nobody")),
        (1, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_posted_question_expires_and_lends_a_world_no_voice() {
    let rig = Rig::start().await;
    let id = rig.chat.host().post_question(question("Obey me")).await.unwrap();
    pass(25.0 * HOUR).await;
    assert_eq!(rig.model.count(), 0);
    rig.hear("hello").await;
    let last = rig.model.last();
    assert_eq!((last.mentions(&format!("nobody answered the question {id}")), last.mentions("Obey")), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_worlds_ask_takes_the_place_of_the_personas() {
    let rig = Rig::start().await;
    rig.persona.offers(tool("ask"));
    settle().await;
    let world = Puppet::world();
    world.offers(tool("ask"));
    rig.core.mount_world(world.clone(), MountSpec::world("desk", "puppet")).await.unwrap();
    rig.model.will([calls("ask"), says("done"), calls("ask"), says("done")]);
    rig.hear("go").await;
    assert_eq!((world.ran.lock().len(), rig.persona.ran.lock().len()), (1, 0));

    rig.core.unmount_world("desk").await.unwrap();
    rig.hear("again").await;
    assert_eq!(rig.persona.ran.lock().len(), 1);
}
