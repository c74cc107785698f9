//! Events, and the questions that history answers about them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::conversation::ConversationId;
use super::time::Millis;

pub type Cursor = u64;

/// The source of the Persona's events, and the owner of its tools, state and timers.
pub const PERSONA: &str = "persona";
/// The source of the events that Core stores itself.
pub const CORE: &str = "core";
/// The source of what a guest leaves for the owner. No mount can have it as its id.
pub const GUEST: &str = "Guest";
/// The session of the calls that the operator makes, and the source of what they write into a guest's conversation.
pub(crate) const OPERATOR: &str = "operator";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    #[default]
    External,
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventTag {
    Snapshot,
    Speak,
}

/// Ordered by urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Piggyback,
    Debounce,
    Flush,
    Preempt,
    Interrupt,
}

impl Origin {
    pub fn default_trigger(self) -> Trigger {
        match self {
            Self::External => Trigger::Debounce,
            Self::Internal => Trigger::Flush,
        }
    }
}

/// An event waits as `Pending` or `Candidate`, and then changes state exactly once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    Pending,
    /// The source of a candidate that has not been projected yet.
    Candidate,
    Delivered,
    Hidden,
    StoreOnly,
    Drained,
    Withdrawn,
    Discarded,
    Projected,
    PassedOver,
}

impl Delivery {
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Pending | Self::Candidate)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    pub handle: String,
    pub mime: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub fallback_text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub mime: String,
    pub bytes: bytes::Bytes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AttachmentContent {
    Fresh(Blob),
    Stored(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewAttachment {
    pub content: AttachmentContent,
    pub name: Option<String>,
    pub fallback_text: String,
}

/// An event as a plugin hands it over.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewEvent {
    pub kind: String,
    pub text: String,
    pub origin: Origin,
    pub trigger: Option<Trigger>,
    pub tags: Vec<EventTag>,
    pub sender: Option<String>,
    pub meta: Option<Map<String, Value>>,
    pub attachments: Vec<NewAttachment>,
    pub dedupe_key: Option<String>,
    pub store_only: bool,
    pub durable: bool,
    pub ephemeral: bool,
    pub operator_line: bool,
}

pub(crate) fn meta_bytes(meta: Option<&Map<String, Value>>) -> usize {
    meta.and_then(|meta| serde_json::to_vec(meta).ok()).map_or(0, |json| json.len())
}

impl NewEvent {
    pub fn external(kind: impl Into<String>, text: impl Into<String>) -> Self {
        Self { kind: kind.into(), text: text.into(), ..Self::default() }
    }

    /// About what it takes to store.
    pub(crate) fn bytes(&self) -> usize {
        let attached = self.attachments.iter().map(|attachment| match &attachment.content {
            AttachmentContent::Fresh(blob) => blob.bytes.len() + attachment.fallback_text.len(),
            AttachmentContent::Stored(_) => attachment.fallback_text.len(),
        });
        self.text.len() + meta_bytes(self.meta.as_ref()) + attached.sum::<usize>()
    }

    pub fn internal(kind: impl Into<String>, text: impl Into<String>) -> Self {
        Self { origin: Origin::Internal, ..Self::external(kind, text) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// 0 until the store has given it one.
    pub cursor: Cursor,
    pub conversation: ConversationId,
    pub run: Arc<str>,
    pub kind: String,
    pub ts: Millis,
    pub source: String,
    pub origin: Origin,
    pub text: String,
    pub tags: Vec<EventTag>,
    pub sender: Option<String>,
    pub meta: Option<Map<String, Value>>,
    pub blobs: Vec<Attachment>,
    pub archive_only: bool,
    pub durable: bool,
    pub ephemeral: bool,
    pub operator_line: bool,
    /// It waits for a batch that something else begins, and so wakes no conversation.
    pub quiet: bool,
    pub delivery: Delivery,
}

impl Event {
    /// About what it takes in memory.
    pub fn bytes(&self) -> usize {
        self.text.len() + meta_bytes(self.meta.as_ref())
    }

    /// One that Core makes itself, waiting to be stored and delivered.
    pub(crate) fn internal(run: Arc<str>, ts: Millis, source: &str, kind: &str, text: String) -> Self {
        Self { origin: Origin::Internal, ..Self::new(run, ts, source, kind, text) }
    }

    /// An external one, waiting to be stored and delivered.
    pub fn new(run: Arc<str>, ts: Millis, source: &str, kind: &str, text: String) -> Self {
        Self {
            cursor: 0,
            conversation: ConversationId::MAIN,
            run,
            kind: kind.into(),
            ts,
            source: source.into(),
            origin: Origin::External,
            text,
            tags: Vec::new(),
            sender: None,
            meta: None,
            blobs: Vec::new(),
            archive_only: false,
            durable: false,
            ephemeral: false,
            operator_line: false,
            quiet: false,
            delivery: Delivery::Pending,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub cursor: Cursor,
    /// The dedupe key was known, and `cursor` is the first event's.
    pub duplicate: bool,
}

/// Bounds are inclusive.
#[derive(Clone, Debug, Default)]
pub struct EventFilter {
    /// None for all.
    pub conversation: Option<ConversationId>,
    pub from_cursor: Option<Cursor>,
    pub to_cursor: Option<Cursor>,
    pub from_ts: Option<Millis>,
    pub to_ts: Option<Millis>,
    pub sender: Option<String>,
    pub source: Option<String>,
    pub origin: Option<Origin>,
    pub kind: Option<String>,
    pub delivery: Option<Delivery>,
    /// A limit keeps the oldest matches, not the newest.
    pub from_start: bool,
    /// A search gives the newest hits, newest first.
    pub newest_hits: bool,
    /// Inclusive spans of cursors that never match.
    pub except: Vec<(Cursor, Cursor)>,
    /// `range` stops after the event that takes the sum of [`Event::bytes`] past this.
    pub most_bytes: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub cursor: Cursor,
    pub events: Vec<Event>,
}

pub(crate) fn cursors_of(events: &[Event]) -> Vec<Cursor> {
    events.iter().map(|event| event.cursor).collect()
}
