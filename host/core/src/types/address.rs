//! The two members of an event's `meta` that Core reads: which chat it belongs to, and how to answer it there.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::{Error, Result};
use super::event::{Cursor, Delivery, Event, EventTag};
use super::limits;

const CHAT: &str = "insula:chat";
const REPLY: &str = "insula:reply";

/// A call to one of the World's own tools that lacks only its argument `text`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplyWay {
    pub tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl ReplyWay {
    pub fn parse(json: &str) -> Result<Self> {
        limits::fits("the way to reply to an event", json.len(), limits::REPLY_WAY_BYTES)?;
        serde_json::from_str(json).map_err(|why| Error::invalid(format!("the way to an owner's chat: {why}")))
    }

    pub fn arguments_with(&self, text: &str) -> String {
        let mut arguments = self.arguments.clone();
        arguments.insert("text".into(), text.into());
        Value::Object(arguments).to_string()
    }
}

/// Somebody who has addressed the bot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Address {
    pub source: String,
    pub chat: String,
    pub way: ReplyWay,
}

impl Address {
    pub fn of(event: &Event) -> Option<Self> {
        let way = ReplyWay::deserialize(event.meta.as_ref()?.get(REPLY)?).ok()?;
        Some(Self { source: event.source.clone(), chat: chat_of(event).unwrap_or_default().into(), way })
    }

    pub fn lane(&self) -> String {
        format!("{}/{}", self.source, self.chat)
    }

    /// Speech that names no chat counts for all of its World's.
    pub fn is_answered_by(&self, speech: &Speech) -> bool {
        speech.source == self.source && speech.chat.as_ref().is_none_or(|chat| *chat == self.chat)
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.chat.as_str() {
            "" => write!(out, "`{}`", self.source),
            chat => write!(out, "{chat:?} on `{}`", self.source),
        }
    }
}

fn chat_of(event: &Event) -> Option<&str> {
    event.meta.as_ref()?.get(CHAT)?.as_str()
}

/// Events of one lane keep their order when a backlog is shared out: those of a chat, or else of a sender.
pub(crate) fn lane_of(event: &Event) -> String {
    format!("{}/{}", event.source, chat_of(event).or(event.sender.as_deref()).unwrap_or_default())
}

pub(crate) fn check_address(meta: &Map<String, Value>) -> Result<()> {
    if let Some(chat) = meta.get(CHAT) {
        let chat = chat.as_str().ok_or_else(|| Error::invalid(format!("`{CHAT}` in an event's meta must be text")))?;
        limits::fits("the name of an event's chat", chat.len(), limits::NAME_BYTES)?;
    }
    if let Some(reply) = meta.get(REPLY) {
        ReplyWay::deserialize(reply).map_err(|why| Error::invalid(format!("`{REPLY}` in an event's meta: {why}")))?;
        limits::fits("the way to reply to an event", reply.to_string().len(), limits::REPLY_WAY_BYTES)?;
    }
    Ok(())
}

/// Where the bot has said something, as the stored event of it tells.
pub(crate) struct Speech {
    pub cursor: Cursor,
    pub source: String,
    pub chat: Option<String>,
}

impl Speech {
    pub fn of(event: &Event, cursor: Cursor) -> Option<Self> {
        let is_speech = event.delivery == Delivery::StoreOnly && event.tags.contains(&EventTag::Speak);
        is_speech.then(|| Self { cursor, source: event.source.clone(), chat: chat_of(event).map(String::from) })
    }
}
