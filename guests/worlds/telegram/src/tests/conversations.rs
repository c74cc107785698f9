use std::time::Duration;

use insula_sdk::testing::{FakeHost, Route};
use insula_sdk::{Notice, Plugin, Turn, TurnOutcome, clock};
use serde_json::{Value, json};
use world_checks::{Checks, conversation_of, merged};

use super::server::{GROUP, PERSON, Server, from_person, in_group, mentioning, prepared, refusal};
use crate::ChatWorld;

const SEND: &str = "telegram_send";
const OWNER: i64 = 4100;
const GUEST: &str = "person.4101";

fn with_an_owner() -> (FakeHost<ChatWorld>, &'static Server) {
    let (host, server) = prepared();
    let host = host.setting("owners", vec![OWNER.to_string()]).start();
    host.online();
    (host, server)
}

fn to(chat: i64, text: &str) -> Value {
    json!({ "chat": chat.to_string(), "text": text })
}

#[test]
fn only_an_owners_private_messages_go_to_main_unless_all_are_shared() {
    let (host, server) = with_an_owner();
    let post_all = |round: &str| {
        server.post(from_person(OWNER, "Boss", &format!("{round} owner")));
        server.post(json!({ "text": format!("{round} guest") }));
        server.push("edited_message", server.message(json!({ "text": format!("{round} edit") })));
        let group = json!({ "chat": { "id": GROUP, "type": "group" } });
        server.post(merged(&from_person(OWNER, "Boss", &format!("{round} group")), group));
        let topical = json!({ "text": format!("{round} topic"), "is_topic_message": true, "message_thread_id": 12 });
        server.post(in_group(topical));
        ["owner", "guest", "edit", "group", "topic"].map(|what| host.conversation_with(&format!("{round} {what}")))
    };

    assert_eq!(post_all("apart"), ["main", GUEST, GUEST, "group.-100501", "group.-100501"]);
    assert_eq!(Route::of(&host.heard("apart guest")), Route::guest(GUEST, "Member"));
    assert_eq!(Route::of(&host.heard("apart topic")), Route::guest("group.-100501", "Garden"));
    host.change_settings(json!({ "conversations": "shared" }));
    assert_eq!(post_all("shared"), ["main"; 5]);
}

#[test]
fn a_guest_writes_only_to_their_own_room_and_the_owner_to_any_that_is_listed() {
    let (host, server) = with_an_owner();
    for chat in [OWNER, GROUP, 999] {
        host.keeps_out(GUEST, SEND, to(chat, "astray"));
    }
    for keys in [&["group.4101"][..], &[]] {
        assert!(host.call_as_guest(keys, SEND, to(PERSON, "astray")).failed);
    }
    assert_eq!(server.calls("sendMessage"), []);

    host.works_for(GUEST, SEND, to(PERSON, "said"));
    assert!(!host.call_as_guest(&[GUEST, "group.-100501"], SEND, to(GROUP, "said")).failed);
    for chat in [PERSON, OWNER] {
        host.works(SEND, to(chat, "said"));
    }
    let routes: Vec<_> = host.spoken("said").iter().map(conversation_of).collect();
    assert_eq!(routes, [GUEST, "group.-100501", GUEST, "main"]);

    host.change_settings(json!({ "people": [] }));
    assert!(host.call_as_guest(&[GUEST], SEND, to(PERSON, "unlisted")).failed);
}

#[test]
fn a_reply_that_waits_holds_up_no_other_room() {
    let (host, server) = with_an_owner();
    server.script("sendMessage", Ok(refusal(429, "Too Many Requests", Some(25))));
    let (began, waiting) = (clock::now(), host.begin_as_guest(&[GUEST], SEND, to(PERSON, "first")));
    let behind = host.begin_as_guest(&[GUEST], SEND, to(PERSON, "second"));

    host.works(SEND, to(OWNER, "at once"));
    assert_eq!(clock::now(), began);
    assert_eq!([waiting, behind].map(|call| host.finish(call).failed), [false; 2]);
    let texts: Vec<_> = server.state.borrow().sent.iter().map(|sent| sent.text.clone()).collect();
    assert_eq!(texts, ["at once", "first", "second"]);
}

#[test]
fn typing_ends_only_where_the_turn_has() {
    let (host, server) = with_an_owner();
    server.post(json!({ "text": "one" }));
    server.post(in_group(mentioning("two")));
    host.woken_by("two");
    for cursor in [1, 2] {
        host.wait(host.plugin.notify(Notice::Delivered(vec![cursor]))).unwrap();
    }
    host.advance(Duration::from_secs(1));
    let (final_text, tools, usage) = Default::default();
    let turn = Turn { id: 1, outcome: TurnOutcome::Completed, final_text, tools, usage, cursors: vec![1] };
    host.wait(host.plugin.notify(Notice::TurnEnded(turn))).unwrap();
    host.advance(Duration::from_secs(8));

    let chats: Vec<_> = server.calls("sendChatAction").iter().map(|(fields, _)| fields["chat_id"].clone()).collect();
    assert_eq!(chats, [PERSON, GROUP, GROUP, GROUP]);
}

#[test]
fn the_prompt_for_guests_can_name_nobody() {
    let (host, _) = with_an_owner();
    let prompts = host.plugin.prompts();
    let variables = host.wait(host.plugin.variables()).unwrap();
    let names_somebody = |key: &str| {
        let template = &prompts.iter().find(|prompt| prompt.key == key).unwrap().template;
        let mut used = variables.iter().filter(|pair| template.contains(&format!("{{{{{}", pair.name)));
        used.any(|pair| [OWNER, PERSON, GROUP].iter().any(|id| pair.value.contains(&id.to_string())))
    };

    assert_eq!(["world", "guest"].map(names_somebody), [true, false]);
}

#[test]
fn the_log_has_nobodys_name() {
    let (host, server) = with_an_owner();
    let chat = json!({ "id": PERSON, "type": "private", "first_name": "Canary" });
    server.push("my_chat_member", json!({ "chat": chat, "new_chat_member": { "status": "kicked" } }));

    host.trouble("blocked by \"Canary\"");
    assert!(host.has_logged("blocked by") && !host.has_logged("Canary"));
}
