//! Events and their attachments.

use chrono_tz::Tz;
use insula_core::{Cursor, iso_time};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::mirror::{each, mirror};

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum Origin for insula_core::Origin {
        External,
        Internal,
    }
}

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum EventTag for insula_core::EventTag {
        Snapshot,
        Speak,
    }
}

mirror! {
    /// An event waits as `Pending` or `Candidate`, and then changes state exactly once.
    #[serde(rename_all = "kebab-case")]
    pub enum Delivery for insula_core::Delivery {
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
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    handle: String,
    mime: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    fallback_text: String,
}

impl From<insula_core::Attachment> for Attachment {
    fn from(attachment: insula_core::Attachment) -> Self {
        Self {
            handle: attachment.handle,
            mime: attachment.mime,
            name: attachment.name,
            fallback_text: attachment.fallback_text,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum ContextDelivery {
    Deliver,
    ArchiveOnly,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    cursor: Cursor,
    conversation: String,
    run: String,
    #[serde(rename = "type")]
    kind: String,
    /// ISO 8601, in the bot's zone.
    ts: String,
    source: String,
    origin: Origin,
    text: String,
    context_delivery: ContextDelivery,
    /// What has become of it.
    delivery: Delivery,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<EventTag>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sender_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>, additional_properties)]
    meta: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blobs: Vec<Attachment>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ephemeral: bool,
}

impl Event {
    pub fn all(events: Vec<insula_core::Event>, zone: Tz) -> Vec<Self> {
        events.into_iter().map(|event| Self::of(event, zone)).collect()
    }

    fn of(event: insula_core::Event, zone: Tz) -> Self {
        Self {
            cursor: event.cursor,
            conversation: event.conversation.into(),
            run: event.run.to_string(),
            kind: event.kind,
            ts: iso_time(event.ts, zone),
            source: event.source,
            origin: event.origin.into(),
            text: event.text,
            context_delivery: if event.archive_only { ContextDelivery::ArchiveOnly } else { ContextDelivery::Deliver },
            delivery: event.delivery.into(),
            tags: each(event.tags),
            sender_key: event.sender,
            meta: event.meta,
            blobs: each(event.blobs),
            ephemeral: event.ephemeral,
        }
    }
}
