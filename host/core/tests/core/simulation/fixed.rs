//! Short scenarios with no chance faults, to be crashed at each of their writes.

use insula_core::{Failure, PERSONA, Trigger};

use super::scenario::{Provider, Reply, Scenario, Setup, Sort, Step, Who};

fn tools(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

fn at_once(who: Who, sorts: &[Sort]) -> Step {
    Step::Push(who, sorts.to_vec(), Some(Trigger::Flush))
}

fn plain() -> Setup {
    Setup {
        seed: 1,
        trouble: 0,
        improvises: false,
        slow_disk: false,
        provider: Provider::Wide,
        acting_tap: false,
        user_delivery: false,
        text_is_reply: false,
        own_tail: false,
        hard_rounds: None,
        crashes: Vec::new(),
    }
}

fn tool_calls() -> Scenario {
    let replies = vec![
        Reply::Call(tools(&["a_peek", "b_take", "a_send", "a_look"])),
        Reply::Call(tools(&["b_think"])),
        Reply::Call(tools(&["a_done"])),
    ];
    let steps = vec![
        Step::Script(replies),
        at_once("a", &[Sort::Keyed(0), Sort::Fleeting]),
        Step::Wait(5),
        Step::Push("a", vec![Sort::Plain, Sort::Keyed(0)], None),
        Step::Push("b", vec![Sort::Plain], None),
        Step::Wait(10_000),
    ];
    Scenario { setup: plain(), steps }
}

fn broken_stream() -> Scenario {
    let replies = vec![Reply::Break(tools(&["a_look", "b_look"]), Failure::Transient), Reply::Hang, Reply::Say];
    let steps = vec![
        Step::Script(replies),
        at_once("a", &[Sort::OperatorLine]),
        Step::Wait(8000),
        Step::Push("b", vec![Sort::Plain], Some(Trigger::Interrupt)),
        Step::Wait(5000),
        Step::Shutdown,
    ];
    Scenario { setup: Setup { acting_tap: true, text_is_reply: true, ..plain() }, steps }
}

fn overflow() -> Scenario {
    let steps = vec![
        at_once("a", &[Sort::Plain]),
        Step::Wait(5000),
        at_once("b", &[Sort::Oversized, Sort::Plain]),
        Step::Wait(10_000),
        Step::Handoff,
        Step::Wait(1000),
    ];
    let provider = Provider::Narrow { window: 1500, known: false };
    Scenario { setup: Setup { provider, own_tail: true, ..plain() }, steps }
}

fn held_backlog() -> Scenario {
    let steps = vec![
        Step::Gate(10),
        Step::SetTimer(PERSONA, 1000),
        Step::Candidate("a", vec![Sort::Plain, Sort::Plain], None),
        Step::Defer("b", None),
        Step::Push("b", vec![Sort::Plain], None),
        Step::Withdraw(0),
        Step::Pause(true),
        Step::SetTimer("a", 2000),
        Step::Wait(5000),
        Step::Ungate { deliver: true },
        Step::Pause(false),
        Step::Wait(5000),
    ];
    Scenario { setup: plain(), steps }
}

pub fn scenarios() -> [(&'static str, Scenario); 4] {
    [
        ("tool calls", tool_calls()),
        ("a broken stream", broken_stream()),
        ("an overflow", overflow()),
        ("a held backlog", held_backlog()),
    ]
}
