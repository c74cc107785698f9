//! Who becomes an owner, and how. It is the same on every platform.

use insula_sdk::testing::FakeHost;
use insula_sdk::{LampState, StateWrite, state};
use serde_json::{Value, json};
use world_checks::Checks;

use super::server::{Server, from_person, in_group, online, prepared};
use crate::ChatWorld;

type Host = FakeHost<ChatWorld>;

/// With the state that release 0.1.0 leaves once it has connected.
fn upgraded(settings: Value) -> (Host, &'static Server) {
    let (mut host, server) = prepared();
    host.wait(insula_sdk::save("identity", &"Helper @helper_bot")).unwrap();
    for (name, value) in settings.as_object().unwrap() {
        host = host.setting(name, value.clone());
    }
    (host.start(), server)
}

fn conversation_of_person(host: &Host, server: &Server, id: i64) -> String {
    let text = format!("line {}.", host.events().len());
    server.post(from_person(id, "Canary", &text));
    host.conversation_with(&text)
}

fn asks(host: &Host) -> bool {
    host.page("en").lamps.iter().any(|lamp| lamp.label == "Owner" && lamp.state == LampState::Error)
}

fn told(host: &Host) -> Vec<Value> {
    host.owner_chats().into_iter().map(|(_, arguments)| arguments["chat"].clone()).collect()
}

fn stored(host: &Host) -> String {
    let value = |key| String::from_utf8(host.wait(state::get(key)).unwrap().unwrap()).unwrap();
    host.wait(state::keys(String::new())).unwrap().into_iter().map(value).collect()
}

fn knock(host: &Host, server: &Server, id: i64) {
    server.post(from_person(id, "Canary", "let me in"));
    host.badge("Not listed", &id.to_string());
}

#[test]
fn on_a_new_mount_a_sole_person_stays_a_guest_until_the_operator_answers() {
    let (host, server) = online();
    let host = host.stop().start();
    assert_eq!(conversation_of_person(&host, server, 4101), "person.4101");
    assert!(asks(&host) && told(&host).is_empty());

    host.act("make-owner", json!({ "who": "person:4101" })).unwrap();
    assert_eq!(told(&host), ["4101"]);
    let host = host.kill().start();
    assert_eq!(conversation_of_person(&host, server, 4101), "main");
    assert!(!asks(&host) && host.has_badge("Owners", "4101") && told(&host) == ["4101"]);

    host.act("make-guest", json!({ "who": "person:4101" })).unwrap();
    assert_eq!(conversation_of_person(&host, server, 4101), "person.4101");
    assert!(!asks(&host) && told(&host).is_empty());
}

#[test]
fn after_an_upgrade_a_sole_person_is_the_owner_for_as_long_as_they_are_listed() {
    let (host, server) = upgraded(json!({}));
    host.change_settings(json!({ "people": ["4101", "4102"] }));
    let host = host.kill().start();
    assert_eq!([4101, 4102].map(|id| conversation_of_person(&host, server, id)), ["main", "person.4102"]);
    assert!(!asks(&host));

    host.change_settings(json!({ "people": ["4102"] }));
    let host = host.kill().start();
    host.change_settings(json!({ "people": ["4101", "4102"] }));
    assert_eq!([4101, 4102].map(|id| conversation_of_person(&host, server, id)), ["person.4101", "person.4102"]);
    assert!(asks(&host));
}

#[test]
fn a_person_who_takes_the_place_of_another_at_the_upgrade_is_a_guest() {
    for (listed, conversation) in [(4101, "main"), (4102, "person.4102")] {
        let (host, server) = online();
        conversation_of_person(&host, server, 4101);
        let host = host.stop().setting("people", vec![listed.to_string()]);
        host.wait(state::write(vec![StateWrite { key: "owners".into(), value: None }])).unwrap();

        assert_eq!(conversation_of_person(&host.start(), server, listed), conversation);
    }
}

#[test]
fn the_setting_overrules_what_an_upgrade_would_guess() {
    let (host, server) = upgraded(json!({ "owners": [] }));
    assert_eq!(conversation_of_person(&host, server, 4101), "person.4101");
    assert!(!asks(&host));

    let (host, server) = upgraded(json!({}));
    host.change_settings(json!({ "owners": ["4102"] }));
    assert_eq!([4101, 4102].map(|id| conversation_of_person(&host, server, id)), ["person.4101", "main"]);
    assert_eq!(told(&host), ["4102"]);
    assert!(host.act("make-guest", json!({ "who": "person:4102" })).is_err());
    host.change_settings(json!({ "owners": null }));
    assert_eq!(conversation_of_person(&host.kill().start(), server, 4101), "person.4101");
}

#[test]
fn after_an_upgrade_with_several_people_all_are_guests_and_the_page_asks() {
    let (host, server) = upgraded(json!({ "people": ["4101", "4102"] }));
    assert_eq!([4101, 4102].map(|id| conversation_of_person(&host, server, id)), ["person.4101", "person.4102"]);
    knock(&host, server, 4103);
    host.act("listen", json!({ "who": "person:4103" })).unwrap();
    assert!(asks(&host));

    host.press("no-owner");
    assert!(!asks(&host.kill().start()));
}

#[test]
fn letting_someone_in_asks_whether_that_is_the_owner() {
    let (host, server) = prepared();
    let host = host.setting("people", json!([])).setting("chats", json!([])).start();
    server.post(in_group(json!({ "text": "let us in" })));
    [4102, 4103].into_iter().for_each(|id| knock(&host, server, id));
    assert!(host.page("en").actions[0].parameters.as_ref().unwrap().contains("is the owner"));

    assert!(host.act("listen", json!({ "who": "chat:-100501", "owner": true })).is_err());
    host.act("listen", json!({ "who": "person:4102" })).unwrap();
    assert!(!asks(&host));
    host.act("listen", json!({ "who": "person:4103", "owner": true })).unwrap();
    assert_eq!([4102, 4103].map(|id| conversation_of_person(&host, server, id)), ["person.4102", "main"]);

    host.act("forget", json!({ "who": "person:4103" })).unwrap();
    assert!(told(&host).is_empty());
    knock(&host, server, 4103);
    host.act("listen", json!({ "who": "person:4103" })).unwrap();
    assert_eq!(conversation_of_person(&host, server, 4103), "person.4103");
}

#[test]
fn the_state_keeps_no_listed_persons_name_and_the_page_still_shows_it() {
    let (host, server) = prepared();
    let old = |id: &str| json!([{ "kind": "direct", "id": id, "name": "Canary" }]);
    let roster = json!({ "added": old("4104"), "strangers": [], "named": old("4101") });
    host.wait(async move { insula_sdk::save("roster", &roster).await }).unwrap();
    let host = host.start();
    [4102, 4103].into_iter().for_each(|id| knock(&host, server, id));
    host.act("listen", json!({ "who": "person:4102" })).unwrap();
    host.change_settings(json!({ "people": ["4101", "4103"] }));
    conversation_of_person(&host, server, 4102);

    assert!(stored(&host).contains("4104") && !stored(&host).contains("Canary"), "{}", stored(&host));
    assert!(host.has_badge("People", r#"^("Canary" \(id \d+\)(, )?){4}$"#));
    host.kill().start().badge("People", r#"^4101, 4103, 4104, "Canary" \(id 4102\)$"#);
}

#[test]
fn the_state_keeps_no_listed_groups_title_and_the_page_still_shows_it() {
    let (host, server) = prepared();
    let old = |id: &str| json!([{ "kind": "group", "id": id, "name": "Canary" }]);
    let roster = json!({ "added": old("-4"), "strangers": [], "named": old("-1") });
    host.wait(async move { insula_sdk::save("roster", &roster).await }).unwrap();
    let host = host.setting("chats", json!(["-1"])).start();
    let post = |id: i64, text: &str| {
        server.post(json!({ "chat": { "id": id, "type": "supergroup", "title": "Canary" }, "text": text }));
    };
    for id in [-2, -3] {
        post(id, "let us in");
        host.badge("Not listed", &id.to_string());
    }
    host.act("listen", json!({ "who": "chat:-2" })).unwrap();
    host.change_settings(json!({ "chats": ["-1", "-3"] }));
    post(-3, "we are in");
    host.heard("we are in");

    assert!(stored(&host).contains("-4") && !stored(&host).contains("Canary"), "{}", stored(&host));
    assert!(host.has_badge("Chats", r#"^("Canary" \(id -\d\)(, )?){4}$"#));
    host.kill().start().badge("Chats", r#"^-1, "Canary" \(id -3\), -4, -2$"#);
}
