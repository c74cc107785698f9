use insula_sdk::testing::{FakeHost, Route};
use serde_json::{Value, json};
use world_checks::{Checks, conversation_of};

use super::server::{Server, Upset};
use super::{joined, to_garden};
use crate::ChatWorld;

const SEND: &str = "irc_send";

fn with(settings: Value, has_accounts: bool) -> (FakeHost<ChatWorld>, &'static Server) {
    let (host, server) = joined();
    server.state.borrow_mut().has_no_accounts = !has_accounts;
    if !has_accounts {
        host.change_settings(json!({ "server": "plain.test" }));
    }
    host.change_settings(settings);
    host.press("reconnect");
    host.online();
    (host, server)
}

/// Of a private line from somebody who is logged in so, or not at all.
fn conversation(host: &FakeHost<ChatWorld>, server: &Server, nick: &str, account: Option<&str>) -> String {
    let (text, tag) = (format!("line {}.", host.events().len()), account.map(|name| format!("@account={name} ")));
    server.tell(format!("{}:{nick}!user@host PRIVMSG helper :{text}", tag.unwrap_or_default()));
    host.conversation_with(&text)
}

fn to(target: &str) -> Value {
    json!({ "target": target, "text": "said" })
}

#[test]
fn without_accounts_a_nickname_is_the_person_in_any_case() {
    let (host, server) = with(json!({ "owners": ["Boss"] }), false);
    server.tell(":boss!user@host PRIVMSG #GARDEN :in public");
    assert_eq!(Route::of(&host.heard("in public")), Route::guest("group.garden", "#GARDEN"));
    assert_eq!(["BOSS", "Reader"].map(|nick| conversation(&host, server, nick, None)), ["main", "person.reader"]);

    for target in ["boss", "#garden", "garden", "nobody"] {
        host.keeps_out("person.reader", SEND, to(target));
    }
    host.keeps_out("group.garden", SEND, to("reader"));
    host.works_for("person.reader", SEND, to("READER"));
    host.works_for("group.garden", SEND, to("#Garden"));
    host.works(SEND, to("boss"));
    let routes: Vec<_> = host.spoken("said").iter().map(conversation_of).collect();
    assert_eq!(routes, ["person.reader", "group.garden", "main"]);
    assert!(!server.has_got("WHOIS boss"));
}

#[test]
fn with_accounts_whoever_takes_an_owners_nickname_is_a_guest() {
    let (host, server) = with(json!({ "owners": ["boss"] }), true);
    let conversations =
        [Some("Boss"), None, Some("*"), Some("other")].map(|account| conversation(&host, server, "boss", account));
    assert_eq!(conversations, ["main", "person.boss", "person.boss", "person.boss@other"]);
    host.trouble(r#""boss" was taken for a guest"#);
    assert!(!host.has_logged("boss"));

    host.fails(SEND, to("boss"), "not logged in as the person who is meant");
    assert!(server.texts().is_empty());
    host.works_for("person.boss", SEND, to("boss"));
    server.state.borrow_mut().accounts.insert("boss", "boss");
    host.works(SEND, to("boss"));
    assert!(host.call_as_guest(&["person.boss"], SEND, to("boss")).failed);
    assert_eq!(host.spoken("said").iter().map(conversation_of).collect::<Vec<_>>(), ["person.boss", "main"]);
}

#[test]
fn the_operator_can_name_an_owners_account_or_trust_the_nickname() {
    let settings = json!({ "owners": ["boss", "free"], "accounts": { "Boss": "chief", "free": "*" } });
    let (host, server) = with(settings.clone(), true);
    assert_eq!(conversation(&host, server, "boss", Some("chief")), "main");
    assert_eq!(conversation(&host, server, "boss", Some("boss")), "person.boss@boss");
    assert_eq!(conversation(&host, server, "free", None), "main");

    let (host, server) = with(settings, false);
    assert_eq!(conversation(&host, server, "boss", None), "person.boss");
}

#[test]
fn when_a_server_stops_telling_accounts_an_owners_nickname_is_not_enough() {
    let (host, server) = with(json!({ "owners": ["boss"] }), true);
    let warns = |host: &FakeHost<ChatWorld>| host.page("en").lamps.iter().any(|lamp| lamp.label == "Accounts");
    assert!(!warns(&host));
    server.state.borrow_mut().has_no_accounts = true;
    let host = host.stop().start();
    host.online();
    assert_eq!(conversation(&host, server, "boss", None), "person.boss");
    host.fails(SEND, to("boss"), "not logged in as the person who is meant");
    assert!(warns(&host));

    host.change_settings(json!({ "accounts": { "boss": "*" } }));
    host.press("reconnect");
    host.online();
    assert_eq!(conversation(&host, server, "boss", None), "main");
    assert!(!warns(&host));
}

#[test]
fn a_guests_conversation_is_not_inherited_with_the_nickname_nor_sent_to_its_new_holder() {
    let (host, server) = joined();
    let logged_in = "person.reader@ann";
    assert_eq!(
        [Some("Ann"), None].map(|account| conversation(&host, server, "reader", account)),
        [logged_in, "person.reader"]
    );

    assert!(host.call_as_guest(&[logged_in], SEND, to("reader")).failed);
    server.state.borrow_mut().accounts.insert("reader", "Ann");
    for lines in [vec![":irc.test 263 helper WHOIS :Please wait a while"], Vec::new()] {
        server.upset_next("WHOIS", Upset::Tell(lines));
        host.fails(SEND, to("reader"), "not known who has that nickname");
    }
    assert!(server.texts().is_empty());
    host.works_for(logged_in, SEND, to("reader"));
    host.works(SEND, to("reader"));
    assert_eq!(host.spoken("said").iter().map(conversation_of).collect::<Vec<_>>(), [logged_in; 2]);
}

#[test]
fn replies_to_two_rooms_at_once_are_both_confirmed() {
    let (host, server) = with(json!({}), false);
    let long = host.begin_as_guest(&["group.garden"], SEND, to_garden(&"line\n".repeat(10)));
    let short = host.begin_as_guest(&["person.reader"], SEND, to("reader"));

    assert_eq!([long, short].map(|call| host.finish(call).failed), [false; 2]);
    assert_eq!(server.texts().len(), 11);
}
