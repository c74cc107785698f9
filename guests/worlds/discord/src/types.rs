//! The parts of Discord's objects that are used.

use std::fmt;

use insula_sdk::Instant;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

const EPOCH: Instant = 1_420_070_400_000;
const TIME_SHIFT: u32 = 22;

/// An id. Later ones are greater, and being a number it is safe in a path.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Snowflake(u64);

impl Snowflake {
    pub fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Self)
    }

    pub fn at(time: Instant) -> Self {
        Self(u64::try_from(time - EPOCH).unwrap_or(0) << TIME_SHIFT)
    }

    pub fn time(self) -> Instant {
        (self.0 >> TIME_SHIFT).cast_signed() + EPOCH
    }
}

impl fmt::Display for Snowflake {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Serialize for Snowflake {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Snowflake {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("an id is not a number"))
    }
}

#[derive(Deserialize)]
pub struct Identified {
    pub id: Snowflake,
}

#[derive(Deserialize)]
pub struct User {
    pub id: Snowflake,
    username: String,
    global_name: Option<String>,
    #[serde(default)]
    pub bot: bool,
}

impl User {
    pub fn name(&self) -> &str {
        self.global_name.as_ref().unwrap_or(&self.username)
    }
}

#[derive(Deserialize)]
pub struct Ready {
    pub session_id: String,
    pub resume_gateway_url: String,
    pub guilds: Vec<Identified>,
}

/// One that is unavailable has only its id.
#[derive(Deserialize)]
pub struct Guild {
    pub id: Snowflake,
    #[serde(default)]
    pub unavailable: bool,
    #[serde(default)]
    pub channels: Vec<Channel>,
    #[serde(default)]
    pub threads: Vec<Channel>,
    #[serde(default)]
    pub roles: Vec<Role>,
}

#[derive(Deserialize)]
pub struct Role {
    pub id: Snowflake,
    #[serde(default)]
    pub name: String,
    pub tags: Option<RoleTags>,
}

#[derive(Deserialize)]
pub struct RoleTags {
    pub bot_id: Option<Snowflake>,
}

#[derive(Deserialize)]
pub struct Channel {
    pub id: Snowflake,
    #[serde(rename = "type")]
    kind: u16,
    pub name: Option<String>,
    pub guild_id: Option<Snowflake>,
    /// A thread's channel, or a channel's category.
    pub parent_id: Option<Snowflake>,
    pub last_message_id: Option<Snowflake>,
}

impl Channel {
    pub fn is_thread(&self) -> bool {
        matches!(self.kind, 10..=12)
    }

    /// Whoever can read its channel can read it.
    pub fn is_public_thread(&self) -> bool {
        matches!(self.kind, 10 | 11)
    }

    /// Forums and media channels hold only threads.
    pub fn holds_messages(&self) -> bool {
        !matches!(self.kind, 15 | 16)
    }
}

#[derive(Deserialize)]
pub struct Message {
    pub id: Snowflake,
    pub channel_id: Snowflake,
    /// Only from the gateway.
    pub guild_id: Option<Snowflake>,
    #[serde(rename = "type", default)]
    pub kind: u16,
    #[serde(default)]
    flags: u64,
    pub author: User,
    pub member: Option<Member>,
    pub edited_timestamp: Option<String>,
    #[serde(default)]
    pub mentions: Vec<User>,
    #[serde(default)]
    pub mention_roles: Vec<Snowflake>,
    /// What it answers, or what its thread starts from.
    pub referenced_message: Option<Answered>,
    pub message_reference: Option<Reference>,
    #[serde(flatten)]
    pub body: Body,
}

/// What a message holds.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Body {
    pub content: String,
    pub attachments: Vec<Attachment>,
    pub embeds: Vec<Value>,
    pub components: Vec<Value>,
    pub sticker_items: Vec<Sticker>,
    pub poll: Option<Poll>,
    /// What it forwards.
    pub message_snapshots: Vec<Snapshot>,
}

impl Message {
    pub fn is_reply(&self) -> bool {
        self.kind == 19
    }

    pub fn starts_thread(&self) -> bool {
        self.kind == 21
    }

    /// A bot is still thinking about its answer to a command, which comes as an update.
    pub fn is_loading(&self) -> bool {
        self.flags & (1 << 7) != 0
    }

    pub fn edited_at(&self) -> Option<Instant> {
        Some(chrono::DateTime::parse_from_rfc3339(self.edited_timestamp.as_ref()?).ok()?.timestamp_millis())
    }
}

#[derive(Deserialize)]
pub struct Reference {
    pub message_id: Option<Snowflake>,
}

#[derive(Deserialize)]
pub struct Member {
    pub nick: Option<String>,
}

#[derive(Deserialize)]
pub struct Answered {
    pub id: Snowflake,
    pub author: User,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Deserialize)]
pub struct Snapshot {
    pub message: Body,
}

#[derive(Deserialize)]
pub struct Attachment {
    pub filename: String,
    pub content_type: Option<String>,
    pub size: u64,
    pub url: String,
    /// Only a voice message has one.
    pub waveform: Option<String>,
}

#[derive(Deserialize)]
pub struct Sticker {
    pub name: String,
}

#[derive(Deserialize)]
pub struct Poll {
    pub question: PollMedia,
    pub answers: Vec<PollAnswer>,
}

#[derive(Deserialize)]
pub struct PollAnswer {
    pub poll_media: PollMedia,
}

#[derive(Deserialize)]
pub struct PollMedia {
    pub text: Option<String>,
}
