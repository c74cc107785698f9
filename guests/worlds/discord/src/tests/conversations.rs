use insula_sdk::testing::Route;
use serde_json::{Value, json};
use world_checks::{Checks, conversation_of, merged};

use super::server::{GROUP, OTHER_GROUP, PERSON, PRIVATE, PRIVATE_THREAD, THREAD, online};

const SEND: &str = "discord_send";

fn to(chat: &str) -> Value {
    json!({ "chat": chat, "text": "said to <@3009>" })
}

#[test]
fn a_public_thread_is_in_its_channels_conversation_and_a_private_one_in_its_own() {
    let (host, server) = online();
    host.change_settings(json!({ "owners": [PERSON] }));
    host.online();
    for (channel, conversation) in
        [(GROUP, "group.2001"), (THREAD, "group.2001"), (PRIVATE_THREAD, "group.2200"), (PRIVATE, "main")]
    {
        let message = server.say(channel, &format!("in {channel}."));
        let edit = json!({ "content": format!("edit {channel}."), "edited_timestamp": "2030-01-01T00:00:01.000Z" });
        server.dispatch("MESSAGE_UPDATE", merged(&message, edit));
        assert_eq!(["in", "edit"].map(|how| host.conversation_with(&format!("{how} {channel}."))), [conversation; 2]);
    }
    assert_eq!(Route::of(&host.heard("in 2100.")), Route::guest("group.2001", "general"));
    assert_eq!(host.owner_chats(), [(SEND.to_owned(), json!({ "chat": PERSON, "reply_to": null }))]);
}

#[test]
fn a_guest_writes_only_where_the_same_people_read_also_after_a_restart() {
    let (host, server) = online();
    let host = host.setting("channels", vec![GROUP, OTHER_GROUP, THREAD]).stop().start();
    host.online();
    for chat in [PRIVATE_THREAD, OTHER_GROUP, PERSON, PRIVATE, "777", "general"] {
        host.keeps_out("group.2001", SEND, to(chat));
    }
    for chat in [GROUP, THREAD] {
        host.keeps_out("group.2200", SEND, to(chat));
    }
    assert_eq!(server.state.borrow().sent, []);

    host.works_for("group.2001", SEND, to(THREAD));
    assert_eq!(server.state.borrow().mentions, json!(["users"]));
    host.works_for("group.2200", SEND, to(PRIVATE_THREAD));
    assert_eq!(server.state.borrow().mentions, json!([]));
    host.works_for("person.3001", SEND, to(PERSON));
    host.works(SEND, to(THREAD));
    let routes: Vec<_> = host.spoken("said").iter().map(conversation_of).collect();
    assert_eq!(routes, ["group.2001", "group.2200", "person.3001", "group.2001"]);
}

#[test]
fn a_private_threads_name_is_not_told_outside_it() {
    let (host, server) = online();
    server.say(GROUP, &format!("what are <#{PRIVATE_THREAD}> and <#{THREAD}>"));

    let text = host.heard("what are").text;
    assert!(text.contains("a thread") && !text.contains("a secret"), "{text}");
}
