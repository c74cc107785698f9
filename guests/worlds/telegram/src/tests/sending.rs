use std::time::Duration;

use insula_sdk::testing::FakeHost;
use insula_sdk::{Notice, Plugin};
use serde_json::{Value, json};
use world_checks::{Checks, assert_matches, merged};

use super::server::{GROUP, PERSON, Sent, Server, in_group, online, refusal, reset, span};
use crate::ChatWorld;

const SEND: &str = "telegram_send";

fn in_private(text: &str) -> Value {
    json!({ "chat": PERSON.to_string(), "text": text })
}

/// Gives the messages that Telegram got.
fn send(host: &FakeHost<ChatWorld>, server: &Server, arguments: Value) -> Vec<Sent> {
    host.works(SEND, arguments);
    std::mem::take(&mut server.state.borrow_mut().sent)
}

fn styles(sent: &Sent) -> Vec<String> {
    let units: Vec<_> = sent.text.encode_utf16().collect();
    let style = |entity: &Value| {
        let (start, end) = span(entity);
        let detail = entity["url"].as_str().or(entity["language"].as_str()).map(|detail| format!(":{detail}"));
        let covered = String::from_utf16(&units[start..end]).unwrap();
        format!("{}:{covered}{}", entity["type"].as_str().unwrap(), detail.unwrap_or_default())
    };
    sent.entities.iter().map(style).collect()
}

#[test]
fn replies_within_a_topic_with_only_the_first_part_as_the_reply() {
    let (host, server) = online();
    server.post(in_group(json!({ "text": "topical", "is_topic_message": true, "message_thread_id": 12 })));
    assert_matches(&host.heard("topical").text, r", topic 12, message \d+");

    let receipt = host.works(SEND, json!({ "chat": GROUP, "topic": "12", "reply_to": 34, "text": "😀".repeat(2049) }));
    let sent = server.state.borrow().sent.clone();
    assert_eq!(receipt, format!("Telegram accepted 2 messages (id {}, {}).", sent[0].id, sent[1].id));
    let address = json!({ "chat_id": GROUP, "message_thread_id": 12 });
    let reply = json!({ "message_id": 34, "allow_sending_without_reply": true });
    assert_eq!(sent[0].fields, merged(&address, json!({ "reply_parameters": reply, "text": "😀".repeat(2048) })));
    assert_eq!(sent[1].fields, merged(&address, json!({ "text": "😀" })));
}

#[test]
fn keeps_all_parts_of_a_reply_in_the_topic_of_what_it_answers() {
    let (host, server) = online();
    let in_topic = |text: &str, topic: i64| {
        in_group(json!({ "text": text, "is_topic_message": true, "message_thread_id": topic }))
    };
    let (seen, unseen) =
        (server.post(in_topic("seen in a topic", 21)), server.message(in_topic("never passed on", 22)));
    host.heard("seen in a topic");

    for (message, topic) in [(seen, 21), (unseen, 22)] {
        let reply =
            json!({ "chat": GROUP.to_string(), "reply_to": message["message_id"], "text": "word ".repeat(1000) });
        let topics: Vec<_> = send(&host, server, reply).iter().map(|part| part.topic).collect();
        assert_eq!(topics, [Some(topic); 2]);
    }
}

#[test]
fn shows_typing_from_a_messages_delivery_until_its_answer() {
    let (host, server) = online();
    server.post(json!({ "text": "think it over" }));
    host.woken_by("think it over");
    host.wait(host.plugin.notify(Notice::Delivered(vec![1]))).unwrap();
    host.advance(Duration::from_secs(5));
    assert_eq!(send(&host, server, in_private("thought it over"))[0].text, "thought it over");
    host.advance(Duration::from_secs(60));

    let [(_, began), (fields, renewed)] = &server.calls("sendChatAction")[..] else { panic!("it is not shown twice") };
    assert_eq!((fields, renewed - began), (&json!({ "chat_id": PERSON, "action": "typing" }), 4000));
}

#[test]
fn waits_out_flood_control() {
    let (host, server) = online();
    server.script("sendMessage", Ok(refusal(429, "Too Many Requests: retry after 1", Some(1))));
    host.works(SEND, in_private("patience"));

    let [(_, refused), (_, repeated)] = &server.calls("sendMessage")[..] else { panic!("it is not sent twice") };
    assert_eq!(repeated - refused, 1000);
}

#[test]
fn repeats_no_part_that_may_have_arrived() {
    let (host, server) = online();
    server.pass("sendMessage");
    server.script("sendMessage", Err(reset()));
    let text = ["a", "b", "c"].map(|letter| letter.repeat(4000)).join("\n");

    let receipt = r"^Telegram accepted 1 message \(id \d+\)\. Part 2 of 3, .*may or may not.*rest was not sent";
    host.fails(SEND, in_private(&text), receipt);
    assert_eq!(server.calls("sendMessage").len(), 2);
    assert_matches(&host.spoken("bbbb")[0].text, ", unconfirmed: ");
}

#[test]
fn sends_markdown_as_entities_within_telegrams_rules_for_them() {
    let (host, server) = online();
    let text = "😀 **a `b` c** [`d`](https://example.com) [e](notes.md)\n\n> **注意：**f\n\n```js\ng()\n```";
    let sent = send(&host, server, in_private(text));

    assert_eq!(sent[0].text, "😀 a b c d e (notes.md)\n\n注意：f\n\ng()");
    let inline = ["bold:a ", "code:b", "bold: c", "text_link:d:https://example.com"];
    assert_eq!(styles(&sent[0]), [&inline[..], &["blockquote:注意：f", "bold:注意：", "pre:g():js"][..]].concat());
}

#[test]
fn loses_no_code_and_no_link_at_a_split_or_when_telegram_refuses_the_formatting() {
    let (host, server) = online();
    let lines = (0..500).map(|index| format!("  line({index})")).collect::<Vec<_>>().join("\n");
    let code = send(&host, server, in_private(&format!("```py\n{lines}\n```")));
    let [first, second] = &code[..] else { panic!("there are {} parts", code.len()) };
    for part in [first, second] {
        assert_eq!(styles(part), [format!("pre:{}:py", part.text)]);
    }
    assert_eq!(format!("{}\n{}", first.text, second.text), lines);

    let links = send(&host, server, in_private(&"[a](https://example.com) ".repeat(150)));
    assert_eq!(links.iter().flat_map(styles).count(), 150);

    server.script("sendMessage", Ok(refusal(400, "Bad Request: ENTITIES_TOO_LONG", None)));
    let plain = send(&host, server, in_private("**see** [this](https://example.com)"));
    assert_eq!((plain[0].text.as_str(), plain[0].entities.len()), ("see this\nhttps://example.com", 0));
}

#[test]
fn sends_nothing_of_a_call_that_is_at_fault() {
    let (host, server) = online();
    for (arguments, reason) in [
        (in_private(&"x ".repeat(50_000)), "the limit is 20"),
        (merged(&in_private("hello"), json!({ "reply_to": "latest" })), "`reply_to` must be a number"),
        (json!({ "chat": PERSON.to_string() }), "empty"),
    ] {
        host.fails(SEND, arguments, reason);
    }
    assert_eq!(server.calls("sendMessage"), []);
}
