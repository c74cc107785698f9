//! What the server reports besides messages.

use insula_chat::{Chat, Message, Person, Room, note, text};
use insula_sdk::text::fingerprint;
use serde_json::Value;

use crate::api::text_of;

/// For a notice from a listed room. Gives none for one that says nothing about the talk there.
pub fn read(chat: &Chat, event: &Value, room: Room, me: &str) -> Option<Message> {
    let field = |name: &str| text_of(&event[name]).unwrap_or_default();
    let (user, label) = (field("user_id"), room.label());
    let deed = |who: String, note| Message {
        room,
        sender: Person::new(who, ""),
        notes: vec![note],
        quiet: true,
        dedupe_key: Some(format!("notice:{:x}", fingerprint(&event.to_string()))),
        ..Message::default()
    };
    let file = text_of(&event["file"]["name"]).unwrap_or_default();
    match (field("notice_type").as_str(), field("sub_type").as_str()) {
        ("group_recall" | "friend_recall", _) => {
            let who = text_of(&event["operator_id"]).unwrap_or(user);
            Some(deed(who, note("recalling message", &field("message_id"))))
        }
        ("notify", "poke") if field("target_id") == me && user != me => {
            Some(Message { addressed: true, quiet: false, ..deed(user, "poking you".into()) })
        }
        ("group_ban", "ban") if user == me => {
            chat.trouble(text!("The bot was muted in {label}.", "机器人在 {label} 被禁言。"));
            None
        }
        ("group_decrease", "kick_me") => {
            chat.trouble(text!("The bot was removed from {label}.", "机器人已被移出 {label}。"));
            None
        }
        _ if user == me => None,
        ("group_increase", _) => Some(deed(user, "joining the group".into())),
        ("group_decrease", _) => Some(deed(user, "leaving the group".into())),
        // Some servers report a file only in this way.
        ("group_upload", _) => Some(deed(user, note("uploading the file", &file))),
        ("offline_file", _) => Some(Message { quiet: false, ..deed(user, note("sending the file", &file)) }),
        _ => None,
    }
}

/// Only the operator can answer one, in QQ. Its words are a stranger's, so they go no further.
pub fn report_request(chat: &Chat, event: &Value) {
    let number = |name: &str| text_of(&event[name]).and_then(|id| id.parse::<u64>().ok()).unwrap_or_default();
    let (user, group) = (number("user_id"), number("group_id"));
    chat.trouble(match (event["request_type"].as_str(), event["sub_type"].as_str()) {
        (Some("friend"), _) => {
            text!("{user} asks to be the bot's friend. Answer in QQ.", "{user} 请求加机器人为好友。请在 QQ 中处理。")
        }
        (_, Some("invite")) => text!(
            "{user} invites the bot to the group {group}. Answer in QQ.",
            "{user} 邀请机器人加入群 {group}。请在 QQ 中处理。",
        ),
        _ => {
            text!("{user} asks to join the group {group}. Answer in QQ.", "{user} 申请加入群 {group}。请在 QQ 中处理。")
        }
    });
}
