//! The operator's pause and the Persona's gate.

use crate::support::*;

async fn asleep(gate: Gate) -> Rig {
    let rig = Rig::start().await;
    rig.persona.host().set_gate(gate).await.unwrap();
    rig
}

fn operator_line(text: &str) -> NewEvent {
    NewEvent { operator_line: true, ..note(text) }
}

#[tokio::test(start_paused = true)]
async fn a_pause_outranks_everything_and_outlives_a_restart() {
    let mut rig = Rig::start().await;
    rig.core.set_paused(true).await.unwrap();
    rig.chat.send("fire!", Trigger::Interrupt).await;
    rig.persona.push(operator_line("hello?")).await;
    pass(HOUR).await;
    rig.crash().await;
    pass(HOUR).await;
    assert!(rig.status().await.paused);
    assert_eq!(rig.model.count(), 0);

    rig.core.set_paused(false).await.unwrap();
    settle().await;
    assert_eq!(rig.model.batches(), ["hello?, fire!"]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_holds_an_unanswered_turn_too() {
    let rig = Rig::start().await;
    rig.model.will([fails(503), fails(503), fails(503)]);
    rig.hear("hello").await;
    pass(13.0).await;
    rig.core.set_paused(true).await.unwrap();
    pass(HOUR).await;
    assert_eq!(rig.model.count(), 3);

    rig.core.set_paused(false).await.unwrap();
    settle().await;
    assert_eq!(rig.model.count(), 4);
}

#[tokio::test(start_paused = true)]
async fn what_the_operator_discards_never_comes_back() {
    let mut rig = Rig::start().await;
    let (plain, source) = (rig.chat.say("spam").await, rig.chat.propose(candidate("more spam")).await);
    assert_eq!(rig.core.discard_pending().await.unwrap(), 2);
    pass(MINUTE).await;
    rig.crash().await;

    assert_eq!(rig.model.count(), 0);
    assert_eq!((rig.fate(plain).await, rig.fate(source).await), (Delivery::Discarded, Delivery::Discarded));
    assert_eq!(*rig.chat.notices.lock(), [Notice::Discarded(vec![plain, source])]);
}

#[tokio::test(start_paused = true)]
async fn a_gate_holds_everything_until_it_is_cleared_by_its_id() {
    let rig = asleep(gate("night")).await;
    rig.chat.send("fire!", Trigger::Interrupt).await;
    rig.persona.push(note("a dream")).await;
    assert!(!rig.persona.host().clear_gate("nap", true).await.unwrap());
    pass(HOUR).await;
    assert_eq!(rig.model.count(), 0);
    assert!(rig.status().await.gate.is_some());

    assert!(rig.persona.host().clear_gate("night", true).await.unwrap());
    settle().await;
    assert_eq!(rig.model.batches(), ["a dream, fire!"]);
}

#[tokio::test(start_paused = true)]
async fn only_the_persona_can_set_a_gate() {
    let rig = Rig::start().await;
    assert_eq!(rig.chat.host().set_gate(gate("night")).await.unwrap_err().kind, ErrorKind::Denied);
}

#[tokio::test(start_paused = true)]
async fn installing_a_gate_lets_the_backlog_through_and_replacing_it_does_not() {
    let rig = Rig::start().await;
    rig.chat.say("before").await;
    rig.persona.host().set_gate(gate("nap")).await.unwrap();
    pass(MINUTE).await;
    rig.chat.say("after").await;
    rig.persona.host().set_gate(gate("night")).await.unwrap();
    pass(HOUR).await;

    assert_eq!(rig.model.batches(), ["before"]);
    assert_eq!(rig.status().await.gate, Some(gate("night")));
}

#[tokio::test(start_paused = true)]
async fn the_keyword_only_notifies_and_only_from_outside() {
    let rig = asleep(Gate { keyword: Some("Ada".into()), ..gate("night") }).await;
    let alerts = || rig.persona.told(Moment::GateKeyword("night".into()));
    rig.hear("anybody?").await;
    rig.persona.push(note("I am Ada")).await;
    settle().await;
    assert_eq!(alerts(), 0);

    rig.hear("hey Ada!").await;
    rig.chat.propose(Candidate { gate_text: "for Ada".into(), ..candidate("a gift") }).await;
    pass(HOUR).await;
    assert_eq!(alerts(), 2);
    assert_eq!(rig.model.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_overflow_lets_one_batch_through_and_notifies_once() {
    let rig = asleep(Gate { overflow_limit: 2, ..gate("night") }).await;
    rig.hear("a").await;
    rig.hear("b").await;
    assert_eq!(rig.model.count(), 0);
    rig.chat.host().push(vec![message("c"), message("d")], Vec::new()).await.unwrap();
    pass(MINUTE).await;
    rig.hear("e").await;
    pass(HOUR).await;

    assert_eq!(rig.model.batches(), ["a, b, c, d"]);
    assert_eq!(rig.persona.told(Moment::GateOverflow("night".into())), 1);
}

#[tokio::test(start_paused = true)]
async fn a_gate_can_be_cleared_so_that_a_notice_and_the_backlog_arrive_together() {
    let rig = asleep(gate("night")).await;
    rig.hear("while you slept").await;
    pass(HOUR).await;
    rig.persona.host().clear_gate("night", false).await.unwrap();
    pass(1.0).await;
    rig.persona.push(note("good morning")).await;
    settle().await;

    assert_eq!(rig.model.batches(), ["good morning, while you slept"]);
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_bot_sleeps_through_a_restart_but_not_a_persona_swap() {
    let mut rig = asleep(gate("night")).await;
    rig.hear("held").await;
    rig.crash().await;
    pass(HOUR).await;
    assert_eq!(rig.model.count(), 0);

    *rig.persona_plugin.lock() = "assistant".into();
    rig.restart().await;
    assert_eq!(rig.model.batches(), ["held"]);
}

#[tokio::test(start_paused = true)]
async fn an_operators_line_takes_one_batch_through_the_gate() {
    let rig = asleep(gate("night")).await;
    rig.hear("held").await;
    rig.persona.push(operator_line("wake up")).await;
    settle().await;
    rig.hear("held again").await;
    pass(HOUR).await;

    assert_eq!(rig.model.batches(), ["wake up, held"]);
}

#[tokio::test(start_paused = true)]
async fn a_persona_that_is_slow_to_take_a_notice_holds_up_no_push() {
    let rig = asleep(Gate { keyword: Some("Ada".into()), ..gate("night") }).await;
    rig.persona.at_moment.hangs();
    let began = rig.core.now();
    for _ in 0..3 {
        rig.chat.say("Ada!").await;
    }
    assert_eq!(rig.core.now(), began);
}
