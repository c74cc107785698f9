//! The assistant on the fake host, with its operator and with a guest.

use insula_sdk::context::{Entry, Item, Role};
use insula_sdk::testing::FakeHost;
use insula_sdk::{HandoffRequest, Persona, WorldPrompt};

use crate::Assistant;

fn prefix(host: &FakeHost<Assistant>) -> Vec<String> {
    let world = WorldPrompt { id: "chat".into(), text: "People write here.".into() };
    host.wait(host.plugin.prefix(vec![world])).unwrap().into_iter().map(|segment| segment.text).collect()
}

fn summary_instructions(host: &FakeHost<Assistant>) -> String {
    let request = HandoffRequest { id: 1, snapshot: vec![Entry::message(Role::User, "Hello")], hard_tokens: None };
    host.wait(host.plugin.on_handoff(request)).unwrap();
    let Item::Message(message) = host.forks()[0].context[0].item.clone() else { panic!("it opens with a message") };
    message.text
}

#[test]
fn only_a_guests_prefix_and_summary_speak_of_a_guest() {
    let operators = FakeHost::<Assistant>::new().start();
    let (own, instructions) = (prefix(&operators), summary_instructions(&operators));
    assert!(!own.concat().contains("guest") && !instructions.contains("guest"));

    let guests = FakeHost::<Assistant>::new().as_guest().start();
    let mut theirs = prefix(&guests);
    let added = theirs.remove(1);
    assert!(added.contains("not your operator") && added.contains("message_owner"));
    assert_eq!(theirs, own);
    assert!(summary_instructions(&guests).strip_prefix(&instructions).unwrap().contains("a guest"));
}

#[test]
fn a_sleep_writes_nothing_and_does_not_repeat_the_date() {
    let host = FakeHost::<Assistant>::new().as_guest().start();
    assert_eq!(host.wait(host.plugin.on_delivery(Vec::new())).unwrap().len(), 1);
    let writes = host.writes();

    let host = host.stop().start();

    assert_eq!(host.wait(host.plugin.on_delivery(Vec::new())).unwrap(), []);
    assert_eq!(host.writes(), writes);
}

#[test]
fn a_guests_question_holds_up_no_turn() {
    for (is_guest, posted) in [(false, 0), (true, 1)] {
        let host = FakeHost::<Assistant>::new();
        let host = if is_guest { host.as_guest() } else { host }.start();
        let result = host.call("ask", serde_json::json!({ "question": "May I?" }));
        assert_eq!((host.posted_questions().len(), result.text.starts_with("Asked")), (posted, posted == 1));
    }
}
