//! What a session is made of, and its transcript.

use std::sync::Arc;

use insula_core::{Cursor, Millis};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::events::{Attachment, EventTag};
use super::mirror::{each, mirror};

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum Role for insula_core::Role {
        System,
        User,
        Assistant,
    }
}

#[derive(Serialize, ToSchema)]
pub struct Call {
    id: String,
    name: String,
    /// Exactly what the model wrote, which need not be JSON.
    arguments: String,
    /// Provider data that must be sent back with the call, such as a thought signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    opaque: Option<Value>,
}

impl From<insula_core::Call> for Call {
    fn from(call: insula_core::Call) -> Self {
        Self { id: call.id, name: call.name, arguments: call.arguments, opaque: call.opaque }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Item {
    Message {
        role: Role,
        text: String,
    },
    Reasoning {
        text: String,
        /// A signature or encrypted content. It binds the reasoning to the exact history before it.
        #[serde(skip_serializing_if = "Option::is_none")]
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

impl From<insula_core::Item> for Item {
    fn from(item: insula_core::Item) -> Self {
        match item {
            insula_core::Item::Message { role, text } => Self::Message { role: role.into(), text },
            insula_core::Item::Reasoning { text, opaque } => Self::Reasoning { text, opaque },
            insula_core::Item::Call(call) => Self::Call(call.into()),
            insula_core::Item::Result { call_id, text, failed } => Self::Result { call_id, text, failed },
        }
    }
}

/// Where one event stands in a record's text, in bytes.
#[derive(Serialize, ToSchema)]
pub struct EventSpan {
    cursor: Cursor,
    ts: Millis,
    #[serde(rename = "type")]
    kind: String,
    source: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<EventTag>,
    start: usize,
    len: usize,
}

impl From<insula_core::EventSpan> for EventSpan {
    fn from(span: insula_core::EventSpan) -> Self {
        Self {
            cursor: span.cursor,
            ts: span.ts,
            kind: span.kind,
            source: span.source,
            tags: each(span.tags),
            start: span.start,
            len: span.len,
        }
    }
}

/// The provider entry and model that wrote a record. Reasoning goes back to them alone.
#[derive(Serialize, ToSchema)]
pub struct Maker {
    provider: String,
    model: String,
}

impl From<insula_core::Maker> for Maker {
    fn from(maker: insula_core::Maker) -> Self {
        Self { provider: maker.provider, model: maker.model }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Record {
    item: Item,
    #[serde(skip_serializing_if = "Option::is_none")]
    ts: Option<Millis>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blobs: Vec<Attachment>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<EventSpan>,
    /// Set on everything that a model wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    maker: Option<Maker>,
    /// The provider's label for a model's text, such as `commentary`, which it wants back.
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ephemeral: bool,
    /// Part of the session head, which is never stored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    head: bool,
}

impl From<Arc<insula_core::Record>> for Record {
    fn from(record: Arc<insula_core::Record>) -> Self {
        let record = Arc::unwrap_or_clone(record);
        Self {
            item: record.item.into(),
            ts: record.ts,
            blobs: each(record.blobs),
            events: each(record.events),
            maker: record.maker.map(Into::into),
            phase: record.phase,
            ephemeral: record.ephemeral,
            head: record.head,
        }
    }
}

mirror! {
    /// Why a request is not simply the last one with more at its end.
    #[serde(rename_all = "lowercase")]
    pub enum Cause for insula_core::Cause {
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
}

/// Either a record or a boundary.
#[derive(Serialize, ToSchema)]
pub struct TranscriptEntry {
    id: u64,
    ts: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    round: Option<u64>,
    /// The record was carried over a boundary, and did not happen at this point.
    carried: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<Record>,
    #[serde(skip_serializing_if = "Option::is_none")]
    boundary: Option<Cause>,
    /// For the model's text: the World to which Core gave it as the reply.
    #[serde(skip_serializing_if = "Option::is_none", rename = "replyTo")]
    reply_to: Option<String>,
}

impl From<insula_core::TranscriptEntry> for TranscriptEntry {
    fn from(entry: insula_core::TranscriptEntry) -> Self {
        Self {
            id: entry.id,
            ts: entry.ts,
            turn: entry.turn,
            round: entry.round,
            carried: entry.carried,
            record: entry.record.map(Into::into),
            boundary: entry.boundary.map(Into::into),
            reply_to: entry.reply_to,
        }
    }
}
