//! Puts into words what a message holds.

use insula_chat::{NOTHING_TO_SHOW, note, passage};
use serde_json::Value;

use crate::types::Body;

const LINKS: usize = 10;

/// How the names of the members start that make a message Telegram's own report, and not somebody's words.
const SERVICES: [&str; 28] = [
    "boost_added",
    "channel_chat_created",
    "chat_background_set",
    "chat_owner_",
    "checklist_tasks_",
    "community_chat_",
    "connected_website",
    "delete_chat_photo",
    "direct_message_price_",
    "forum_topic_",
    "general_forum_topic_",
    "gift_upgrade_sent",
    "giveaway_completed",
    "giveaway_created",
    "group_chat_created",
    "left_chat_member",
    "managed_bot_",
    "message_auto_delete_",
    "migrate_",
    "new_chat_",
    "paid_message_price_",
    "pinned_message",
    "poll_option_",
    "proximity_alert_",
    "suggested_post_",
    "supergroup_chat_created",
    "video_chat_",
    "write_access_allowed",
];

/// The same for members that only say how a message was sent.
const CIRCUMSTANCES: [&str; 18] = [
    "author_signature",
    "business_",
    "direct_messages_topic",
    "edit_date",
    "effect_id",
    "ephemeral_",
    "forward_",
    "guest_",
    "has_",
    "is_",
    "link_preview_",
    "paid_star_count",
    "receiver_",
    "reply_",
    "sender_",
    "show_",
    "suggested_post_info",
    "via_bot",
];

fn texts<'a>(object: &'a Value, keys: &[&str]) -> Vec<&'a str> {
    keys.iter().filter_map(|key| object[key].as_str()).collect()
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A note on a member that is neither text nor a file, if its kind is known.
fn describe(name: &str, value: &Value) -> Option<String> {
    let words = |keys: &[&str]| texts(value, keys).join(" ");
    let listing =
        |title: &str, entries: Vec<String>| passage(name, &format!("{} {}", words(&[title]), entries.join(" / ")));
    let task = |task: &Value| {
        let is_done = task["completion_date"].as_i64().is_some_and(|date| date > 0);
        format!("[{}] {}", if is_done { 'x' } else { ' ' }, texts(task, &["text"]).concat())
    };
    Some(match name {
        "sticker" => note(name, &words(&["emoji"])),
        "dice" => format!("{} showing {}", note(name, &words(&["emoji"])), value["value"].as_i64()?),
        "location" => format!("location {:.5} {:.5}", value["latitude"].as_f64()?, value["longitude"].as_f64()?),
        "venue" => note(name, &words(&["title", "address"])),
        "contact" => note(name, &words(&["first_name", "last_name", "phone_number"])),
        "game" | "invoice" => note(name, &words(&["title", "description"])),
        "poll" => {
            listing("question", each(&value["options"]).map(|option| texts(option, &["text"]).concat()).collect())
        }
        "checklist" => listing("title", each(&value["tasks"]).map(task).collect()),
        "story" => "a story, which bots cannot see".into(),
        "paid_media" => "paid media, which is not shown".into(),
        "pinned_message" => format!("pinning message {}", value["message_id"].as_i64()?),
        "new_chat_title" => note("renaming the chat", value.as_str()?),
        "new_chat_members" => {
            note("joined by", &each(value).flat_map(|user| texts(user, &["first_name"])).collect::<Vec<_>>().join(", "))
        }
        "left_chat_member" => note("left by", &words(&["first_name"])),
        "forum_topic_created" => note("opening the topic", &words(&["name"])),
        _ => return None,
    })
}

fn is_among(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

impl Body {
    pub fn is_service(&self) -> bool {
        self.text.is_empty() && self.rest.keys().any(|name| is_among(name, &SERVICES) && name != "suggested_post_info")
    }

    /// What it holds besides text and files. `has_more` says whether there is either.
    pub fn notes(&self, has_more: bool) -> Vec<String> {
        let links = self.entities.iter().filter_map(|entity| Some(note("link", entity.url.as_ref()?))).take(LINKS);
        let notes: Vec<_> = links.chain(self.rest.iter().filter_map(|(name, value)| describe(name, value))).collect();
        if has_more || !notes.is_empty() {
            return notes;
        }
        let is_content = |name: &&String| !is_among(name, &CIRCUMSTANCES);
        let kinds: Vec<_> = self.rest.keys().filter(is_content).map(|name| name.replace('_', " ")).collect();
        vec![if kinds.is_empty() { NOTHING_TO_SHOW.into() } else { note("content of the type", &kinds.join(", ")) }]
    }
}
