use insula_sdk::testing::FakeHost;
use insula_sdk::{Notice, Plugin, Turn, TurnOutcome};
use serde_json::{Value, json};
use world_checks::{Checks, capture, conversation_of, merged};

use super::server::{GROUP, PERSON, online, segment, words};
use crate::ChatWorld;

const DRAFT: &str = "onebot_draft";
const CONFIRM: &str = "onebot_confirm";
const IN_GROUP: &str = "group.20001";
const IN_PRIVATE: &str = "person.30001";

fn to(kind: &str, id: i64) -> Value {
    json!({ kind: id.to_string(), "text": "said" })
}

fn choice(drafted: &str) -> Value {
    json!({ "draft": capture(drafted, r"(\d+)") })
}

fn end_turn(host: &FakeHost<ChatWorld>, cursors: Vec<u64>) {
    let (final_text, tools, usage) = Default::default();
    let turn = Turn { id: 1, outcome: TurnOutcome::Completed, final_text, tools, usage, cursors };
    host.wait(host.plugin.notify(Notice::TurnEnded(turn))).unwrap();
}

#[test]
fn a_person_and_a_group_of_one_number_are_apart_in_messages_notices_and_speech() {
    let (host, server) = online();
    host.change_settings(json!({ "people": [GROUP.to_string()], "owners": [PERSON.to_string()] }));
    let from_a_member = json!({ "message_type": "private", "group_id": GROUP });
    server.post(from_a_member, json!({ "user_id": GROUP }), json!([words("namesake")]));
    server.post_in_group(json!([words("the owner in public")]));
    server.post_in_private(words("the owner in private"));
    let notice = |fields: Value| server.emit(merged(&json!({ "post_type": "notice", "user_id": GROUP }), fields));
    notice(json!({ "notice_type": "friend_recall", "message_id": 1 }));
    notice(json!({ "notice_type": "group_increase", "group_id": GROUP }));

    let heard = ["namesake", "in public", "owner in private", "recalling", "joining"];
    assert_eq!(
        heard.map(|text| host.conversation_with(text)),
        ["person.20001", IN_GROUP, "main", "person.20001", IN_GROUP]
    );
    for tool in [DRAFT, CONFIRM] {
        host.keeps_out(IN_GROUP, tool, to("person", GROUP));
        host.keeps_out("person.20001", tool, to("group", GROUP));
        host.keeps_out(IN_GROUP, tool, to("person", PERSON));
        host.keeps_out(IN_GROUP, tool, to("group", 777));
    }
    assert!(server.state.borrow().sent.is_empty());
    let drafted = host.works(DRAFT, to("group", GROUP));
    assert!(!drafted.contains("Nothing new"), "{drafted}");
    host.works(CONFIRM, choice(&drafted));
    assert_eq!(conversation_of(&host.spoken("said")[0]), IN_GROUP);
    assert_eq!(host.owner_chats(), [(CONFIRM.to_owned(), json!({ "person": "30001" }))]);
}

#[test]
fn a_draft_belongs_to_its_conversation_and_ends_only_with_that_ones_turn() {
    let (host, server) = online();
    server.post_in_group(json!([words("one")]));
    server.post_in_private(words("two"));
    host.heard("two");
    let owners = choice(&host.works(DRAFT, to("group", GROUP)));
    let groups = choice(&host.works_for(IN_GROUP, DRAFT, to("group", GROUP)));
    host.works_for(IN_PRIVATE, DRAFT, to("person", PERSON));
    assert!(host.call_as_guest(&[IN_GROUP], CONFIRM, owners).failed);
    assert!(host.call_as_guest(&[IN_PRIVATE], CONFIRM, groups.clone()).failed);

    let unsent = || host.events_with(".unsent", "").iter().map(conversation_of).collect::<Vec<_>>();
    end_turn(&host, vec![2]);
    assert_eq!(unsent(), [IN_PRIVATE]);
    end_turn(&host, Vec::new());
    assert_eq!(unsent(), [IN_PRIVATE, "main"]);
    host.works_for(IN_GROUP, CONFIRM, groups);
    assert_eq!(server.state.borrow().sent, ["said"]);
}

#[test]
fn a_message_of_one_room_is_quoted_in_no_other_in_either_direction() {
    let (host, server) = online();
    server.post_in_private(words("a secret"));
    host.works_for(IN_PRIVATE, CONFIRM, to("person", PERSON));
    server.post_in_group(json!([segment("reply", json!({ "id": "1" })), words("what was that")]));
    let text = host.heard("what was that").text;
    assert!(text.contains("a message elsewhere") && !text.contains("a secret"), "{text}");

    host.change_settings(json!({ "people": ["30001", "30002"] }));
    for (guest, room, quotable) in [
        (IN_GROUP, to("group", GROUP), [false, false, true, false]),
        (IN_PRIVATE, to("person", PERSON), [true, true, false, false]),
        ("person.30002", to("person", 30002), [false; 4]),
    ] {
        let works = |id| !host.call_as_guest(&[guest], DRAFT, merged(&room, json!({ "reply_to": id }))).failed;
        assert_eq!([1, 2, 3, 999].map(works), quotable, "{guest}");
    }
}

#[test]
fn a_quoted_message_that_the_server_does_not_place_is_shown_only_if_it_was_heard_in_that_room() {
    let (host, server) = online();
    host.change_settings(json!({ "groups": ["20001", "20002"] }));
    server.state.borrow_mut().omits_groups = true;
    for (group, text) in [(20003, "a secret unheard"), (20002, "a secret next door"), (GROUP, "in the open")] {
        let sender = json!({ "user_id": 30002, "nickname": "Canary" });
        server.post(json!({ "message_type": "group", "group_id": group }), sender, json!([words(text)]));
    }
    host.heard("in the open");

    let [unheard, next_door, own] = ["1", "2", "3"].map(|id| {
        let text = format!("about {id}");
        server.post_in_group(json!([segment("reply", json!({ "id": id })), words(&text)]));
        host.heard(&text).text
    });
    assert!(unheard.ends_with(r#"replying to 1: "about 1""#), "{unheard}");
    assert!(next_door.contains("a message elsewhere") && !next_door.contains("secret"), "{next_door}");
    assert!(own.contains("Canary") && own.contains("in the open"), "{own}");
}
