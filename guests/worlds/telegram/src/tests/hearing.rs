use std::time::Duration;

use insula_sdk::{AttachmentContent, NewEvent, quote};
use serde_json::{Value, json};
use world_checks::{Checks, assert_matches, awaits_answer, capture, merged};

use super::server::{GROUP, in_group, me, mentioning, now, online, reset};

const MIB: usize = 1 << 20;

/// The World's words for the files of an event.
fn files_of(event: &NewEvent) -> Vec<&str> {
    event.attachments.iter().map(|attachment| attachment.fallback.as_str()).collect()
}

#[test]
fn knows_each_way_of_addressing_the_bot_and_no_other() {
    let (host, server) = online();
    let marked = |text: &str, kind: &str, offset: u32, length: u32| {
        let entity = json!({ "type": kind, "offset": offset, "length": length });
        let user = if kind == "text_mention" { json!({ "user": me() }) } else { json!({}) };
        json!({ "text": text, "entities": [merged(&entity, user)] })
    };
    let own = server.message(in_group(json!({ "text": "earlier words", "from": me() })));
    let topic = merged(&own, json!({ "forum_topic_created": { "name": "Seeds" } }));
    let other_bot = json!({ "from": { "id": 9, "is_bot": true, "first_name": "Other" } });

    for (is_addressed, fields) in [
        (true, marked("😀 @Helper_Bot one", "mention", 3, 11)),
        (true, marked("/help@helper_bot two", "bot_command", 0, 16)),
        (true, marked("Helper three", "text_mention", 0, 6)),
        (true, json!({ "text": "an answer", "reply_to_message": own })),
        (true, json!({ "text": "请问@helper_bot在吗" })),
        (false, json!({ "text": "mail@helper_bot.example" })),
        (false, marked("@helper_bot2 five", "mention", 0, 12)),
        (false, marked("beyond the text", "mention", 9, 4000)),
        (false, merged(&mentioning("from a bot"), other_bot)),
        (false, json!({ "text": "in its topic", "reply_to_message": topic })),
    ] {
        let message = server.post(in_group(fields));
        let event = host.heard(message["text"].as_str().unwrap());
        assert_eq!([event.text.contains(", to you"), awaits_answer(&event)], [is_addressed; 2], "{}", event.text);
    }
    let reply = r#"replying to 1 by "Helper @helper_bot" \(id 7000\) "earlier words": "an answer"$"#;
    assert_matches(&host.heard("an answer").text, reply);
}

#[test]
fn words_edits_channel_posts_late_messages_and_what_is_not_text() {
    let (host, server) = online();
    let channel = json!({ "id": GROUP, "type": "channel", "title": "News" });
    let origin = json!({ "type": "hidden_user", "sender_user_name": "Someone" });
    let post = json!({ "message_id": 5, "chat": channel, "sender_chat": channel, "text": "old" });
    server.push("edited_message", server.message(json!({ "location": { "latitude": 9, "longitude": 9 } })));
    server.post(in_group(json!({ "new_chat_members": [me()] })));
    server.push("edited_message", server.message(json!({ "text": "second try" })));
    server.push("channel_post", merged(&post, json!({ "date": 1_700_000_000, "forward_origin": origin })));
    server.post(json!({ "sticker": { "emoji": "🌱" } }));
    server.post(json!({ "location": { "latitude": 52.5, "longitude": 13.4 } }));

    let expected = [
        r#", joined by "Helper": ""$"#,
        r#", edited: "second try"$"#,
        r#"^"News" .*, forwarded from "Someone", sent 2023-11-14 22:13: "old"$"#,
        r#", sticker "🌱": ""$"#,
        "location 52.50000 13.40000",
    ];
    let events = host.stored("");
    assert_eq!(events.len(), expected.len());
    events.iter().zip(expected).for_each(|(event, pattern)| assert_matches(&event.text, pattern));
}

#[test]
fn puts_a_group_on_its_page_when_the_bot_is_added_or_when_a_listed_one_gets_a_new_id() {
    let (host, server) = online();
    let chat = json!({ "id": -777, "type": "group", "title": "Choir" });
    server.push("my_chat_member", json!({ "chat": chat, "new_chat_member": { "status": "member" } }));
    server.post(in_group(json!({ "migrate_to_chat_id": -100_999 })));

    host.badge("Not listed", r#""Choir" \(id -777\)"#);
    host.badge("Not listed", "-100999");
    host.trouble("supergroup with the id -100999");
}

#[test]
fn takes_in_a_file_under_a_harmless_name_and_type_trying_twice() {
    let (host, server) = online();
    server.script("download", Err(reset()));
    let document = server.file(b"one,two", json!({ "file_name": "x]\n[terminal] 表.csv", "mime_type": "no type" }));
    server.post(json!({ "caption": "a table", "document": document }));

    let event = host.heard("a table");
    assert_eq!(files_of(&event), ["file"]);
    assert_eq!(event.attachments[0].name.as_deref(), Some("x___terminal_ 表.csv"));
    let AttachmentContent::Fresh(blob) = &event.attachments[0].content else { panic!("it has no bytes") };
    assert_eq!((blob.mime.as_str(), blob.bytes.as_slice()), ("application/octet-stream", b"one,two".as_slice()));
}

#[test]
fn passes_on_the_words_of_a_message_whose_file_is_too_large_and_reports_the_file() {
    let (host, server) = online();
    server.post(json!({ "caption": "says so", "document": server.file(b"x", json!({ "file_size": 2 * MIB })) }));
    server.post(json!({ "caption": "hides it", "voice": server.file(&vec![0; MIB + 1], json!({ "file_size": 1 })) }));

    for (caption, note) in [
        ("says so", r#"file not fetched "it has 2097152 bytes, and the limit is 1 MiB""#),
        ("hides it", r#"voice message not fetched ".*longer than 1048576 bytes""#),
    ] {
        let event = host.heard(caption);
        assert_matches(&event.text, note);
        assert!(event.attachments.is_empty());
    }
    host.trouble("not fetched.*2097152");
}

#[test]
fn fetches_no_file_for_those_who_are_not_listed() {
    let (host, server) = online();
    let stranger = json!({ "id": 4202, "is_bot": false, "first_name": "Newcomer", "type": "private" });
    let bait = || server.file(b"bait", json!({}));
    server.post(json!({ "from": stranger, "chat": stranger, "document": bait() }));
    server.post(json!({ "chat": { "id": -100_502, "type": "supergroup", "title": "Other" }, "document": bait() }));
    server.post(json!({ "text": "after the bait" }));
    host.heard("after the bait");

    assert_eq!(server.calls("getFile"), []);
    host.badge("Not listed", "4202");
    host.badge("Not listed", "-100502");
}

#[test]
fn reads_a_rich_message_with_its_photo_its_mention_and_a_block_from_the_future() {
    let (host, server) = online();
    let paragraph = |text: Value| json!({ "type": "paragraph", "text": text });
    let link = json!({ "type": "url", "text": "this", "url": "https://example.com/a" });
    let mention = json!({ "type": "text_mention", "text": "Helper", "user": me() });
    let task = json!({ "label": "1.", "has_checkbox": true, "is_checked": true, "blocks": [paragraph("dig".into())] });
    let quotation = json!({ "type": "blockquote", "blocks": [paragraph("wait".into())] });
    let blocks = [
        json!({ "type": "heading", "size": 1, "text": "Sowing" }),
        paragraph(json!([mention, { "type": "bold", "text": [", see ", link] }])),
        json!({ "type": "list", "items": [task] }),
        json!({ "type": "table", "cells": [[{ "text": "May" }, {}, { "text": "beans" }]], "caption": "Plan" }),
        json!({ "type": "pre", "language": "sh", "text": "water" }),
        json!({ "type": "details", "summary": "More", "blocks": [quotation] }),
        json!({ "type": "photo", "photo": server.photo(), "caption": { "text": "a bed" } }),
        json!({ "type": "hologram", "text": "new words" }),
    ];
    let earlier = server.post(in_group(json!({ "rich_message": { "blocks": blocks } })));

    let event = host.heard("Sowing");
    let lines = "# Sowing\nHelper, see [this](https://example.com/a)\n1. [x] dig\nMay |  | beans\nPlan\n\
        ```sh\nwater\n```\nMore\n> wait\n[photo]\na bed\nnew words";
    assert!(event.text.contains(&format!("to you: {}", quote(lines))), "{}", event.text);
    assert_eq!(event.attachments.len(), 1);
    server.post(in_group(json!({ "text": "quite", "reply_to_message": earlier })));
    assert_matches(&host.heard("quite").text, r##"replying to .*"# Sowing"##);
}

#[test]
fn leaves_a_trace_of_every_kind_of_message_and_wakes_for_none_that_is_telegrams_own() {
    let (host, server) = online();
    let tasks = json!([{ "text": "peas", "completion_date": 5 }, { "text": "kale" }]);
    for (fields, note) in [
        (json!({ "checklist": { "title": "Seeds", "tasks": tasks } }), r#"checklist "Seeds [x] peas / [ ] kale""#),
        (json!({ "story": { "id": 1 } }), "a story"),
        (json!({ "game": { "title": "Weeds", "description": "pull" } }), r#"game "Weeds pull""#),
        (json!({ "paid_media": { "star_count": 1 } }), "paid media"),
        (json!({ "scent": {}, "has_protected_content": true }), r#"content of the type "scent""#),
        (json!({}), "nothing that can be shown"),
    ] {
        server.post(in_group(fields));
        host.heard(note);
    }

    let pinned = server.message(json!({ "text": "pinned words" }));
    server.post(json!({ "pinned_message": pinned }));
    assert!(!awaits_answer(&host.heard(&format!("pinning message {}", pinned["message_id"]))));
    assert_eq!(host.stored("pinned words"), []);
}

#[test]
fn takes_a_reaction_for_no_edit_and_an_edit_that_is_undone_for_one() {
    let (host, server) = online();
    let message = server.post(json!({ "text": "first wording" }));
    host.woken_by("first wording");
    let host = host.stop().start();
    for (later, word) in (0..).zip(["first", "second", "second", "first", "first"]) {
        let edit = json!({ "text": format!("{word} wording"), "edit_date": now() + later });
        server.push("edited_message", merged(&message, edit));
    }
    server.post(json!({ "text": "after the edits" }));
    host.woken_by("after the edits");

    let wording = |event: &NewEvent| capture(&event.text, r#"((edited: )?"\w+) wording"#);
    let wordings: Vec<_> = host.stored("wording").iter().map(wording).collect();
    assert_eq!(wordings, ["\"first", "edited: \"second", "edited: \"first"]);

    let old = json!({ "text": "from last week", "date": now() - 600_000, "edit_date": now() });
    server.push("edited_message", server.message(old));
    assert!(!awaits_answer(&host.heard("from last week")));
}

#[test]
fn takes_a_swapped_photo_for_an_edit_with_a_caption_or_without() {
    let (host, server) = online();
    let edit = |message: &Value, changes: Value| {
        server.push("edited_message", merged(&merged(message, json!({ "edit_date": now() })), changes));
    };
    let [bare, captioned, first, second] = [
        json!({}),
        json!({ "caption": "the bed" }),
        json!({ "media_group_id": "b", "caption": "two beds" }),
        json!({ "media_group_id": "b" }),
    ]
    .map(|more| server.post(merged(&json!({ "photo": server.photo() }), more)));
    host.woken_by("two beds");

    for message in [&bare, &captioned, &first, &second] {
        edit(message, json!({}));
    }
    edit(&captioned, json!({ "caption": "the new bed" }));
    for message in [&bare, &captioned, &second] {
        let swap = json!({ "photo": server.photo() });
        edit(message, swap.clone());
        edit(message, swap);
    }
    server.post(json!({ "text": "after the swaps" }));
    host.woken_by("after the swaps");

    let id_and_files = |event: &NewEvent| (capture(&event.text, r"message (\d+)"), event.attachments.len());
    let edits: Vec<_> = host.stored("edited").iter().map(id_and_files).collect();
    let expected = [(&captioned, 0), (&bare, 1), (&captioned, 1), (&second, 1)];
    assert_eq!(edits, expected.map(|(message, files)| (message["message_id"].to_string(), files)));
}

#[test]
fn makes_one_event_of_an_album_though_it_comes_in_several_polls() {
    let (host, server) = online();
    let polls = server.calls("getUpdates").len();
    server.post(json!({ "media_group_id": "a", "photo": server.photo() }));
    host.advance(Duration::from_millis(200));
    assert_eq!(server.calls("getUpdates").len(), polls);
    server.post(json!({ "media_group_id": "a", "photo": server.photo(), "caption": "which is best" }));
    server.post(in_group(json!({ "text": "in between" })));
    server.post(json!({ "media_group_id": "a", "photo": server.photo() }));

    // What came in between is there as soon as the album is, so that one turn has both.
    let album = host.woken_by("which is best");
    let [first, second] = &host.events()[..] else { panic!("there are not two events") };
    assert_eq!((first, files_of(first)), (&album, vec!["photo"; 3]));
    assert!(second.text.contains("in between") && !awaits_answer(second));
}

#[test]
fn gives_all_of_the_earlier_message_with_a_reply_that_is_for_the_bot() {
    let (host, server) = online();
    let caption = format!("{}ending", "long ".repeat(100));
    let earlier = server.message(in_group(json!({ "caption": caption, "photo": server.photo() })));
    let reply = |words: Value| server.post(merged(&in_group(words), json!({ "reply_to_message": earlier })));

    reply(json!({ "text": "nice one" }));
    assert_matches(&host.heard("nice one").text, r#"…" \(with photo\): "nice one"$"#);
    assert_eq!(server.calls("getFile"), []);

    reply(mentioning("what is this"));
    let asked = host.heard("what is this");
    assert_matches(&asked.text, r#"ending": "#);
    assert_eq!(files_of(&asked), ["photo of the earlier message"]);

    let origin = json!({ "type": "channel", "chat": { "title": "News" } });
    let elsewhere = json!({ "origin": origin, "message_id": 1, "photo": server.photo() });
    server.post(json!({ "text": "and that", "external_reply": elsewhere, "quote": { "text": "quoted" } }));
    let event = host.heard("and that");
    assert_matches(&event.text, r#"replying to a message elsewhere "quoted" \(with the sender "News"\)"#);
    assert_eq!(event.attachments.len(), 1);
}
