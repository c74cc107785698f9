//! The companion on the fake host: with guests, and when it is put to sleep.

use std::time::Duration;

use insula_sdk::context::{Call, CallResult, Entry, Item, Role};
use insula_sdk::testing::FakeHost;
use insula_sdk::{
    Event, HandoffRequest, Moment, Notice, Opening, Origin, Persona, Plugin, ToolTag, Turn, TurnOutcome, WorldChange,
    WorldNotice, WorldPrompt, clock, memory, mind,
};
use serde_json::json;

use crate::{Companion, sessions};

type Host = FakeHost<Companion>;

const MINUTE: Duration = Duration::from_secs(60);

fn write(host: &Host, path: &str, text: &str) {
    host.wait(memory::write(path.into(), text.into())).unwrap();
}

fn prefix(host: &Host) -> Vec<String> {
    let world = WorldPrompt { id: "chat".into(), text: "People write here.".into() };
    host.wait(host.plugin.prefix(vec![world])).unwrap().into_iter().map(|segment| segment.text).collect()
}

/// Delivers a World's message, and gives the kinds of the lines that go with it.
fn hear(host: &Host) -> Vec<String> {
    let event = Event {
        cursor: 1,
        run: String::new(),
        kind: "chat.message".into(),
        time: clock::now(),
        source: "chat".into(),
        origin: Origin::External,
        text: "Hello".into(),
        tags: Vec::new(),
        sender: None,
        meta: None,
        attachments: Vec::new(),
        archive_only: false,
        ephemeral: false,
        operator_line: false,
    };
    host.wait(host.plugin.on_delivery(vec![event])).unwrap().into_iter().map(|line| line.kind).collect()
}

fn end_turn(host: &Host, outcome: TurnOutcome) {
    let turn = Turn { id: 1, outcome, final_text: "Hi!".into(), tools: vec![], usage: vec![], cursors: vec![] };
    host.wait(host.plugin.notify(Notice::TurnEnded(turn))).unwrap();
}

/// Gives the text that opens the new session.
fn hand_off(host: &Host) -> String {
    let request = HandoffRequest { id: 1, snapshot: mind::snapshot(), hard_tokens: None };
    let tail = host.wait(host.plugin.on_handoff(request)).unwrap().unwrap();
    host.wait(host.plugin.notify(Notice::HandoffEnded)).unwrap();
    let Item::Message(opening) = &tail.entries[0].item else { panic!("it opens with a message") };
    opening.text.clone()
}

/// A session whose last entry, of now, is a result that the model has not answered.
fn after_a_call(host: &Host) {
    let call = Item::Call(Call { id: "1".into(), name: "send".into(), arguments: "{}".into() });
    let result = Item::CallResult(CallResult { call_id: "1".into(), text: "Sent.".into(), failed: false });
    host.set_session([call, result].map(|item| Entry { time: Some(clock::now()), ..item.into() }).into());
}

fn kinds(host: &Host) -> Vec<String> {
    host.events().into_iter().map(|event| event.kind).collect()
}

fn warns(host: &Host) -> bool {
    hear(host).contains(&"persona.context-warning".into())
}

fn nearly_full() -> Host {
    let host = Host::new().setting("context_budget", 2000).start();
    host.set_session(vec![Entry::message(Role::User, "word ".repeat(1500))]);
    host
}

#[test]
fn guests_have_one_prefix_up_to_its_last_segment() {
    let [anns, bobs] = ["ann.md", "bob.md"].map(|path| {
        let host = Host::new().as_guest().start();
        write(&host, "CONSTITUTION.md", "I am kind.");
        write(&host, path, "A note.");
        prefix(&host)
    });
    let ((index, same), (other_index, also_same)) = (anns.split_last().unwrap(), bobs.split_last().unwrap());
    assert_eq!(same, also_same);
    assert!(index.contains("ann.md") && other_index.contains("bob.md"));
    for fact in ["I am kind.", "not with your operator", "message_owner", "shared/"] {
        assert!(same.concat().contains(fact), "{fact}");
    }

    let own = prefix(&Host::new().start()).concat();
    assert!(own.contains("can read CONSTITUTION.md and shared/") && !own.contains("message_owner"));
}

#[test]
fn a_guest_has_no_heartbeat_notices_or_tidying_but_has_alarms() {
    for is_guest in [false, true] {
        let host = Host::new().setting("heartbeat_minutes", 30);
        let host = if is_guest { host.as_guest() } else { host }.start();
        assert_eq!(host.writes() == 0, is_guest);
        host.change_settings(json!({ "heartbeat_minutes": 20 }));
        let mounted = Moment::WorldChanged(WorldNotice { id: "mail".into(), change: WorldChange::Mounted });
        for moment in [Moment::Opening(Opening::Restarted), mounted] {
            host.wait(host.plugin.on_moment(moment)).unwrap();
        }
        hear(&host);
        assert!(!host.call("alarm_set", json!({ "note": "Tea", "in_minutes": 5 })).failed);
        after_a_call(&host);
        hand_off(&host);
        host.advance(20 * MINUTE);

        let all = ["persona.restarted", "persona.world-changed", "persona.alarm"];
        assert_eq!(kinds(&host), if is_guest { &all[2..] } else { &all[..] });
        assert_eq!([host.deferred().len(), host.forks().len()], [usize::from(!is_guest); 2]);
    }
}

#[test]
fn idle_sleeps_write_nothing_and_neither_move_nor_double_the_heartbeat() {
    let mut host = Host::new().setting("heartbeat_minutes", 30).start();
    hear(&host);
    end_turn(&host, TurnOutcome::Completed);
    host = host.stop().start();
    let writes = host.writes();

    for _ in 0..29 {
        host.advance(MINUTE);
        host = host.stop().start();
    }
    assert_eq!((host.writes(), host.deferred().len()), (writes, 0));
    host.advance(MINUTE);
    assert_eq!(host.deferred().len(), 1);
}

#[test]
fn a_start_writes_nothing_with_the_heartbeat_off_or_behind_a_gate() {
    let host = Host::new().start();
    assert!(!host.call("sleep", json!({ "minutes": 60 })).failed);
    let writes = host.writes();

    let host = host.stop().start();

    assert_eq!(host.writes(), writes);
    host.advance(60 * MINUTE);
    assert_eq!(kinds(&host), ["persona.woke"]);
}

#[test]
fn the_end_of_a_sleep_wakes_the_model_only_for_the_operator() {
    for (is_guest, trigger) in [(false, None), (true, Some(insula_sdk::Trigger::Piggyback))] {
        let host = if is_guest { Host::new().as_guest() } else { Host::new() }.start();
        assert!(!host.call("sleep", json!({ "minutes": 60 })).failed);
        host.advance(60 * MINUTE);
        assert_eq!(host.events().iter().map(|event| event.trigger).collect::<Vec<_>>(), [trigger]);
    }
}

#[test]
fn the_prefix_outlasts_a_sleep_although_memory_has_grown() {
    let host = Host::new().as_guest().start();
    let before = prefix(&host);
    write(&host, "new.md", "A note.");

    assert_eq!(prefix(&host.stop().start()), before);
}

#[test]
fn a_warning_outlasts_a_sleep_and_a_crash_does_not_bring_it_back() {
    let host = nearly_full();
    assert!(warns(&host));
    end_turn(&host, TurnOutcome::Failed);

    let host = host.stop().start();
    assert!(!warns(&host));
    end_turn(&host, TurnOutcome::Completed);
    assert_eq!(host.handoffs_requested(), 1);

    host.set_session(Vec::new());
    let host = host.kill().start();
    hear(&host);
    end_turn(&host, TurnOutcome::Completed);
    assert_eq!(host.handoffs_requested(), 1);
}

#[test]
fn a_reminder_that_is_owed_outlasts_a_sleep() {
    let host = Host::new().setting("send_reminder", true).world_tool("send", ToolTag::Speak).start();
    hear(&host);
    end_turn(&host, TurnOutcome::Failed);

    let host = host.stop().start();
    end_turn(&host, TurnOutcome::Completed);

    assert_eq!(kinds(&host), ["persona.send-reminder"]);
}

#[test]
fn a_handoff_after_a_sleep_is_between_turns_and_one_after_a_crash_is_not() {
    let host = Host::new().start();
    after_a_call(&host);
    end_turn(&host, TurnOutcome::Completed);

    let host = host.stop().start();
    assert!(!hand_off(&host).contains("middle of a turn"));

    host.advance(MINUTE);
    hear(&host);
    after_a_call(&host);
    assert!(hand_off(&host.kill().start()).contains("middle of a turn"));
}

#[test]
fn what_tidying_wrote_is_not_overwritten_unread_after_a_sleep() {
    let host = Host::new().start();
    let note = json!({ "path": "notes.md", "text": "Tidied." });
    assert!(!host.call_in_fork(sessions::TIDY, "memory_write", note.clone()).failed);

    let host = host.stop().start();

    assert!(host.call("memory_write", note.clone()).text.contains("read it"));
    host.call("memory_read", json!({ "path": "notes.md" }));
    assert!(!host.call("memory_write", note).failed);
}
