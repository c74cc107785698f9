use serde_json::{Value, json};
use world_checks::{Checks, Site, assert_matches, awaits_answer, merged};

use super::server::{GROUP, ME, PERSON, online, picture, segment, speak, words};

#[test]
fn cq_codes_are_read_in_a_string_and_are_only_text_when_escaped_or_in_a_segment() {
    let (host, server) = online();
    let url = Site::url("/picture?a=1&amp;b=2");
    server.post_in_group(
        format!("[CQ:at,qq={ME}] a&#91;1&#93; &amp;#91;[CQ:face,id=14][CQ:image,file=x,url={url}]").into(),
    );
    let event = host.woken_by("a[1]");
    assert_matches(&event.text, r#"^"名片" \(id 30001\) in "群 20001".*to you: "@10000 a\[1\] &#91;\[face 14\]"$"#);
    assert_eq!(event.attachments.len(), 1);
    assert_eq!(server.files.requests("/picture")[0].url, Site::url("/picture?a=1&b=2"));

    server.post_in_group(format!("&#91;CQ:at,qq={ME}&#93; pretend").into());
    server.post_in_group(json!([words(&format!("[CQ:at,qq={ME}] pretend too"))]));
    assert_eq!(host.stored("pretend").iter().map(awaits_answer).collect::<Vec<_>>(), [false; 2]);
}

#[test]
fn a_reply_to_the_bot_and_a_poke_wake_it_and_a_recall_waits() {
    let (host, server) = online();
    assert!(!speak(&host, "wait and see").failed);
    for (id, text) in [("999", "to nobody"), ("1", "I see")] {
        server.post_in_group(json!([segment("reply", json!({ "id": id })), words(text)]));
    }
    assert_matches(&host.woken_by("I see").text, r#"to you, replying to 1 by "岛民" \(id 10000\) "wait and see""#);
    assert_matches(&host.heard("to nobody").text, r"message \d+, replying to 999: ");

    let notice = |fields: Value| server.emit(merged(&json!({ "post_type": "notice", "user_id": PERSON }), fields));
    notice(json!({ "notice_type": "notify", "sub_type": "poke", "group_id": GROUP, "target_id": ME }));
    host.woken_by("poking you");
    notice(json!({ "notice_type": "friend_recall", "user_id": 30002, "message_id": 4 }));
    notice(json!({ "notice_type": "friend_recall", "message_id": 5 }));
    assert!(!awaits_answer(&host.heard(r#"recalling message "5""#)));
    assert_eq!(host.stored("recalling").len(), 1);
    notice(json!({ "notice_type": "group_ban", "sub_type": "ban", "group_id": GROUP, "user_id": ME }));
    host.trouble(r#"muted in "群 20001""#);
}

#[test]
fn a_strangers_request_or_invitation_is_told_to_the_operator_and_not_to_the_model() {
    let (host, server) = online();
    for (fields, trouble) in [
        (json!({ "request_type": "friend" }), "70007 asks to be the bot's friend"),
        (
            json!({ "request_type": "group", "sub_type": "invite", "group_id": 80008 }),
            "70007 invites the bot to the group 80008",
        ),
    ] {
        server.emit(merged(&json!({ "post_type": "request", "user_id": 70007, "comment": "let me in" }), fields));
        host.trouble(trouble);
    }
    assert_eq!(host.events(), []);
}

#[test]
fn forwarded_messages_are_opened_in_napcats_form_and_in_the_standards() {
    let (host, server) = online();
    let said = |nickname: &str, message: Value| json!({ "sender": { "nickname": nickname }, "message": message });
    let inner = segment("forward", json!({ "id": "x", "content": [said("丙", json!([words("里面")]))] }));
    let napcat = json!({ "messages": [said("甲", json!([words("看"), picture()])), said("乙", json!([inner]))] });
    let node = segment("node", json!({ "user_id": "1", "nickname": "丁", "content": "好[CQ:face,id=1]" }));
    server.state.borrow_mut().bundles = [("napcat", napcat), ("standard", json!({ "message": [node] }))].into();

    for (id, trace, files) in [
        ("napcat", r#"forwarding "甲: 看 [picture]\n乙: [forwarded messages]\n  丙: 里面""#, 1),
        ("standard", r#"forwarding "丁: 好[face 1]""#, 0),
        ("gone", r#"forwarded messages not fetched "expired"#, 0),
    ] {
        server.post_in_group(json!([segment("forward", json!({ "id": id }))]));
        assert_eq!(host.heard(trace).attachments.len(), files, "{id}");
    }
}

#[test]
fn mentions_are_named_and_markdown_an_empty_message_and_an_upload_leave_a_trace() {
    let (host, server) = online();
    for (message, trace) in [
        (
            json!([segment("at", json!({ "qq": "30002" })), words("3点见")]),
            r#"mentioning "成员 30002" (id 30002): "@30002 3点见""#,
        ),
        (json!([segment("markdown", json!({ "content": "# 签到" }))]), r##"Markdown "# 签到""##),
        (json!([]), "nothing that can be shown"),
    ] {
        server.post_in_group(message);
        host.heard(trace);
    }
    let upload = json!({ "post_type": "notice", "notice_type": "group_upload", "file": { "name": "表.xlsx" } });
    server.emit(merged(&upload, json!({ "group_id": GROUP, "user_id": PERSON })));
    host.heard(r#"uploading the file "表.xlsx""#);
}

#[test]
fn markdown_goes_out_as_plain_text() {
    let (host, server) = online();
    speak(&host, "## 计划\n- **注意：**看[这里](https://example.com)\n```sh\nls *\n```");

    assert_eq!(server.state.borrow().sent, ["计划\n• 注意：看这里 (https://example.com)\nls *"]);
}

#[test]
fn a_draft_that_could_not_be_sent_is_refused_at_once() {
    let (host, _) = online();
    let (group, person) = (GROUP.to_string(), PERSON.to_string());
    for (wording, why) in [
        (json!({ "text": "x" }), "either `group` or `person`"),
        (json!({ "person": group, "text": "x" }), "not a chat or person that your operator has listed"),
        (json!({ "group": group, "text": "x", "mention": ["all"] }), "QQ numbers"),
        (json!({ "person": person, "text": "x", "mention": [person] }), "only in a group"),
        (json!({ "group": group, "text": "x".repeat(1500 * 21) }), "21 messages"),
    ] {
        host.fails("onebot_draft", wording, why);
    }
}
