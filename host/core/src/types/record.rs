//! A model's context, in a form that no provider owns.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::event::{Attachment, Cursor, EventTag};
use super::time::Millis;

/// The synthetic call whose result carries external events. No tool may take this name.
pub const FRAME_TOOL: &str = "external_event_frame";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// Exactly what the model wrote, which need not be JSON.
    pub arguments: String,
    /// Provider data that must be sent back with the call, such as a thought signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Item {
    Message {
        role: Role,
        text: String,
    },
    Reasoning {
        text: String,
        /// A signature or encrypted content. It binds the reasoning to the exact history before it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        opaque: Option<Value>,
    },
    Call(Call),
    Result {
        #[serde(rename = "callId")]
        call_id: String,
        text: String,
        failed: bool,
    },
}

/// Where one event stands in a record's text, in bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EventSpan {
    pub cursor: Cursor,
    pub ts: Millis,
    #[serde(rename = "type")]
    pub kind: String,
    pub source: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<EventTag>,
    pub start: usize,
    pub len: usize,
}

/// The provider entry and model that wrote a record. Reasoning goes back to them alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Maker {
    pub provider: String,
    pub model: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub item: Item,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ts: Option<Millis>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blobs: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<EventSpan>,
    /// Set on everything that a model wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maker: Option<Maker>,
    /// The provider's label for a model's text, such as `commentary`, which it wants back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ephemeral: bool,
    /// Part of the session head, which is never stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub head: bool,
}

impl From<Item> for Record {
    fn from(item: Item) -> Self {
        Self {
            item,
            ts: None,
            blobs: Vec::new(),
            events: Vec::new(),
            maker: None,
            phase: None,
            ephemeral: false,
            head: false,
        }
    }
}

impl Record {
    pub fn message(role: Role, text: impl Into<String>) -> Self {
        Item::Message { role, text: text.into() }.into()
    }

    pub fn call(id: impl Into<String>, name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Item::Call(Call { id: id.into(), name: name.into(), arguments: arguments.into(), opaque: None }).into()
    }

    pub fn result(call_id: impl Into<String>, text: impl Into<String>, failed: bool) -> Self {
        Item::Result { call_id: call_id.into(), text: text.into(), failed }.into()
    }

    /// A call's text is its arguments.
    pub fn text(&self) -> &str {
        match &self.item {
            Item::Message { text, .. } | Item::Reasoning { text, .. } | Item::Result { text, .. } => text,
            Item::Call(call) => &call.arguments,
        }
    }

    pub fn text_mut(&mut self) -> &mut String {
        match &mut self.item {
            Item::Message { text, .. } | Item::Reasoning { text, .. } | Item::Result { text, .. } => text,
            Item::Call(call) => &mut call.arguments,
        }
    }

    pub fn as_call(&self) -> Option<&Call> {
        match &self.item {
            Item::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The id of the call that this record answers.
    pub fn answers(&self) -> Option<&str> {
        match &self.item {
            Item::Result { call_id, .. } => Some(call_id),
            _ => None,
        }
    }

    pub fn has_role(&self, wanted: Role) -> bool {
        matches!(self.item, Item::Message { role, .. } if role == wanted)
    }

    pub fn is_frame_call(&self) -> bool {
        self.as_call().is_some_and(|call| call.name == FRAME_TOOL)
    }

    /// It holds events, or is the call of a frame that does.
    pub(crate) fn is_delivery(&self) -> bool {
        !self.events.is_empty() || self.is_frame_call()
    }

    pub fn is_reasoning(&self) -> bool {
        matches!(self.item, Item::Reasoning { .. })
    }

    /// Reasoning that a provider refuses once anything before it has changed.
    pub fn is_bound_reasoning(&self) -> bool {
        matches!(self.item, Item::Reasoning { opaque: Some(_), .. })
    }
}

/// Why a request is not simply the last one with more at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Handoff,
    Clear,
    Prefix,
    Tools,
    Head,
    Provider,
    Ephemeral,
    Refused,
    Reasoning,
}
