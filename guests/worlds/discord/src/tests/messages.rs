use serde_json::json;
use world_checks::{Checks, assert_matches, awaits_answer, merged};

use super::server::{GROUP, PERSON, PRIVATE, online};

#[test]
fn an_edit_is_heard_once_and_neither_a_links_preview_nor_a_pin_is() {
    let (host, server) = online();
    let message = server.say(GROUP, "teh typo");
    server.dispatch("MESSAGE_UPDATE", merged(&message, json!({ "embeds": [{ "title": "preview" }] })));
    for is_pinned in [false, true] {
        let edit =
            json!({ "content": "the typo", "edited_timestamp": "2030-01-01T00:00:01.000Z", "pinned": is_pinned });
        server.dispatch("MESSAGE_UPDATE", merged(&message, edit));
    }

    for text in ["teh typo", r#"edited: "the typo""#] {
        assert_eq!(host.stored(text).len(), 1, "{text}");
    }
}

#[test]
fn an_embeds_fields_components_and_what_has_no_known_content_all_leave_a_trace() {
    let (host, server) = online();
    let embed =
        json!({ "title": "Alert", "url": "https://example.com/7", "fields": [{ "name": "Disk", "value": "full" }] });
    let button = json!({ "type": 2, "label": "Undo" });
    let section = json!({ "type": 9, "components": [{ "type": 10, "content": "Deployed" }], "accessory": button });
    let gallery = json!({ "type": 12, "items": [{ "media": { "url": "https://example.com/a.png" } }] });
    let forwarded = json!([{ "message": { "content": "from elsewhere" } }]);

    for (fields, trace) in [
        (json!({ "embeds": [embed] }), r#"embed "Alert / Disk: full / https://example.com/7""#),
        (
            json!({ "flags": 1 << 15, "components": [{ "type": 17, "components": [section, gallery] }] }),
            r#"components "Deployed / Undo / https://example.com/a.png""#,
        ),
        (json!({ "message_snapshots": [{ "message": { "embeds": [embed] } }] }), r#"forwarding "", embed "Alert"#),
        (
            json!({ "message_snapshots": forwarded, "sticker_items": [{ "name": "Wave" }] }),
            r#"forwarding "from elsewhere", sticker "Wave""#,
        ),
        (json!({ "activity": { "type": 1 } }), "nothing that can be shown"),
        (json!({ "type": 99, "content": "from the future" }), r#"notice of the type 99: "from the future""#),
    ] {
        server.post(GROUP, fields);
        host.heard(trace);
    }
}

#[test]
fn an_answer_to_a_command_that_begins_empty_is_heard_once_it_is_there() {
    let (host, server) = online();
    let author = json!({ "id": "3002", "username": "gardener" });
    let thinking = json!({ "author": author, "type": 20, "flags": 1 << 7, "interaction_metadata": { "id": "1" } });
    let thinking = server.post(GROUP, thinking);
    server.dispatch("MESSAGE_UPDATE", merged(&thinking, json!({ "flags": 0, "content": "a late answer" })));

    host.heard("a late answer");
    assert_eq!(host.stored(&format!("message {}", thinking["id"].as_str().unwrap())).len(), 1);
}

#[test]
fn a_pin_wakes_nobody_and_does_not_bring_an_old_edit_as_news() {
    let (host, server) = online();
    let old = json!({
        "id": "56", "channel_id": PRIVATE, "author": { "id": PERSON, "username": "gardener" },
        "content": "an old question", "edited_timestamp": "2024-03-05T08:30:00.000000+00:00", "pinned": true,
    });
    server.dispatch("MESSAGE_UPDATE", old);
    server.post(PRIVATE, json!({ "type": 6, "message_reference": { "message_id": "56" } }));

    let (edit, pin) = (host.heard("an old question"), host.heard("pinning message 56"));
    assert_matches(&edit.text, "edited, sent 2024-03-05");
    assert!(!awaits_answer(&edit) && !awaits_answer(&pin));
}

#[test]
fn roles_and_channels_are_named_also_in_a_resumed_session() {
    let (host, server) = online();
    let host = host.stop().start();
    host.online();
    server.say(GROUP, "<@&5002> to <#2002>, not <#404>");

    let named = r#"mentioning the role "Gardeners" \(id 5002\), mentioning the channel "offtopic" \(id 2002\): "#;
    assert_matches(&host.heard("not <#404>").text, named);
}
