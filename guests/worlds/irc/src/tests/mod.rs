//! The World on the fake host. Logging in, TLS and sampling are tested in the real host, in `tests/worlds`.

mod conversations;
mod server;

use insula_sdk::LampState::{Error, Loading, Online};
use insula_sdk::testing::FakeHost;
use serde_json::{Value, json};
use world_checks::{Checks, awaits_answer};

use self::server::{Server, Upset};
use crate::ChatWorld;

/// The place of the channels' lamp.
const CHANNELS: usize = 1;

fn joined() -> (FakeHost<ChatWorld>, &'static Server) {
    let server: &Server = Box::leak(Box::default());
    let host = FakeHost::<ChatWorld>::new().setting("server", "irc.test").setting("nick", "helper");
    let host = host.setting("channels", vec!["#garden"]).setting("people", vec!["reader"]);
    let host = host.listen(move |peer| server.accept(peer)).start();
    host.lamp_at(CHANNELS, Online, "In 1 of 1");
    (host, server)
}

fn to_garden(text: &str) -> Value {
    json!({ "target": "#garden", "text": text })
}

#[test]
fn reads_what_clients_send_and_passes_over_what_is_not_talk() {
    let (host, server) = joined();
    // Tags, the line after its source, and how its event goes on after the sender.
    let cases: [(&str, &[u8], &str); 10] = [
        ("", b"PRIVMSG #GARDEN :\x02bold\x02 \x0304,12red\x03,5 \x04ff0000hex", r##""#GARDEN": "bold red,5 hex""##),
        ("", b"PRIVMSG #garden :\x01ACTION waves at HELPER\x01", r##""#garden", to you, action: "waves at HELPER""##),
        ("", b"PRIVMSG @#garden :helpers and helper_", r##""#garden": "helpers and helper_""##),
        ("", b"NOTICE #garden :helper, note", r##""#garden", notice: "helper, note""##),
        ("@time=x;account=acc ", b"PRIVMSG #garden :: a :b", r##""#garden", logged in as "acc": ": a :b""##),
        ("", b"PRIVMSG #garden :caf\xe9", "\"#garden\": \"caf\u{fffd}\""),
        ("", "PRIVMSG #garden :helperä and éhelper".as_bytes(), r##""#garden": "helperä and éhelper""##),
        ("", "PRIVMSG #garden :请问helper在吗".as_bytes(), r##""#garden", to you: "请问helper在吗""##),
        ("@bot ", b"PRIVMSG #garden :helper: beep", r##""#garden", from a bot: "helper: beep""##),
        ("", b"PRIVMSG #garden :\xe4\xbd\xa0\xe5\xa5", "\"#garden\": \"你\u{fffd}\""),
    ];
    server.tell(":ChanServ!services@services.test NOTICE helper :Welcome");
    server.tell(":irc.test NOTICE #garden :from the server");
    for (tags, line, _) in cases {
        server.tell([tags.as_bytes(), ":Other!user@host ".as_bytes(), line].concat());
    }

    let texts: Vec<_> = host.stored("").into_iter().map(|event| event.text).collect();
    assert_eq!(texts, cases.map(|(.., rest)| format!("\"Other\" in {rest}")));
}

#[test]
fn keeps_a_listed_persons_notice_and_query_without_waking_and_a_replayed_line_once() {
    let (host, server) = joined();
    let replayed = "@time=2024-03-05T08:30:00.000Z :reader!user@host PRIVMSG #garden :said long ago";
    let with_id = "@msgid=7 :reader!user@host PRIVMSG #garden :has an id";
    for line in [replayed, replayed, with_id, replayed, replayed, with_id] {
        server.tell(line);
    }
    server.post_in_private("after the replay");
    host.woken_by("after the replay");
    server.tell(":reader!user@host NOTICE helper :automatic");
    server.post_in_private("\x01VERSION\x01");

    for text in [r#"CTCP "VERSION""#, r#"notice: "automatic""#] {
        assert!(!awaits_answer(&host.heard(text)), "{text}");
    }
    assert!(server.has_got("CAP REQ :account-tag message-tags server-time"));
    assert_eq!(host.stored(r#"sent 2024-03-05 08:30: "said long ago""#).len(), 2);
    assert_eq!(host.stored("has an id").len(), 1);
}

#[test]
fn sends_markdown_as_control_codes_or_without_where_they_are_refused_and_an_action() {
    let (host, server) = joined();
    host.works("irc_send", to_garden("**a *b*** [c](https://example.com)&#1;\n/me waves"));
    server.state.borrow_mut().refuses_formatting = true;
    host.works("irc_send", to_garden("`d`"));

    assert_eq!(server.texts(), ["\x02a \x1Db\x02\x1D c (https://example.com)", "\x01ACTION waves\x01", "d"]);
}

#[test]
fn sends_a_message_again_that_the_server_has_dropped_for_flooding() {
    let (host, server) = joined();
    let throttled = ":irc.test NOTICE helper :*** Message to #garden throttled due to flooding";
    server.upset_next("PRIVMSG", Upset::Tell(vec![throttled]));

    host.works("irc_send", to_garden("in a lively channel"));
    assert_eq!(server.texts(), ["in a lively channel"]);
}

#[test]
fn reports_malformed_and_oversized_lines_and_stays_connected() {
    let (host, server) = joined();
    server.tell(":only-a-source");
    server.post_in_private(&"x".repeat(100_000));
    server.tell("PRIVMSG");
    server.tell("PING :still there");
    server.post_in_private("behind them");
    host.woken_by("behind them");

    host.trouble("malformed line.*only-a-source");
    host.trouble("over 8703 bytes");
    assert_eq!(host.stored("xxxx"), []);
    assert!(server.has_got("PONG :still there"));
    assert_eq!(server.state.borrow().connections, 1);
}

#[test]
fn lets_no_text_become_a_command_and_slows_down_after_a_burst() {
    let (host, server) = joined();
    let began = insula_sdk::clock::now();
    host.works("irc_send", to_garden("one\r\nQUIT :bye\r\x01DCC\0 x\x01\n\n4\n5\n6\n7"));

    assert_eq!(server.texts(), ["one", "QUIT :bye", "DCC x", "4", "5", "6", "7"]);
    let times: Vec<_> = server.state.borrow().sent.iter().map(|(_, at)| at - began).collect();
    assert_eq!(times, [0, 0, 0, 0, 0, 1000, 2000]);
    host.fails("irc_send", json!({ "target": "#garden,#other", "text": "both" }), "listed");
}

#[test]
fn shows_that_it_was_kicked_and_returns_when_invited() {
    let (host, server) = joined();
    server.tell(":op!user@host KICK #garden helper :too chatty");
    host.lamp_at(CHANNELS, Error, "#garden: kicked by op: too chatty");

    server.tell(":op!user@host INVITE helper #Garden");
    host.lamp_at(CHANNELS, Online, "In 1 of 1");
}

#[test]
fn leaves_a_channel_that_it_was_forwarded_to_and_tries_a_refused_one_again() {
    let (host, server) = joined();
    let refusals = vec![
        ":irc.test 470 helper #full #overflow :Forwarding to another channel",
        ":irc.test 480 helper #split :Cannot join channel (+j)",
    ];
    server.upset_next("JOIN", Upset::Tell(refusals));
    host.change_settings(json!({ "channels": ["#garden", "#full", "#split"] }));

    host.lamp_at(CHANNELS, Error, "#full: .*#overflow; #split: Cannot join");
    host.lamp_at(CHANNELS, Online, "In 3 of 3");
    assert!(server.has_got("PART #overflow"));
}

#[test]
fn does_not_claim_a_message_that_a_busy_server_dropped_or_that_came_before_its_join() {
    let (host, server) = joined();
    server.upset_next("PRIVMSG", Upset::Tell(vec![":irc.test 263 helper PRIVMSG :Please wait a while"]));
    host.fails("irc_send", to_garden("too soon"), "was not sent.*wait a while");

    server.upset_next("JOIN", Upset::Tell(Vec::new()));
    host.change_settings(json!({ "channels": ["#garden", "#slow"] }));
    host.lamp_at(CHANNELS, Loading, "In 1 of 2");
    server.upset_next("PRIVMSG", Upset::Tell(vec![":irc.test 404 helper #slow :No outside messages"]));
    host.fails("irc_send", json!({ "target": "#slow", "text": "hello" }), "was not sent.*No outside messages");
}

#[test]
fn does_not_claim_a_message_that_the_connections_end_left_unconfirmed() {
    let (host, server) = joined();
    server.upset_next("PRIVMSG", Upset::Cut);

    host.fails("irc_send", to_garden("into the void"), "may or may not have arrived");
}

#[test]
fn backs_off_through_an_outage() {
    let (host, server) = joined();
    server.outage.assert_is_sat_out(&host, || server.cut(), |text| server.post_in_private(text));
}
