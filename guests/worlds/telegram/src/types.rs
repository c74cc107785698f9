//! The parts of the Bot API's objects that this World reads.

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
pub struct Update {
    #[serde(alias = "channel_post")]
    pub message: Option<Message>,
    #[serde(alias = "edited_channel_post")]
    pub edited_message: Option<Message>,
    pub my_chat_member: Option<Membership>,
}

#[derive(Deserialize)]
pub struct Membership {
    pub chat: Chat,
    pub new_chat_member: Member,
}

#[derive(Deserialize)]
pub struct Member {
    pub status: String,
}

#[derive(Deserialize)]
pub struct Names {
    pub title: Option<String>,
    pub first_name: Option<String>,
    pub last_name: Option<String>,
    pub username: Option<String>,
}

#[derive(Deserialize)]
pub struct User {
    pub id: i64,
    #[serde(default)]
    pub is_bot: bool,
    pub can_read_all_group_messages: Option<bool>,
    #[serde(flatten)]
    pub names: Names,
}

#[derive(Deserialize)]
pub struct Chat {
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(flatten)]
    pub names: Names,
}

#[derive(Deserialize)]
pub struct Message {
    pub message_id: i64,
    pub chat: Chat,
    /// In seconds.
    #[serde(default)]
    pub date: i64,
    pub from: Option<User>,
    /// A channel, or a group whose admin writes anonymously.
    pub sender_chat: Option<Chat>,
    pub message_thread_id: Option<i64>,
    #[serde(default)]
    pub is_topic_message: bool,
    pub edit_date: Option<i64>,
    /// The same for all messages of an album.
    pub media_group_id: Option<String>,
    pub reply_to_message: Option<Box<Message>>,
    /// What it answers in another chat or topic.
    pub external_reply: Option<Elsewhere>,
    pub quote: Option<Quote>,
    pub forward_origin: Option<Origin>,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Deserialize)]
pub struct Elsewhere {
    pub origin: Origin,
    #[serde(flatten)]
    pub body: Body,
}

/// What a message holds.
#[derive(Deserialize)]
pub struct Body {
    #[serde(default, alias = "caption")]
    pub text: String,
    #[serde(default, alias = "caption_entities")]
    pub entities: Vec<Entity>,
    #[serde(default)]
    pub rich_message: Value,
    /// Several sizes of one picture.
    #[serde(default)]
    pub photo: Vec<Media>,
    pub document: Option<Media>,
    pub animation: Option<Media>,
    pub audio: Option<Media>,
    #[serde(alias = "voice_note")]
    pub voice: Option<Media>,
    pub video: Option<Media>,
    pub video_note: Option<Media>,
    /// All other members, also those that are newer than this World.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// A stretch of a text, counted in UTF-16 units.
#[derive(Deserialize)]
pub struct Entity {
    #[serde(rename = "type")]
    pub kind: String,
    pub offset: usize,
    pub length: usize,
    pub user: Option<User>,
    pub url: Option<String>,
}

#[derive(Deserialize)]
pub struct Quote {
    pub text: String,
}

#[derive(Deserialize)]
pub struct Origin {
    #[serde(alias = "sender_chat", alias = "chat")]
    pub sender_user: Option<Names>,
    pub sender_user_name: Option<String>,
}

#[derive(Deserialize)]
pub struct Media {
    pub file_id: String,
    /// Unlike `file_id`, it stays the same for a file.
    #[serde(default)]
    pub file_unique_id: String,
    #[serde(default)]
    pub file_size: u64,
    #[serde(default)]
    pub width: u64,
    pub file_name: Option<String>,
    pub mime_type: Option<String>,
}

impl Origin {
    pub fn name(&self) -> String {
        self.sender_user.as_ref().map(Names::full).or_else(|| self.sender_user_name.clone()).unwrap_or_default()
    }
}

impl Names {
    /// Such as `First Last @username`.
    pub fn full(&self) -> String {
        let username = self.username.as_ref().map(|name| format!("@{name}"));
        let parts = match self.title {
            Some(_) => [&self.title, &None, &username],
            None => [&self.first_name, &self.last_name, &username],
        };
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}
